"""Loading a Hugging Face model onto the best device, with faults that a user can act on."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging as transformers_logging

from storygen.backends.embedded import int8
from storygen.backends.gpus import unseen_gpu
from storygen.backends.replies import excerpt
from storygen.devices import default_device, has_fast_bf16
from storygen.errors import StorygenError

logger = logging.getLogger("storygen")

# For models that state no limit.
_DEFAULT_CONTEXT = 8192


@dataclass(frozen=True)
class Loaded:
    model: Any
    tokenizer: Any

    @property
    def context(self) -> int:
        """How many tokens the model can take."""
        positions = getattr(self.model.config.get_text_config(), "max_position_embeddings", None) or -1
        return min(positions if positions > 0 else _DEFAULT_CONTEXT, self.tokenizer.model_max_length)


def load(auto_class: Any, name: str, setting: str, wanted: str, between_layers: Callable[[], None]) -> Loaded:
    """`wanted` names the right kind of model for errors. `between_layers` may raise, to cut a long pass short."""
    device = default_device()
    if device.type == "cpu" and (fault := unseen_gpu(torch.version.cuda)):
        logger.warning(f"{fault} Until then, {name} runs on the processor.")
    precision = "int8" if device.type == "cpu" else "bfloat16" if has_fast_bf16(device) else "float32"
    logger.info("Loading %s (%s, %s)", name, device.type, precision)
    # Quantising starts from the stored type, so that the whole model is never held in fp32.
    options = {"dtype": "auto" if precision == "int8" else precision, "output_loading_info": True}
    try:
        with _quiet():
            config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model, report = auto_class.from_pretrained(name, config=config, trust_remote_code=False, **options)
        model.to(device).eval()
    except Exception as error:  # the Hub client, safetensors and each model class raise errors of their own
        cause = excerpt(str(error).strip().partition("\n")[0])
        raise StorygenError(
            f"{setting}: '{name}' cannot be loaded ({cause}). "
            f"Name {wanted}, by its Hugging Face id or its folder. A first use needs the network, "
            "and a private model needs HF_TOKEN."
        ) from None
    # transformers fills what a checkpoint lacks with random numbers, and gives an encoder a causal model's head.
    if report["missing_keys"] or (auto_class is AutoModelForCausalLM and _is_masked(config)):
        raise StorygenError(f"{setting}: '{name}' was trained for another task. Name {wanted}.")
    if precision == "int8":
        int8.quantise(model)
    for layers in (module for module in model.modules() if isinstance(module, torch.nn.ModuleList)):
        for layer in layers:
            layer.register_forward_pre_hook(lambda *_: between_layers())
    return Loaded(model, tokenizer)


def _is_masked(config: Any) -> bool:
    return any(architecture.endswith("ForMaskedLM") for architecture in config.architectures or ())


@contextmanager
def enough_memory(side: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not isinstance(error, MemoryError) and "memory" not in str(error).lower():
            raise
        raise StorygenError(
            f"The {side} ran out of memory. Lower {side}.concurrency, or name a smaller model."
        ) from None


@contextmanager
def _quiet() -> Iterator[None]:
    """Without transformers' loading report, which `load` acts on itself, and without bars in a log file."""
    verbosity = transformers_logging.get_verbosity()
    hide_bars = transformers_logging.is_progress_bar_enabled() and not sys.stderr.isatty()
    transformers_logging.set_verbosity_error()
    if hide_bars:
        transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if hide_bars:
            transformers_logging.enable_progress_bar()
