"""Reading scores and other JSON answers, also from a server that ignores or bends the schema.

Every reading that the reply allows is collected. If they disagree, the answer is unclear and is asked for again.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from storygen.backends.base import Question, Reply, Tokens
from storygen.backends.cleaning.markers import answer_of
from storygen.backends.cleaning.refusals import is_refusal
from storygen.backends.replies import MAX_CHARACTERS, excerpt

_UNCLEAR = object()
_MAX_DEPTH = 6
_VALUE_KEYS = ("score", "rating", "value", "answer", "choice")
_NAME_KEYS = ("name", "criterion", "aspect", "category", "dimension", "metric", "key")
_SCALE_KEYS = ("max", "out_of", "scale", "maximum")
_WORDS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
# A number, perhaps out of 5, that ends its phrase: not "3-4", "4/10" or "2 characters".
_NUMBER = re.compile(
    r"[\s*_\"'`\[]*(?:(?:score|rating)\W{1,5})?(-?\d{1,9}(?:\.\d{1,9})?|one|two|three|four|five)[*_]*(?: ?(?:/"
    r"|out of) ?5(?:\.0)?)?"
    r"[*_\"'`\]]*(?:\s*$|\s*[;}|(]|[,.](?!\d)|\s+[\u2014\u2013-]\s|\u2014)",
    re.I,
)
_SCORE_LIKE = re.compile(r"^\W*(?:\d|(?:one|two|three|four|five)\W*$)|\d ?(?:/|out of)|\d\W*$", re.I)
_HEDGE = re.compile(
    r"^\W*(?:\d(?![\d ]*[a-z])|(?:out of|of|/) ?\d)|\b(?:or|maybe|perhaps|possibly|arguably)(?: an?)? \d", re.I
)


def scores_schema(names: Sequence[str]) -> dict[str, Any]:
    """A flat object of required, bounded integers, which every schema engine can enforce."""
    score = {"type": "integer", "minimum": 1, "maximum": 5}
    properties = dict.fromkeys(names, score)
    return {"type": "object", "properties": properties, "required": list(names), "additionalProperties": False}


def scores_reply(content: str, names: Sequence[str], tokens: Tokens) -> Reply:
    text = answer_of(content[:MAX_CHARACTERS])
    if not text:
        return _unusable("marker" if text is None else "empty", content, tokens)
    readings = _readings(text, names)
    if not any(readings.values()):
        return _unusable("missing_score" if any(_objects(text)) else _no_json(text), content, tokens)
    if not all(readings.values()):
        return _unusable("missing_score", content, tokens)
    scores = {name: _agreed([_number(value) for value in readings[name]]) for name in names}
    if _UNCLEAR in scores.values():
        return _unusable("unclear_score", content, tokens)
    if not all(1 <= score <= 5 for score in scores.values()):
        return _unusable("out_of_range", content, tokens)
    return Reply(scores=scores, tokens=tokens, raw=_raw(content, scores))


def question_reply(content: str, question: Question, tokens: Tokens) -> Reply:
    text = answer_of(content[:MAX_CHARACTERS])
    if not text:
        return _unusable("marker" if text is None else "empty", content, tokens)
    fields = question.schema.get("properties", {})
    readings = _readings(text, list(fields))
    if not any(readings.values()) and not any(_objects(text)):
        return _unusable(_no_json(text), content, tokens)
    data = {name: _agreed([_bent(one, fields[name]) for one in given]) for name, given in readings.items() if given}
    if _UNCLEAR in data.values() or not question.valid(data):
        return _unusable("invalid_answer", content, tokens)
    return Reply(data=data, tokens=tokens, raw=_raw(content, data))


def _no_json(text: str) -> str:
    return "refused" if is_refusal(text) else "not_json"


def _unusable(error: str, content: str, tokens: Tokens) -> Reply:
    return Reply(
        error=error, detail=excerpt(answer_of(content[:MAX_CHARACTERS]) or content), tokens=tokens, raw=content or None
    )


def _raw(content: str, read: dict[str, Any]) -> str | None:
    try:
        return None if json.loads(content) == read else content
    except (ValueError, RecursionError):
        return content


class _Pairs(list[tuple[str, Any]]):
    """A JSON object that keeps its repeated keys."""


_DECODER = json.JSONDecoder(object_pairs_hook=_Pairs, strict=False)
_OBJECT_BEGINS = re.compile(r'\{\s*"')


def _objects(text: str) -> Iterator[_Pairs]:
    end = 0
    for _ in range(50):
        if not (begins := _OBJECT_BEGINS.search(text, end)):
            return
        try:
            found, end = _DECODER.raw_decode(text, begins.start())
            yield found
        except (ValueError, RecursionError):
            end = begins.end()


def _readings(text: str, names: Sequence[str]) -> dict[str, list[Any]]:
    """Every value that the text gives for each name: in JSON, or else after a label such as `Theme:`."""
    found: dict[str, list[Any]] = {_key(name): [] for name in names}
    if text.startswith('"{'):
        # Some servers encode the answer twice.
        text = text.replace('\\"', '"').replace("\\n", "\n")
    level: list[Any] = list(_objects(text))
    # A deeper level is read only for what is still missing, as it may hold a comment under the same name.
    for _ in range(_MAX_DEPTH):
        missing, deeper = {key for key, values in found.items() if not values}, []
        for node in level if missing else ():
            for key, value in _entries(node):
                if key in missing:
                    found[key].append(value)
                elif isinstance(value, list):
                    deeper.append(value)
        level = deeper
    if not all(found.values()):
        for key, values in found.items():
            values += [label[1].strip() for label in _label(key).finditer(text)]
    return {name: _without_comments(found[_key(name)]) for name in names}


def _entries(node: list[Any]) -> list[tuple[str, Any]]:
    if not isinstance(node, _Pairs):
        return [("", item) for item in node]
    entries = [(_key(key), value) for key, value in node]
    # {"name": "theme", "score": 4}
    return entries + [(_key(value), node) for key, value in entries if key in _NAME_KEYS and isinstance(value, str)]


def _without_comments(values: list[Any]) -> list[Any]:
    """Of several values, those that give no score are remarks."""
    numeric = [value for value in values if not isinstance(value, str) or _SCORE_LIKE.search(value)]
    return numeric or values


@lru_cache(maxsize=1024)
def _key(name: str) -> str:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return re.sub(r"_(?:score|rating|of_action)$", "", "_".join(words))


def _label(key: str) -> re.Pattern[str]:
    name = "[ _-]?".join(map(re.escape, key.split("_")))
    return re.compile(
        rf"(?:^|[,;{{|<.])[^\w\n]{{0,9}}(?:\d[.)][^\w\n]{{1,4}})?{name}(?:[ _]of[ _]action)?(?:[ _](?:score|rating))?"
        r"(?: \(1 ?[\u2013-] ?5\))?[*_\"'` ]{0,9}(?:[:=|>\u2014\u2013]|- )(?=[*\s]{0,9}([^\n<]{1,200}))",
        re.I | re.M,
    )


def _agreed(values: list[Any]) -> Any:
    return values[0] if all(value == values[0] for value in values[1:]) else _UNCLEAR


def _inner(value: Any) -> Any:
    """The value within a wrapper such as {"score": 4, "why": "Clear."} or [4]."""
    if isinstance(value, _Pairs):
        entries = [(_key(key), inner) for key, inner in value]
        inners = [inner for key, inner in entries if key in _VALUE_KEYS]
        other_scale = any(key in _SCALE_KEYS and inner not in (5, "5", "1-5") for key, inner in entries)
        return _agreed(inners) if inners and not other_scale else _UNCLEAR
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _number(value: Any) -> Any:
    value = _inner(value)
    if isinstance(value, str) and (match := _NUMBER.match(value)) and not _HEDGE.search(value[match.end() :]):
        number = _WORDS.get(match[1].lower(), match[1])
        return float(number) if "." in number else int(number)
    return value if type(value) in (int, float) else _UNCLEAR


def _bent(value: Any, schema: dict[str, Any], depth: int = 0) -> Any:
    """The value in the schema's type and spelling, where that is beyond doubt."""
    kind = schema.get("type")
    if kind in ("integer", "number"):
        number = _number(value)
        return int(number) if kind == "integer" and isinstance(number, float) and number.is_integer() else number
    if "enum" in schema:
        value = _inner(value)
        if not isinstance(value, str) or value in schema["enum"]:
            return value
        said = _key(re.split(r"[,;]\s*[\"']?\w+[\"']?\s*:|}", value)[0])
        matches = [choice for choice in schema["enum"] if _key(str(choice)) == said]
        return matches[0] if len(matches) == 1 else _UNCLEAR
    if not isinstance(value, list):
        return value
    if depth > _MAX_DEPTH:
        return _UNCLEAR
    if isinstance(value, _Pairs):
        fields = schema.get("properties", {})
        names = {_key(name): name for name in fields}
        named = [(names.get(_key(key), key), inner) for key, inner in value]
        bent: Any = {name: _bent(inner, fields.get(name, {}), depth + 1) for name, inner in named}
        return _UNCLEAR if len(bent) < len(value) or _UNCLEAR in bent.values() else bent
    bent = [_bent(item, schema.get("items", {}), depth + 1) for item in value]
    return _UNCLEAR if _UNCLEAR in bent else bent
