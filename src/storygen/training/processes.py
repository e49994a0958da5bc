"""The processes that `accelerate launch` or `torchrun` started, or just this one."""

import logging
import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, parse_flag_from_env

from storygen.backends.gpus import unseen_gpu
from storygen.devices import default_device
from storygen.errors import StorygenError

# The others wait while the main process analyses and saves a model of many gigabytes.
TIMEOUT = timedelta(hours=2)


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


class Processes:
    def __init__(self) -> None:
        asked = parse_flag_from_env("ACCELERATE_USE_CPU")
        on_cpu = asked or default_device().type == "cpu"
        self._state = PartialState(cpu=on_cpu, timeout=TIMEOUT)
        self.count, self.device = self._state.num_processes, self._state.device
        # Into how many parts the weights are split.
        self.shards = self.count if parse_flag_from_env("ACCELERATE_USE_FSDP") else 1
        if not self._state.is_main_process:
            logging.getLogger("storygen").setLevel(logging.ERROR)
        elif on_cpu and not asked and (fault := unseen_gpu(torch.version.cuda)):
            logging.getLogger("storygen").warning(f"{fault} Training goes on, on the processor.")

    def on_main(self, action: Callable[[], Any]) -> Any:
        """Do `action` once. Every process gets its result, or its StorygenError."""
        outcome = None
        if self._state.is_main_process:
            try:
                outcome = action()
            except StorygenError as error:
                outcome = error
        if self.count > 1:
            (outcome,) = broadcast_object_list([outcome])
        if isinstance(outcome, StorygenError):
            raise outcome
        return outcome

    def check_batch(self, tuples: int) -> None:
        if tuples % self.count:
            raise StorygenError(
                f"A batch of {tuples} tuples cannot be shared evenly by {self.count} processes. "
                f"Set training.batch_tuples to a multiple of {self.count}."
            )
