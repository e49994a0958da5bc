"""Why a story fails, if it does."""

import re
from collections.abc import Mapping
from functools import lru_cache

from storygen.recipe.option_mentions import quoted_options
from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import ASPECTS, Config
from storygen.recipe.vocabulary import Length


class Gatekeeper:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._gates = recipe.pipeline.gates
        self._thresholds = self._gates.thresholds.model_dump(exclude_none=True)
        # A tuple is planned again after each of its requests.
        self.text_fault = lru_cache(maxsize=8192)(self._text_fault)

    def score_fault(self, scores: Mapping[str, float]) -> str | None:
        return next((f"low_{name}" for name, score in scores.items() if score <= self._thresholds.get(name, 0)), None)

    def _text_fault(self, text: str, config: Config, anchor: str | None) -> str | None:
        """The checks that need no judge."""
        gates, options = self._gates, self._recipe.options(config)
        if anchor and gates.max_anchor_overlap and anchor_overlap(text, anchor) >= gates.max_anchor_overlap:
            return "copy_of_anchor"
        length = options["length"]
        if gates.length and isinstance(length, Length) and not length.min_words <= words(text) <= length.max_words:
            return "wrong_length"
        if gates.option_names and quoted_options(text, [options[aspect] for aspect in ASPECTS]):
            return "option_named"
        return None


def words(text: str) -> int:
    return len(text.split())


def anchor_overlap(text: str, anchor: str) -> float:
    """The share of a story's word triples that are also the anchor's."""
    own = _triples(text)
    return len(own & _triples(anchor)) / len(own) if own else 0.0


def _triples(text: str) -> set[tuple[str, str, str]]:
    tokens = re.findall(r"\w+", text.lower())
    return set(zip(tokens, tokens[1:], tokens[2:], strict=False))
