"""Telling a usable answer from one that only looks finished."""

import json
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from storygen.backends.base import Reply, Tokens

MIN_WORDS = 10

# gpt-oss puts no-break spaces inside names and no-break hyphens inside words. NFKC would not give an ASCII hyphen.
_PLAIN = {0x202F: " ", 0x00A0: " ", 0x2009: " ", 0x2011: "-", 0x2010: "-", 0x200B: "", 0xFEFF: ""}
_ODD_CHARACTERS = re.compile("[" + "".join(map(chr, _PLAIN)) + "]")
_BROKEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
_MARKER = re.compile(r"<\|[\w:-]{1,30}\|>|</?(?:think|s|story|start_of_turn|end_of_turn)>|\[/?INST\]|assistantfinal")
_WRAPPED = re.compile(r"<story>(.*)</story>", re.S)
# A first-person story may well open with "I can't", so the refusal must be about the request.
_REFUSAL = re.compile(
    r"(?:(?:i['\u2019]m|i am) (?:\w+ )?(?:sorry|afraid)|sorry|i apologi[sz]e|unfortunately|as an ai[^,.]*)?"
    r"[,.]? ?(?:but )?i(?: can(?:no|['\u2019])t| won['\u2019]t| will not|(?:['\u2019]m| am) (?:not able|unable) to) "
    r"(?:(?:help|assist)(?: you)? with (?:that|this)|comply|fulfil+ (?:that|this|your)|continue with (?:that|this)"
    r"|(?:help |assist with )?(?:write|create|generate|produce|provide)\b"
    r"[^.]{0,40}\b(?:story|content|request|that|this))",
    re.I,
)


def without_reasoning(content: str) -> str:
    """What follows the last `</think>`. Qwen's thinking models never write the opening tag."""
    return content.rpartition("</think>")[2].strip()


def story_reply(content: str, tokens: Tokens) -> Reply:
    text = without_reasoning(content).replace("\r\n", "\n")
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[1]
    text = unicodedata.normalize("NFC", _ODD_CHARACTERS.sub(lambda odd: _PLAIN[ord(odd[0])], text)).strip()
    if not text:
        error = "empty"
    elif _MARKER.search(text) or _BROKEN.search(text):
        error = "marker"
    elif _REFUSAL.match(text):
        error = "refused"
    elif len(text) < 20 * MIN_WORDS and len(text.split()) < MIN_WORDS:
        error = "too_short"
    else:
        return Reply(text=text, tokens=tokens)
    return Reply(error=error, detail=excerpt(text), tokens=tokens)


def scores_reply(content: str, names: Sequence[str], tokens: Tokens) -> Reply:
    text = without_reasoning(content)
    given = json_object(text)
    if not text:
        error = "empty"
    elif _MARKER.search(text):
        error = "marker"
    elif given is None:
        error = "refused" if _REFUSAL.match(text) else "not_json"
    elif any(name not in given for name in names):
        error = "missing_score"
    elif not all(type(given[name]) in (int, float) and 1 <= given[name] <= 5 for name in names):
        error = "out_of_range"
    else:
        return Reply(scores={name: given[name] for name in names}, tokens=tokens)
    return Reply(error=error, detail=excerpt(text), tokens=tokens)


def json_object(text: str) -> dict[str, Any] | None:
    """The one JSON object in `text`. Servers that ignore schemas wrap it in prose or a code fence."""
    try:
        found = json.loads(text[text.index("{") : text.rindex("}") + 1])
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def excerpt(text: str, limit: int = 200) -> str | None:
    """A printable line from untrusted text."""
    return " ".join(_BROKEN.sub("?", text[: 4 * limit]).split())[:limit] or None
