"""Packed weights and a cheaper cache, which make models several times faster on x86 processors."""

import inspect
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.cache_utils import DynamicCache, DynamicLayer

from storygen.devices import has_fast_bf16

_BLOCK = 32
# Narrower layers gain little, and some models read the weights of theirs directly.
_NARROWEST_IN_FP16 = 512


def is_x86(device: torch.device) -> bool:
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx2"))


def is_x86_with_bf16(device: torch.device) -> bool:
    return is_x86(device) and has_fast_bf16(device)


def pack_bf16(model: nn.Module) -> None:
    """Lay out each weight matrix for oneDNN once. Otherwise that is done again for every token."""
    if not hasattr(torch.ops.mkldnn, "_reorder_linear_weight"):
        return
    for layer in _linear_layers(model):
        if layer.weight.dtype == torch.bfloat16:
            packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 16)
            layer.forward = partial(_bf16_linear, packed, layer.bias)  # type: ignore[method-assign]


def pack_fp16(model: nn.Module) -> None:
    """Turn a model to fp32 arithmetic, with its large matrices stored in fp16 for FBGEMM.

    That halves their memory, and its kernels suit the few rows of a decoding step far better than the default ones.
    """
    if "fbgemm" in torch.backends.quantized.supported_engines and hasattr(torch.ops.quantized, "linear_prepack_fp16"):
        for layer in _linear_layers(model):
            if min(layer.weight.shape) >= _NARROWEST_IN_FP16:
                bias = None if layer.bias is None else layer.bias.detach().float()
                packed = torch.ops.quantized.linear_prepack_fp16(layer.weight.detach().float(), bias)
                layer.forward = partial(_fp16_linear, packed)  # type: ignore[method-assign]
                layer.weight = nn.Parameter(torch.empty(0), requires_grad=False)
    model.float()


def _linear_layers(model: nn.Module) -> list[nn.Linear]:
    return [layer for layer in model.modules() if type(layer) is nn.Linear]


def _bf16_linear(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _fp16_linear(packed: Any, inputs: Tensor) -> Tensor:
    return torch.ops.quantized.linear_dynamic_fp16(inputs, packed)


def block_cache(model: Any) -> DynamicCache | None:
    """A key-value cache that grows in blocks, or None if the model needs its own kind."""
    # transformers marks with this flag the models that can attend over a cache with unused room.
    if not getattr(model, "_can_compile_fullgraph", False):
        return None
    # ALiBi takes its positions from the attention mask, which does not cover that room.
    if "position_ids" not in inspect.signature(model.forward).parameters or getattr(model.config, "alibi", False):
        return None
    cache = DynamicCache(config=model.config)
    if any(type(layer) is not DynamicLayer for layer in cache.layers):
        return None
    cache.layers = [_BlockLayer() for _ in cache.layers]
    return cache


class _BlockLayer(DynamicLayer):
    """DynamicLayer copies the whole cache for each token, and StaticLayer attends over all its room from the start."""

    _length = 0

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        if not self.is_initialized:
            self.lazy_initialization(key_states, value_states)
            self.keys, self.values = key_states[..., :0, :], value_states[..., :0, :]
        room, _ = self.get_mask_sizes(key_states.shape[-2])
        self.keys = self._appended(self.keys, key_states, room)
        self.values = self._appended(self.values, value_states, room)
        self._length += key_states.shape[-2]
        return self.keys, self.values

    def _appended(self, stored: Any, states: Tensor, room: int) -> Tensor:
        if stored.shape[-2] < room:
            stored = torch.nn.functional.pad(stored, (0, 0, 0, room - stored.shape[-2]))
        stored[..., self._length : self._length + states.shape[-2], :] = states
        return stored

    def get_mask_sizes(self, query_length: int) -> tuple[int, int]:
        return -(-(self._length + query_length) // _BLOCK) * _BLOCK, 0

    def get_seq_length(self) -> int:
        return self._length
