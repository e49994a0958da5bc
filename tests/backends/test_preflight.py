"""The checks before a server starts. There is no GPU here: nvidia-smi, vLLM and its torch are stand-ins."""

import json
import os
import shutil
import sys
from types import SimpleNamespace

import pytest
from huggingface_hub import HfApi, constants

from storygen import StorygenError
from storygen.backends.commands import server_environment
from storygen.backends.gpus import unseen_gpu
from storygen.backends.preflight import GIB, check_servers
from storygen.recipe.recipe import SIDES, load_recipe

STAND_INS = {
    "torch.py": """
import json, os
from types import SimpleNamespace as Facts
build, memory = json.loads(os.environ["STAND_IN_TORCH"])
version = Facts(cuda=build)
cuda = Facts(is_available=lambda: bool(memory), device_count=lambda: 1)
cuda.get_device_properties = lambda gpu: Facts(total_memory=memory * 2**30)
""",
    "vllm/utils/argparse_utils.py": "from argparse import ArgumentParser as FlexibleArgumentParser",
    "vllm/entrypoints/common/cli_args.py": """
def make_arg_parser(parser):
    parser.add_argument("model")
    parser.add_argument("--port")
    return parser
validate_parsed_serve_args = print
""",
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sets up a machine, and checks it for two models of 60 GiB each."""

    def check(driver="580.65", torch=("13.0", 80), free=200, settings=None):
        files = STAND_INS | {"bin/vllm": f"#!{sys.executable}\n", "bin/nvidia-smi": f"#!/bin/sh\necho {driver}\n"}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
            (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.setenv("STAND_IN_TORCH", json.dumps(torch))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        weights = [SimpleNamespace(rfilename=name, size=60 * GIB) for name in ("a.safetensors", "old/a.safetensors")]
        monkeypatch.setattr(HfApi, "model_info", lambda *_, **__: SimpleNamespace(siblings=weights))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache/hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", free is None)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free * GIB))
        lines = {f"{side}.serve": "vllm serve {model} --port {port}" for side in SIDES}
        check_servers(load_recipe("paper", lines | (settings or {})), SIDES)

    return check


@pytest.mark.slow
@pytest.mark.parametrize(
    ("facts", "shown"),
    [
        ({"driver": "550.54", "torch": ("13.0", 0)}, "driver is 550.54, and a torch built for CUDA 13.0 needs 580"),
        ({"torch": (None, 0)}, "a build without CUDA"),
        ({"driver": "", "torch": ("13.0", 0)}, "vLLM needs a GPU"),
        ({"torch": ("13.0", 24)}, "writer.model: its weights are 60 GiB, and its GPUs hold 24(.|\n)*judge.model"),
        ({"free": 100}, "need 120.0 GiB.*100.0 GiB free.*HF_HOME"),
        ({"free": None}, "HF_HUB_OFFLINE.*vllm download-kernels"),
        ({"settings": {"judge.serve": "vllm serve {model} --port {port} --swap-space 4"}}, "judge.serve.*--swap-space"),
        ({"settings": {"judge.serve": "vllm serve {model}"}}, "judge.serve: has no {port}"),
        ({"settings": {"judge.serve": "sh gone.sh {port}"}}, "no file gone.sh"),
        ({"settings": {"writer.serve": "gone", "judge.serve": "'"}}, "writer.serve.*\njudge.serve"),
    ],
)
def test_a_fault_of_either_model_is_found_before_any_starts(machine, facts, shown):
    with pytest.raises(StorygenError, match=shown):
        machine(**facts)


@pytest.mark.slow
def test_a_sound_machine_passes_and_the_checks_can_be_skipped(machine, monkeypatch):
    machine(driver="550.54", torch=("12.8", 80))
    machine(free=1, settings={"serving.check": False})
    assert "does not see it" in unseen_gpu("13.0")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert unseen_gpu("13.0") is None


def test_a_server_finds_its_own_tools_and_sends_no_statistics(monkeypatch):
    monkeypatch.delenv("VLLM_NO_USAGE_STATS", raising=False)
    environment = server_environment("/opt/venv/bin/vllm")
    assert (environment["PATH"].split(os.pathsep)[0], environment["VLLM_NO_USAGE_STATS"]) == ("/opt/venv/bin", "1")
