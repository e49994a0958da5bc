import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from accelerate.commands.config.config_args import load_config_from_file
from safetensors.torch import load_file
from tiny_models import save_qwen
from training.two_process_step import record_steps
from transformers.models.qwen3 import modeling_qwen3

from storygen.embedding.encoder import Encoder
from storygen.recipe.bundled import bundled

pytestmark = pytest.mark.slow


def test_two_processes_have_the_loss_and_gradients_of_one(bert, toy_data, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    script, qwen = Path(__file__).with_name("two_process_step.py"), save_qwen(tmp_path / "qwen")
    subprocess.run(
        [*launch, f"--master-port={port}", script, bert, qwen, toy_data, tmp_path],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        check=True,
    )
    for strategy, backbone in (("ddp", bert), ("fsdp", qwen)):
        alone = tmp_path / f"{strategy}-alone"
        two, one = load_file(tmp_path / f"{strategy}.safetensors"), record_steps(backbone, toy_data, alone)
        assert two.keys() == one.keys() >= {"0/loss", "1/loss", "2/loss", "3/loss", "1/2.projection"}
        assert max(one[name].abs().max() for name in one if name.startswith("1/0.model")) > 1e-2
        torch.testing.assert_close(two, one, rtol=1e-3, atol=2e-5, check_device=False)
        saved = [Encoder(out, precision="fp32").encode(["word1 theme2"]) for out in (alone, tmp_path / strategy)]
        np.testing.assert_allclose(*saved, atol=1e-3)


def test_accelerate_reads_its_configurations():
    ddp, fsdp = (load_config_from_file(str(bundled(f"pipelines/accelerate/{name}.yaml"))) for name in ("ddp", "fsdp"))
    assert (ddp.distributed_type, fsdp.distributed_type) == ("MULTI_GPU", "FSDP")
    assert hasattr(modeling_qwen3, fsdp.fsdp_config["fsdp_transformer_layer_cls_to_wrap"])


def test_the_slurm_template_gives_each_array_task_its_seed_folder_and_port(tmp_path):
    programs = {"scontrol": "echo first; echo second", "srun": 'shift; exec "$@"', "accelerate": 'printf "%s|" "$@"'}
    for name, body in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    slurm = {"JOB_ID": "31234", "JOB_NUM_NODES": "2", "JOB_NODELIST": "n[1-2]", "GPUS_ON_NODE": "4", "NODEID": "1"}
    environment = {f"SLURM_{name}": value for name, value in (slurm | {"ARRAY_TASK_ID": "2"}).items()}
    launched = subprocess.run(
        ["bash", bundled("pipelines/slurm/train.sbatch"), "--out", "my model", "--data", "run"],
        env=environment | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert launched.startswith("launch|--machine_rank|1|")
    assert "|--num_machines|2|--num_processes|8|--main_process_ip|first|--main_process_port|21234|" in launched
    assert launched.endswith("|-m|storygen|train|--out|my model/seed-2|--data|run|--seed|2|")
