"""Signs that a text is no sound story: loops, garbling and a missing end."""

import re
import string
from collections import Counter

_PUNCTUATION = string.punctuation.encode()
_RUN = re.compile(r"([^\s=*_\u2014\u2500-])\1{19}|[!-~]{120}")
# UTF-8 that was read as Windows-1252, a tokenizer's own symbols, escapes that were never decoded, and markup.
_MISREAD = re.compile("\u00e2\u20ac|\u00c3[\u00a0-\u00bf]|\u2581|\u0120[a-z]+\u0120|\u010a\u010a")
_UNDECODED = re.compile(
    r"\\n\\n|\\u20[0-9a-f]{2}|<0x[0-9A-F]{2}>|</(?:p|div|html|body|story|tool_call)>|<story>|\A\{\s*\""
)
_LETTER = re.compile(r"[^\W\d_]")
_CLOSED = re.compile(r"[.!?\u2026\u3002\uff01\uff1f\u061f\u0964]\W{0,4}(?:\[[^\[\]]*\] ?)*$")
_SENTENCE_ENDS = re.compile(r"[.!?][\"\u201d]?\s+[\"\u201c]?[A-Z]|\u3002")
_DANGLING = re.compile(r"[a-z,] (?:the|an?|and|but|or|of|with|because|whose|than|their|its|into|from)$|[a-z],$")


def is_garbled(text: str) -> bool:
    encoded = text.encode()
    if len(encoded.translate(None, _PUNCTUATION)) < 0.65 * len(encoded) or " " * 60 in text or "\n" * 12 in text:
        return True
    if max(map(len, text.split())) >= 20 and _RUN.search(text):
        return True
    if not text.isascii() and _MISREAD.search(text):
        return True
    if ("\\" in text or "<" in text or text[0] == "{") and _UNDECODED.search(text):
        return True
    return len(_LETTER.findall(text, len(text) - 100)) < min(len(text), 100) / 8


def loops(text: str) -> bool:
    """Whether a passage repeats back to back, or most of the text repeats. A refrain does neither."""
    words = text.lower().split()
    if len(text) > 20 * len(words):
        words = list(text)
    triples = list(zip(words, words[1:], words[2:], strict=False))
    if len(triples) - len(set(triples)) < 7:
        return False
    last: dict[tuple[str, str, str], int] = {}
    gaps: Counter[int] = Counter()
    for place, triple in enumerate(triples):
        if triple in last:
            gaps[place - last[triple]] += 1
        last[triple] = place
    if any(_repeats_every(words, period) for period, _ in gaps.most_common(4)):
        return True
    # A loop may count as it goes.
    words = ["#" if word.strip(".,:").isdigit() else word for word in words]
    passages = [tuple(words[start : start + 8]) for start in range(len(words) - 7)]
    return len(set(passages)) < 0.3 * len(passages)


def _repeats_every(words: list[str], period: int) -> bool:
    """A long passage need only come twice; a word must come a dozen times."""
    needed = period - 2 if period >= 35 else max(11, (2 if period >= 12 else 3) * period)
    run = 0
    for word, later in zip(words, words[period:], strict=False):
        run = run + 1 if word == later else 0
        if run >= needed:
            return True
    return False


def is_cut_off(text: str, min_words: int, at_limit: bool) -> bool:
    """A sound text may lack its last full stop, so that alone proves nothing."""
    short = len(text.split()) < min_words
    if _CLOSED.search(text, max(0, len(text) - 60)):
        return at_limit and short
    if at_limit or _DANGLING.search(text, max(0, len(text) - 12)):
        return True
    last_line = text.rpartition("\n")[2]
    # A letter ends with a signature.
    signed = last_line != text and len(last_line.split()) < 5 and last_line.split()[-1][0].isupper()
    if signed or not last_line.split()[-1].rstrip(",;:-").replace("'", "").lstrip('"\u201c').isalpha():
        return False
    in_speech = last_line.count('"') % 2 == 1 or last_line.count("\u201c") > last_line.count("\u201d")
    return (short or in_speech) and bool(_SENTENCE_ENDS.search(text))
