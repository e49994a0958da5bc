"""Noticing where name masking, which goes by capitals, hides more than names."""

import logging
import re
from collections.abc import Sequence

from storygen.embedding.name_masking import mask_names

logger = logging.getLogger("storygen")

_WORD = re.compile(r"[^\W\d_]+")
# Names make up about an eighth of an English plot summary's words. A line or two may well hold three.
_USUAL_SHARE, _USUAL_WORDS = 0.4, 3
# German gives every noun a capital, so there even a small hidden share is the story's substance.
_GERMAN_WORDS = """
    der die das den dem des ein eine einen einem einer eines und sich nicht ist wird mit zu zum zur im auf aus nach für
    sie ihr ihre ihren ihrem ihrer ihn ihm sein seine seinen seinem seiner dass aber auch
"""
_GERMAN, _GERMAN_SHARE = frozenset(_GERMAN_WORDS.split()), 0.12


def hides_too_much(story: str, masked: str) -> bool:
    if story == masked:
        return False
    words = _WORD.findall(story.lower())
    hidden = len(words) - sum(word != "X" for word in _WORD.findall(masked))
    german = sum(word in _GERMAN for word in words)
    return hidden > max(_USUAL_WORDS, _USUAL_SHARE * len(words)) or german > max(1, _GERMAN_SHARE * len(words))


def warn_of_hidden_text(count: int, total: int, example: str, remedy: str) -> None:
    masked = " ".join(mask_names(example).split())
    logger.warning(
        f"Name masking hides an unusual share of {count:,} of {total:,} distinct stories, so different ones may come "
        f'out alike. One reads "{masked[:80]}". It goes by capitals, which suits only prose like English. '
        f"Turn it off with {remedy}."
    )


def check_masking(stories: Sequence[str], remedy: str) -> None:
    """For stories that are masked without an Encoder's report, as in training."""
    distinct = dict.fromkeys(stories)
    if hidden := [story for story in distinct if hides_too_much(story, mask_names(story))]:
        warn_of_hidden_text(len(hidden), len(distinct), hidden[0], remedy)
