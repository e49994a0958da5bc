"""Which parts of a recipe shape its data."""

import json
import re
from dataclasses import dataclass
from typing import Any

from storygen.recipe.recipe import Recipe
from storygen.recipe.sampler import digest

_SHAPING = {"backend", "model", "sampling", "extra_body", "embedded"}
_TEXT = "text:"
# An option's wordings that only some models are shown, and the side on which an embedded model reads each itself.
_ASIDES = {"cue": "writer", "claim": "judge"}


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
    texts = {key: prompt.source.strip() for key, prompt in recipe.prompts_of(side).items()}
    contents: dict[str, Any] = {}
    if side == "writer":
        draws = {"retelling_words"} if recipe.given else {"anchor_length", "positive_lengths"}
        include |= {"seed": True, "anchors": True, "language": True, "sampler": {*draws, "redraw_after", "forbidden"}}
        contents |= {f"sampler.hints.{name}": phrases for name, phrases in recipe.hints.items()}
    settings = _flatten(recipe.pipeline.model_dump(include=include, exclude_defaults=True, mode="json"))
    hashes = {key: _hash(content) for key, content in (texts | contents).items()}
    for field, first in vocabulary_marks(recipe).items():
        if side == "writer":
            hashes[f"vocab.{field}"] = first["whole"]
        else:
            now = _marks(recipe, field)
            hashes |= {f"vocab.{field}.{name}": now[name] for name in _seen(recipe, side) if now[name] != first[name]}
    return settings | {key: _TEXT + value for key, value in hashes.items()}


def vocabulary_marks(recipe: Recipe) -> dict[str, dict[str, str]]:
    """By field, hashes of the options that the run began with, for as long as the writer would see no difference.

    Journal keys hold the hash of whole options. Keeping the first lets the wordings change that no writer is shown.
    """
    marks = {}
    for field in recipe.vocabulary:
        now, first = _marks(recipe, field), recipe.pipeline.begun_with.get(field, {})
        same = first.keys() == now.keys() and all(first[n] == now[n] for n in ("shared", *_seen(recipe, "writer")))
        marks[field] = first if same else now
    return marks


def _marks(recipe: Recipe, field: str) -> dict[str, str]:
    options = [option.model_dump(exclude_defaults=True) for option in recipe.vocabulary[field].values()]
    shared = [{key: value for key, value in option.items() if key not in _ASIDES} for option in options]
    asides = {name: [option.get(name) for option in options] for name in _ASIDES}
    return {name: _hash(content) for name, content in {"whole": options, "shared": shared, **asides}.items()}


def _seen(recipe: Recipe, side: str) -> list[str]:
    sources = " ".join(prompt.source for prompt in recipe.prompts_of(side).values())
    code = " ".join(re.findall(r"\{[{%].*?[%}]\}", sources, re.S))
    embedded = recipe.model(side).backend == "embedded"
    return [name for name, own in _ASIDES.items() if (embedded and own == side) or re.search(rf"\b{name}\b", code)]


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
