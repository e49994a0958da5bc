"""Two changes that make bf16 models faster on x86 processors, and leave their arithmetic as it is."""

import inspect
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import DynamicCache, DynamicLayer

from storygen.devices import has_fast_bf16

_BLOCK = 32


def applies_to(device: torch.device) -> bool:
    return device.type == "cpu" and has_fast_bf16(device) and "avx512_bf16" in torch.cpu.get_capabilities()


def pack_weights(model: torch.nn.Module) -> None:
    """Lay out each weight matrix for oneDNN once. Otherwise that is done again for every token."""
    if not hasattr(torch.ops.mkldnn, "_reorder_linear_weight"):
        return
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and layer.weight.dtype == torch.bfloat16:
            packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 16)
            layer.forward = partial(_packed_linear, packed, layer.bias)  # type: ignore[method-assign]


def _packed_linear(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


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
