"""Thin commands over the public API. Heavy imports wait until a command runs."""
