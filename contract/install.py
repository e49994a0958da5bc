"""Install vLLM's request handling, without its GPU packages, into the environment that runs this script."""

import re
import subprocess
import sys
from importlib.metadata import requires

VLLM = "vllm==0.35.0"
TORCH = "torch==2.13.0"
FOR_GPUS = re.compile(
    r"torch|numba|PyNvVideoCodec|flashinfer|tilelang|nvidia|nvtx|fastsafetensors|instanttensor|quack|tokenspeed|humming"
)


def install(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *arguments], check=True)


install(TORCH)
install("--no-deps", VLLM)
needed = [line for line in requires("vllm") or [] if "extra ==" not in line and not FOR_GPUS.match(line)]
install("--no-warn-conflicts", TORCH, "pytest", "pytest-timeout", "--editable", ".", *needed)
