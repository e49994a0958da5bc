"""Sharing this machine's GPUs among the servers that `--serve` starts."""

import os
import subprocess
from collections.abc import Sequence

from storygen.recipe.server_settings import Serving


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


def _visible_gpus() -> list[str]:
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu.strip() for gpu in named.split(",") if gpu.strip() not in ("", "-1")]
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    try:
        listed = subprocess.run(query, capture_output=True, text=True, timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    return [str(index) for index in range(len(listed.split()))]
