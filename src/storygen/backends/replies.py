"""Telling a usable story from a reply that only looks finished."""

import re
import unicodedata
from typing import NamedTuple

from storygen.backends.base import Reply, Tokens
from storygen.backends.cleaning.damage import is_cut_off, is_garbled, loops
from storygen.backends.cleaning.language import strays
from storygen.backends.cleaning.markers import answer_of
from storygen.backends.cleaning.refusals import is_refusal
from storygen.backends.cleaning.remarks import is_mixed_in
from storygen.backends.cleaning.wrappings import unwrap

MIN_WORDS = 10
# Far beyond any story. Longer text is refused unread.
MAX_CHARACTERS = 100_000
# A writer's whole answer when it is asked to outline a text that is no story.
NO_STORY = "NO STORY"

# gpt-oss puts no-break spaces inside names and no-break hyphens inside words. NFKC would not give an ASCII hyphen.
_PLAIN = {0x202F: " ", 0x00A0: " ", 0x2009: " ", 0x2011: "-", 0x2010: "-", 0x200B: "", 0xFEFF: ""}
_ODD_CHARACTERS = re.compile("[" + "".join(map(chr, _PLAIN)) + "]")
_BROKEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffd]")
_NO_STORY = re.compile(r"\W*NO[ _]STORY\b")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


class Asked(NamedTuple):
    """What is known of the request, which tells a fault from a story that only resembles one."""

    prompt: str = ""
    # The story that a negative edits.
    anchor: str = ""
    min_words: int = 0
    # Whether the reply used every token that it was allowed.
    at_limit: bool = False
    # Whether the run names a language other than English.
    foreign: bool = False


def story_reply(content: str, tokens: Tokens, asked: Asked = Asked()) -> Reply:  # noqa: B008
    if len(content) > MAX_CHARACTERS:
        return Reply(error="garbled", detail=excerpt(content), tokens=tokens, raw=content[:MAX_CHARACTERS])
    answer = answer_of(content)
    text, error = (content, "marker") if answer is None else _story(answer, asked)
    if error:
        return Reply(error=error, detail=excerpt(text), tokens=tokens, raw=content or None)
    return Reply(text=text, tokens=tokens, raw=None if text == content.strip() else content)


def _story(answer: str, asked: Asked) -> tuple[str, str | None]:
    answer = answer.replace("\r\n", "\n")
    if not answer.isascii():
        answer = unicodedata.normalize("NFC", _ODD_CHARACTERS.sub(lambda odd: _PLAIN[ord(odd[0])], answer)).strip()
    if _NO_STORY.match(answer):
        return NO_STORY, None
    # A negative repeats its anchor, which may be a user's text with any oddity.
    if is_refusal(answer) and not asked.anchor.startswith(answer[:60]):
        return answer, "refused"
    text = unwrap(answer, asked.anchor)
    if not text:
        return answer, "empty"
    if any(broken not in asked.anchor for broken in _BROKEN.findall(text)):
        return text, "marker"
    if text[:60] != answer[:60] and is_refusal(text):
        return text, "refused"
    return text, _fault(text, asked)


def _fault(text: str, asked: Asked) -> str | None:
    for fault, found in (("garbled", is_garbled), ("repetition", loops), ("chatter", is_mixed_in)):
        if found(text) and not (asked.anchor and found(asked.anchor)):
            return fault
    if len(asked.prompt) > 100 and asked.prompt[:100] in text and asked.prompt[:100] not in asked.anchor:
        return "chatter"
    if asked.prompt and not asked.foreign and strays(text, asked.prompt):
        return "wrong_language"
    if not asked.anchor.endswith(text[-30:]) and is_cut_off(text, asked.min_words, asked.at_limit):
        return "truncated"
    if len(text) < 20 * MIN_WORDS and len(text.split()) + len(_UNSPACED.findall(text)) / 3 < MIN_WORDS:
        return "too_short"
    return None


def excerpt(text: str, limit: int = 200) -> str | None:
    """A printable line from untrusted text."""
    return " ".join(_BROKEN.sub("?", text[: 4 * limit]).split())[:limit] or None
