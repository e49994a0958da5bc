"""The models that write and judge: served over HTTP, or embedded in this process."""
