"""Weighing the signs that words are an assistant's, and not a narrator's.

A narrator may well say "here is the story" or "I must decline". So few phrases count alone: each has a weight, and
their sum decides.
"""

import re

ENOUGH = 3
PIECE = r"(?:story|tale|version|narrative|draft|piece|edit|revision|rewrite|retelling|text|outline|response|attempt)"


def pattern(*branches: str) -> re.Pattern[str]:
    """For text that `plain` has prepared."""
    return re.compile("|".join(branches))


def plain(text: str) -> str:
    return text.lower().replace("\u2019", "'")


def weigh(text: str, cues: list[tuple[int, re.Pattern[str]]]) -> int:
    return sum(weight for weight, cue in cues if cue.search(text))
