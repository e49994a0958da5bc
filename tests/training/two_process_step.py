"""Run by test_processes.py, alone and under torchrun: trains three steps, and records their losses and gradients."""

import gc
import json
import os
import sys
from pathlib import Path
from unittest.mock import patch

import torch
import yaml
from accelerate.state import AcceleratorState, DistributedType, PartialState
from safetensors.torch import save_file
from torch.distributed.tensor import DTensor

from storygen.recipe.bundled import bundled
from storygen.training import finishing, fitting
from storygen.training.processes import is_main_process
from storygen.training.trainer import AspectTrainer


def record_steps(backbone, data, out, sharded=False):
    recorded = {}

    class Recording(AspectTrainer):
        def training_step(self, *args, **kwargs):
            loss, step = super().training_step(*args, **kwargs), self.state.global_step
            recorded[f"{step}/loss"] = loss.clone()
            for name, parameter in self.model.named_parameters():
                assert isinstance(parameter, DTensor) == sharded
                if parameter.grad is not None:
                    recorded[f"{step}/{name}"] = (parameter.grad.full_tensor() if sharded else parameter.grad).clone()
            return loss

    settings = {"backbone": str(backbone), "steps": 3, "warmup": 0, "precision": "fp32", "stories_per_pass": 4}
    # Dropout is off because the processes draw it differently; the penalty is on, as it needs the whole batch too.
    settings |= {"dropout": 0, "regulariser": {"kind": "cka", "weight": 1, "start": 0, "ramp": 0}}
    settings |= {"pooling": "mean", "learning_rate": 1e-3, "head_learning_rate": 1e-2}
    settings |= {"centre": True, "ending": 2, "triple_epochs": 1, "batch_plots": 2}
    # One of the three steps is a lesson, of a number of stories that two processes cannot share evenly.
    ranked = Path(out).with_name(f"{Path(out).name}-{os.getpid()}.jsonl")
    stories = [f"word{n} word{2 * n} theme{n % 4}" for n in range(5)]
    row = {"ids": [0, 1, 2, 3, 4], "stories": stories, "nearest": {"0": [4, 1], "3": [2]}}
    ranked.write_text(f"{json.dumps(row)}\n" * 12)
    # They make the fourth step.
    triples = [(f"word{n} theme0", f"word{n + 9} course1", f"word{n + 20} outcome2", n > 1) for n in range(4)]
    with patch.object(fitting, "AspectTrainer", Recording), patch.object(finishing, "draw_plots"):
        fitting.train(
            out,
            data=[data, ranked],
            triples=triples,
            settings={f"training.{k}": value for k, value in settings.items()},
        )
    return recorded


def allow_fsdp_on_processors():
    """torch can shard over processors, but accelerate turns FSDP on only for accelerators."""
    config = yaml.safe_load(bundled("pipelines/accelerate/fsdp.yaml").read_text())["fsdp_config"]
    for key, value in config.items():
        os.environ[key.replace("layer_cls", "cls").upper()] = str(value)
    os.environ["ACCELERATE_USE_FSDP"] = "true"
    usual = AcceleratorState.__init__

    def initialise(state, *args, **kwargs):
        usual(state, *args, **kwargs)
        if kwargs.get("fsdp_plugin"):
            state.distributed_type = PartialState._shared_state["distributed_type"] = DistributedType.FSDP
            state.fsdp_plugin = kwargs["fsdp_plugin"]

    AcceleratorState.__init__ = initialise


if __name__ == "__main__":
    gc.freeze()
    bert, qwen, data, out = map(Path, sys.argv[1:])
    steps = {"ddp": record_steps(bert, data, out / "ddp")}
    allow_fsdp_on_processors()
    steps["fsdp"] = record_steps(qwen, data, out / "fsdp", sharded=True)
    assert torch.distributed.get_world_size() == 2
    if is_main_process():
        for name, recorded in steps.items():
            save_file(recorded, out / f"{name}.safetensors")
