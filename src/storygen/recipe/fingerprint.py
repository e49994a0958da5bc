"""Which parts of a recipe shape its data."""

import json
from dataclasses import dataclass
from typing import Any

from storygen.recipe.recipe import Recipe
from storygen.recipe.sampler import digest

_SHAPING = {"backend", "model", "sampling", "extra_body", "embedded"}
_TEXT = "text:"


@dataclass(frozen=True)
class Fingerprints:
    """`writer` stands for all that shapes stories, `judge` for scores, and `recipe` for the finished dataset."""

    writer: str
    judge: str
    recipe: str

    @classmethod
    def of(cls, recipe: Recipe) -> "Fingerprints":
        writer, judge = (_hash(shape(recipe, side)) for side in ("writer", "judge"))
        rules = recipe.pipeline.model_dump(include={"gates": True, "retries": {"drafts"}}, exclude_defaults=True)
        return cls(writer, judge, _hash([writer, judge, _flatten(rules)]))


def shape(recipe: Recipe, side: str) -> dict[str, Any]:
    """The settings that shape one side's answers, by dotted key. Files count by content, never by name."""
    include: dict[str, Any] = {side: _SHAPING - {"embedded"} if recipe.model(side).backend == "served" else _SHAPING}
    texts = {key: prompt.source.strip() for key, prompt in recipe.prompts.items() if key.startswith(side)}
    contents: dict[str, Any] = {}
    if side == "writer":
        include |= {"seed": True, "sampler": {"anchor_length", "positive_lengths", "redraw_after"}}
        contents |= {f"sampler.hints.{name}": phrases for name, phrases in recipe.hints.items()}
        for field, options in recipe.vocabulary.items():
            contents[f"vocab.{field}"] = [option.model_dump(exclude_defaults=True) for option in options.values()]
    settings = _flatten(recipe.pipeline.model_dump(include=include, exclude_defaults=True, mode="json"))
    return settings | {key: _TEXT + _hash(content) for key, content in (texts | contents).items()}


def differences(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    """A phrase for each setting in which two shapes differ."""
    phrases = []
    for key in sorted(stored.keys() | wanted.keys()):
        before, after = (values.get(key, "the default") for values in (stored, wanted))
        if before != after:
            in_file = any(str(value).startswith(_TEXT) for value in (before, after))
            phrases.append(f"{key} (its text differs)" if in_file else f"{key} (was {before}, now {after})")
    return phrases


def _flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _hash(value: Any) -> str:
    return digest(json.dumps(value, sort_keys=True))
