"""Why a story fails, if it does."""

from collections.abc import Mapping
from functools import lru_cache

from storygen.backends.replies import NO_STORY
from storygen.generate.tuple_state import Draft
from storygen.recipe.option_mentions import quoted_options
from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import ASPECTS, PIVOTS, Config
from storygen.recipe.sentences import sentences
from storygen.recipe.vocabulary import Length, Option
from storygen.recipe.wording import copied_share, count_words, new_words, tokens

_REASONS = {
    "copy_of_anchor": "It is nearly a copy of the original.",
    "copy_of_positive": "It is nearly a copy of the story that was to be edited.",
    "no_story": "The writer says that this text is no story.",
    "excluded": "It is one of the stories given to --exclude.",
}
_LOW_SCORES = {
    "coherence": "it does not hold together as one story",
    "pivot_strength": "the aspect that had to change is still much as it was",
    "preservation": "an aspect that had to stay has changed",
    "similarity": "it strays too far from the story that was edited",
    "pivot_quality": "the change is tacked on, or clashes with what was kept",
}


class Gatekeeper:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._gates = recipe.pipeline.gates
        self._thresholds = self._gates.thresholds.model_dump(exclude_none=True)
        # A tuple is planned again after each of its requests.
        self.text_fault = lru_cache(maxsize=8192)(self._text_fault)

    def score_fault(self, scores: Mapping[str, float]) -> str | None:
        return next((f"low_{name}" for name, score in scores.items() if score <= self._thresholds.get(name, 0)), None)

    def explain(self, draft: Draft) -> str:
        """A failed draft's fault in plain sentences, for the user and for the writer of the next draft."""
        fault, options = draft.fault or "", self._recipe.options(draft.config)
        if fault.startswith("low_"):
            low = {name: score for name, score in draft.scores.items() if self.score_fault({name: score})}
            faults = (f"{self._low(draft.role, name)} ({name}: {score:.2g} of 5)" for name, score in low.items())
            return f"The judge found that {'; '.join(faults)}."
        if fault == "wrong_length" and isinstance(length := options["length"], Length):
            return f"It has {self._words(draft.text or '')} words, not {length.min_words} to {length.max_words}."
        if fault == "option_named":
            return f"It names what it should only show: {', '.join(o.name for o in _named(draft.text or '', options))}."
        side = "judge" if fault.startswith("judge_") else "writer"
        return _REASONS.get(fault, f"The {side}'s replies were unusable ({fault.removeprefix('judge_')}).")

    def _low(self, role: str, score: str) -> str:
        if score not in ASPECTS:
            return _LOW_SCORES[score]
        if not self._recipe.given:
            return f"it does not show the {score} that was asked for"
        return f"its {score} is {'still' if PIVOTS.get(role) == score else 'not'} that of the original"

    def _words(self, text: str) -> int:
        return count_words(text, self._recipe.any_script)

    def _text_fault(self, text: str, role: str, config: Config, anchor: str | None, positive: str | None) -> str | None:
        """The checks that need no judge. Only the negatives of a given anchor come with their `positive`."""
        gates, options, any_script = self._gates, self._recipe.options(config), self._recipe.any_script
        if self._recipe.given and role == "anchor":
            return "no_story" if text.startswith(NO_STORY) else None
        limit = gates.max_anchor_overlap
        if anchor and limit and copied_share(tokens(text, any_script), tokens(anchor, any_script)) >= limit:
            return "copy_of_anchor"
        if (
            role in PIVOTS
            and gates.min_new_words
            and _is_copy(text, positive or anchor or "", role, gates.min_new_words)
        ):
            return "copy_of_positive" if positive else "copy_of_anchor"
        length = options.get("length")
        if (
            gates.length
            and isinstance(length, Length)
            and not length.min_words <= self._words(text) <= length.max_words
        ):
            return "wrong_length"
        if gates.option_names and _named(text, options):
            return "option_named"
        return None


def _named(text: str, options: Mapping[str, Option]) -> list[Option]:
    return quoted_options(text, [options[aspect] for aspect in ASPECTS if aspect in options])


def _is_copy(text: str, edited: str, role: str, min_new_words: int) -> bool:
    if new_words(tokens(text), tokens(edited)) >= min_new_words:
        return False
    # One word can turn an outcome round. Whether it has is for the judge to say.
    return PIVOTS[role] != "outcome" or not new_words(tokens(sentences(text)[-1]), tokens(sentences(edited)[-1]))
