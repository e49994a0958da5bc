"""Counting and comparing words, also in scripts that put no spaces between them."""

import re
from collections import Counter
from math import ceil

# Each script's characters, and about how many of them say as much as an English word.
_CHINESE_JAPANESE, _SOUTH_EAST_ASIAN = "\u3040-\u30ff\u3400-\u9fff", "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = {re.compile(f"[{_CHINESE_JAPANESE}]"): 2, re.compile(f"[{_SOUTH_EAST_ASIAN}]"): 5}


def count_words(text: str, any_script: bool = True) -> int:
    count = len(text.split())
    if any_script and not text.isascii():
        count = max(count, ceil(sum(len(script.findall(text)) / size for script, size in _UNSPACED.items())))
    return count


def tokens(text: str, any_script: bool = True) -> list[str]:
    """The words in lower case. In a script without spaces, each character stands for one."""
    if any_script and not text.isascii():
        for script in _UNSPACED:
            text = script.sub(r" \g<0> ", text)
    return re.findall(r"\w+", text.lower())


def copied_share(own: list[str], other: list[str]) -> float:
    """The share of a story's word triples that are also the other's."""
    triples, others = (set(zip(words, words[1:], words[2:], strict=False)) for words in (own, other))
    return len(triples & others) / len(triples) if triples else 0.0


def new_words(own: list[str], other: list[str]) -> int:
    return (Counter(own) - Counter(other)).total()
