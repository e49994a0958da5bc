"""Run by test_processes.py, alone and under torchrun: trains two steps, and saves each one's loss and gradients."""

import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

from storygen.training import job
from storygen.training.processes import is_main_process
from storygen.training.trainer import AspectTrainer


def record_steps(backbone, data, out):
    recorded = {}

    class Recording(AspectTrainer):
        def training_step(self, *args, **kwargs):
            loss, step = super().training_step(*args, **kwargs), self.state.global_step
            recorded[f"{step}/loss"] = loss.clone()
            for name, parameter in self.model.named_parameters():
                if parameter.grad is not None:
                    recorded[f"{step}/{name}"] = parameter.grad.clone()
            return loss

    settings = {"backbone": str(backbone), "pooling": "mean", "steps": 2, "warmup": 0, "precision": "fp32"}
    # Dropout is off because the processes draw it differently; the penalty is on, as it needs the whole batch too.
    settings |= {"dropout": 0, "regulariser": {"kind": "cka", "weight": 1, "start": 0, "ramp": 0}}
    settings |= {"learning_rate": 1e-3, "head_learning_rate": 1e-2, "stories_per_pass": 4}
    job.AspectTrainer = Recording
    try:
        job.train(out, data=data, settings={f"training.{key}": value for key, value in settings.items()})
    finally:
        job.AspectTrainer = AspectTrainer
    return recorded


if __name__ == "__main__":
    backbone, data, out = map(Path, sys.argv[1:])
    steps = record_steps(backbone, data, out)
    assert torch.distributed.get_world_size() == 2
    if is_main_process():
        save_file(steps, out.with_suffix(".safetensors"))
