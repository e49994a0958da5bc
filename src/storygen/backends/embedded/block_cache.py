"""A key-value cache for processors, where copying it or reading padding costs as much as useful work."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import DynamicCache, DynamicLayer

_BLOCK = 32


@torch.inference_mode()
def read_prompts(model: Any, prompts: Sequence[list[int]]) -> DynamicCache | None:
    """The cache of the prompts, padded on the left, up to their last tokens; None if the model needs its own kind.

    The prompts are read one at a time, which spends nothing on padding, and their common beginning is read once.
    """
    batch, single = _block_cache(model), _block_cache(model)
    if batch is None or single is None:
        return None
    heads = [prompt[:-1] for prompt in prompts]
    shortest, width = min(map(len, heads)), max(map(len, heads))
    shared = next((place for place in range(shortest) if len({head[place] for head in heads}) > 1), shortest)
    _read(model, single, heads[0][:shared], 0)
    for row, head in enumerate(heads):
        _read(model, single, head[shared:], shared)
        for whole, own in zip(batch.layers, single.layers, strict=True) if head else ():
            whole.take_row(own, row, len(heads), width)
    return batch


def _read(model: Any, cache: Any, tokens: list[int], start: int) -> None:
    """Replace what the cache holds after its first `start` tokens."""
    for layer in cache.layers:
        layer.length = start
    if tokens:
        positions = torch.arange(start, start + len(tokens))[None]
        mask = torch.ones(1, start + len(tokens), dtype=torch.long)
        inputs = {"input_ids": torch.tensor([tokens]), "attention_mask": mask, "position_ids": positions}
        model.base_model(**inputs, cache=cache, use_cache=True)


def _block_cache(model: Any) -> Any:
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

    length = 0

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        if not self.is_initialized:
            self.lazy_initialization(key_states, value_states)
            self.keys, self.values = key_states[..., :0, :], value_states[..., :0, :]
        room, _ = self.get_mask_sizes(key_states.shape[-2])
        self.keys = self._appended(self.keys, key_states, room)
        self.values = self._appended(self.values, value_states, room)
        self.length += key_states.shape[-2]
        return self.keys, self.values

    def take_row(self, source: Any, row: int, rows: int, width: int) -> None:
        """Copy a cache of one row into this one, of `rows` rows that all end at `width`."""
        if not self.is_initialized:
            self.lazy_initialization(source.keys, source.values)
            room = -(-(width + 1) // _BLOCK) * _BLOCK
            self.keys, self.values = (
                states.new_zeros(rows, states.shape[1], room, states.shape[3])
                for states in (source.keys, source.values)
            )
            self.length = width
        pairs: Any = ((self.keys, source.keys), (self.values, source.values))
        for own, states in pairs:
            own[row, :, width - source.length : width] = states[0, :, : source.length]

    def _appended(self, stored: Any, states: Tensor, room: int) -> Tensor:
        if stored.shape[-2] < room:
            stored = torch.nn.functional.pad(stored, (0, 0, 0, room - stored.shape[-2]))
        stored = stored[..., :room, :]
        stored[..., self.length : self.length + states.shape[-2], :] = states
        return stored

    def get_mask_sizes(self, query_length: int) -> tuple[int, int]:
        return -(-(self.length + query_length) // _BLOCK) * _BLOCK, 0

    def get_seq_length(self) -> int:
        return self.length
