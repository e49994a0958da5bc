"""Asking a judge, of each story in a group, which three of the others are most like it."""

import re
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from storygen.backends.base import Question
from storygen.judging.questioner import Answer
from storygen.recipe.prompts import Prompt

NEAREST = 3
# In a story, this would read as the start or the end of another.
_TAG = re.compile(r"<(?=\s*/?\s*story)", re.IGNORECASE)


def ranking_question(prompt: Prompt, stories: Sequence[str]) -> Question:
    text = prompt.render({"stories": [_TAG.sub("&lt;", story) for story in stories]})
    return Question(text, _schema(len(stories)), partial(_is_usable, len(stories)))


def read_ranking(size: int, answer: Answer) -> list[list[int]] | None:
    """For each story, the places from 0 of its nearest, best first. None unless each has three different others."""
    nearest, places = answer.get("nearest"), {str(place + 1): place for place in range(size)}
    if not isinstance(nearest, dict) or nearest.keys() != places.keys():
        return None
    ranking = []
    for number, place in places.items():
        named = nearest[number] if isinstance(nearest[number], list) else []
        others = [places.get(str(other), place) for other in named]
        if not len(others) == len(set(others) - {place}) == NEAREST:
            return None
        ranking.append(others)
    return ranking


def _is_usable(size: int, answer: Answer) -> bool:
    return read_ranking(size, answer) is not None


@cache
def _schema(size: int) -> dict[str, Any]:
    """The gists come first, so that the judge has summed every story up before it compares any."""
    numbers = range(1, size + 1)
    three = {"type": "array", "minItems": NEAREST, "maxItems": NEAREST}
    others = {own: {"type": "integer", "enum": [number for number in numbers if number != own]} for own in numbers}
    gists = _object({str(own): {"type": "string"} for own in numbers})
    return _object({"gists": gists, "nearest": _object({str(own): three | {"items": others[own]} for own in numbers})})


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
