"""This machine's NVIDIA GPUs: whether they can be used, and their shares among the servers of `--serve`."""

import os
import re
import subprocess
from collections.abc import Sequence

from storygen.recipe.server_settings import Serving

# The oldest driver for each major version of CUDA.
_DRIVERS = {"11": 450, "12": 525, "13": 580}


def gpu_groups(serving: Serving) -> list[str]:
    """A CUDA_VISIBLE_DEVICES value for each server that the machine has room for."""
    gpus, size = _visible_gpus(), serving.gpus_per_server
    return [",".join(gpus[start : start + size]) for start in range(0, len(gpus) - size + 1, size)]


def must_swap(serving: Serving) -> bool:
    return len(gpu_groups(serving)) < 2 if serving.swap is None else serving.swap


def share_gpus(serving: Serving, sides: Sequence[str]) -> dict[str, Sequence[str | None]]:
    """The GPUs of each side's replicas. None leaves the choice to the server."""
    groups = gpu_groups(serving)
    if len(groups) < len(sides):
        return {side: [None] for side in sides}
    return {side: groups[place :: len(sides)] for place, side in enumerate(sides)}


def driver_fault(cuda: str) -> str | None:
    """Why the driver cannot run a build for that version of CUDA, if it cannot."""
    driver, needed = re.search(r"\b(\d{3,})\.\d+", _query("driver_version")), _DRIVERS.get(cuda.partition(".")[0], 0)
    if driver is None or int(driver[1]) >= needed:
        return None
    return (
        f"The NVIDIA driver is {driver[0]}, and a torch built for CUDA {cuda} needs {needed} or later. "
        "Update the driver, or install torch and vLLM for the CUDA version that nvidia-smi shows."
    )


def unseen_gpu(cuda: str | None) -> str | None:
    """For a torch that sees no GPU: why, if the machine has one for it. `cuda` is `torch.version.cuda`."""
    if not _visible_gpus() or not _query("uuid").strip():
        return None
    unknown = "Check CUDA_VISIBLE_DEVICES, and that a container was started with its GPUs."
    cause = (driver_fault(cuda) or unknown) if cuda else "It is a build without CUDA: install one with it."
    return f"This machine has an NVIDIA GPU, but torch does not see it. {cause}"


def _visible_gpus() -> list[str]:
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu.strip() for gpu in named.split(",") if gpu.strip() not in ("", "-1")]
    return [str(index) for index in range(len(_query("uuid").strip().splitlines()))]


def _query(field: str) -> str:
    """A line for each GPU."""
    query = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader"]
    try:
        return subprocess.run(query, capture_output=True, text=True, timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
