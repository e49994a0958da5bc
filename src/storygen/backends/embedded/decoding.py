"""Sampling a batch of continuations, each from its own seed.

transformers' `generate` has one seed for a whole batch, and keeps computing the rows that have ended.
"""

import inspect
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import (
    LogitsProcessorList,
    MinPLogitsWarper,
    RepetitionPenaltyLogitsProcessor,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)
from transformers.cache_utils import DynamicCache, DynamicLayer

from storygen.backends.embedded.block_cache import read_prompts
from storygen.recipe.server_settings import Sampling

# In tokens: about a clause.
_ECHO_REACH = 12


@dataclass
class Row:
    prompt: list[int]
    seed: int
    max_tokens: int
    # The tokens that may not follow a sequence of tokens.
    banned: Mapping[tuple[int, ...], Collection[int]] = field(default_factory=dict)
    # Sets of tokens. One that has just been written takes `penalty` off the logits of its set.
    echoes: Sequence[set[int]] = ()
    penalty: float = 0
    written: list[int] = field(default_factory=list)
    # Whether a stop token, which `written` leaves out, came within `max_tokens`.
    ended: bool = False


class Decoder:
    def __init__(self, model: Any, sampling: Sampling, stop_tokens: Collection[int]) -> None:
        self._model = model
        self._stop_tokens = stop_tokens
        self._accepted = inspect.signature(model.forward).parameters
        # Purely recurrent models each have their own rules for caches and padding, so they get neither.
        self._caches = "cache" in self._accepted and any(
            isinstance(layer, DynamicLayer) for layer in DynamicCache(config=model.config).layers
        )
        self._warpers, self._greedy = _warpers(sampling, model.generation_config)

    def decode(self, rows: Sequence[Row]) -> Iterator[int]:
        """Fill in the rows, yielding the position of each as it is finished."""
        size = len(rows) if self._caches else 1
        for start in range(0, len(rows), size):
            yield from (start + position for position in self._decode(rows[start : start + size]))

    @torch.inference_mode()
    def _decode(self, rows: Sequence[Row]) -> Iterator[int]:
        device = self._model.device
        width = max(len(row.prompt) for row in rows)
        tokens = torch.tensor([[0] * (width - len(row.prompt)) + row.prompt for row in rows], device=device)
        mask = torch.tensor([[0] * (width - len(row.prompt)) + [1] * len(row.prompt) for row in rows], device=device)
        generators = [torch.Generator().manual_seed(row.seed) for row in rows]
        cache = None
        if self._caches and _on_processor(device):
            cache = read_prompts(self._model, [row.prompt for row in rows])
        if cache is not None:
            tokens = tokens[:, -1:]
        active = list(range(len(rows)))
        while True:
            logits, cache = self._forward(tokens, mask, cache)
            chosen, going = [], []
            for place, position in enumerate(active):
                row = rows[position]
                token = self._choose(row, logits[place], generators[position])
                row.ended = token in self._stop_tokens
                if not row.ended:
                    row.written.append(token)
                if row.ended or len(row.written) >= row.max_tokens:
                    yield position
                else:
                    going.append(place)
                    chosen.append([token])
            if not going:
                return
            if len(going) < len(active):
                kept = torch.tensor(going, device=device)
                active, tokens, mask = [active[place] for place in going], tokens[kept], mask[kept]
                if cache is not None:
                    cache.reorder_cache(kept)
            new = torch.tensor(chosen, device=device)
            tokens = new if cache is not None else torch.cat([tokens, new], dim=1)
            mask = torch.cat([mask, torch.ones_like(new)], dim=1)

    def _forward(self, tokens: Tensor, mask: Tensor, cache: Any) -> tuple[Tensor, Any]:
        """The next token's logits. A model without a key-value cache is given the whole text each time."""
        optional = {
            "position_ids": (mask.cumsum(dim=1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            "cache": cache,
            "use_cache": self._caches,
            "logits_to_keep": 1,
        }
        inputs = {name: value for name, value in optional.items() if name in self._accepted}
        output = self._model(input_ids=tokens, attention_mask=mask, **inputs)
        return output.logits[:, -1].float().cpu(), output.get("cache")

    def _choose(self, row: Row, logits: Tensor, generator: torch.Generator) -> int:
        text = row.prompt + row.written
        for length in {len(before) for before in row.banned}:
            logits[list(row.banned.get(tuple(text[len(text) - length :]), ()))] = -torch.inf
        begun = [echo for echo in row.echoes if not echo.isdisjoint(row.written[-_ECHO_REACH:])]
        logits[list(set().union(*begun))] -= row.penalty
        logits = self._warpers(torch.tensor([text]), logits[None])[0]  # type: ignore[arg-type]
        if self._greedy:
            return int(logits.argmax())
        cumulative = logits.softmax(dim=0).double().cumsum(dim=0)
        point = torch.rand((), generator=generator, dtype=torch.float64) * cumulative[-1]
        return int(torch.searchsorted(cumulative, point, right=True))


def _on_processor(device: torch.device) -> bool:
    return device.type == "cpu"


def _warpers(sampling: Sampling, defaults: Any) -> tuple[LogitsProcessorList, bool]:
    def chosen(name: str) -> Any:
        value = getattr(sampling, name)
        return getattr(defaults, name, None) if value is None else value

    warpers = LogitsProcessorList()
    for name, warper, neutral in (
        ("repetition_penalty", lambda value: RepetitionPenaltyLogitsProcessor(float(value)), (1,)),
        ("temperature", lambda value: TemperatureLogitsWarper(float(value)), (0, 1)),
        ("top_k", TopKLogitsWarper, (0,)),
        ("top_p", TopPLogitsWarper, (1,)),
        ("min_p", MinPLogitsWarper, (0,)),
    ):
        if chosen(name) not in (None, *neutral):
            warpers.append(warper(chosen(name)))
    return warpers, chosen("temperature") == 0
