"""Names out of stories, so that two are not alike for sharing a Maria or a Paris.

This file is copied into every saved model, so it may import only sentence-transformers. Its rules are part of the model
format: a stored model's vectors change if they do.
"""

import re
import shutil
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from sentence_transformers.base.modules import Transformer

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_STARTS_SENTENCE = re.compile(r"[.!?:\n]|[\"\u201c]$")
_INSIDE_NAME = re.compile(r" | (?:de|di|la|of|van|von) |['\u2019]")
_ABBREVIATION = re.compile(r".|Mrs?|Ms|Dr|St|Lt|Col|Sgt|Capt|Prof")
# Capitalised for opening a sentence, and never a name.
_COMMON_WORDS = """
    a an the this that these those there here he she it they we you i his her its their our my your him them me us
    one two three four five six seven eight nine ten twenty thirty first last next in on at by for from with without
    within into upon of to as after before during while when whenever where whereas once since until though although
    despite because if unless so but and or nor yet then thus however meanwhile later soon now still also even only
    just not no yes never again instead nevertheless nonetheless moreover furthermore therefore afterwards afterward
    together back over under through throughout among amid amidst between against along across around behind near
    outside inside about out up down off due like unlike what who whom whose which why how whether all both each every
    some any many most much more few several other another such none nobody nothing everyone everything someone
    something neither either years months weeks days things time people police young old new set left sent told caught
    torn driven born unable unaware unknown unbeknownst desperate is are was were can could do does did has have had let
"""
_COMMON = frozenset(_COMMON_WORDS.split())


def mask_names(story: str) -> str:
    """The story with an X for each name of a person, place or work, which is told by its capitals."""
    parts, done = [], 0
    for start, end in _names(story):
        parts += [story[done:start], "X"]
        done = end
    # A summary often gives the actor in brackets.
    return "".join([*parts, story[done:]]).replace(" (X)", "")


def _names(story: str) -> list[tuple[int, int]]:
    words = list(_WORD.finditer(story))
    # Text in capitals or in title case gives no sign of its names.
    if sum(word[0][0].isupper() for word in words) > 0.8 * len(words):
        return []
    gaps = [story[before.end() : word.start()] for before, word in pairwise(words)]
    capitalised = [word[0][0].isupper() and word[0].lower() not in _COMMON for word in words]
    counts = Counter(word[0] for word in words)
    certain = {
        words[number][0]
        for number, gap in enumerate(gaps, 1)
        if capitalised[number] and not _STARTS_SENTENCE.search(gap)
    }

    def joins_next(number: int) -> bool:
        if number >= len(gaps) or not capitalised[number + 1]:
            return False
        abbreviated = gaps[number] in (".", ". ") and _ABBREVIATION.fullmatch(words[number][0])
        return bool(abbreviated) or gaps[number] in (" ", "'", "\u2019")

    spans: list[tuple[int, int]] = []
    joined = False
    for number, word in enumerate(words):
        text = word[0]
        # Any word may open a sentence with a capital, so there a name must recur or have a second part.
        likely = not counts[text.lower()] and not text.endswith(("ing", "ly", "ed"))
        if not capitalised[number] or not (
            joined or text in certain or (likely and (counts[text] > 1 or joins_next(number)))
        ):
            joined = False
            continue
        continues = joined or (spans and _INSIDE_NAME.fullmatch(story, spans[-1][1], word.start()))
        spans.append((spans.pop()[0] if continues else word.start(), word.end()))
        joined = joins_next(number)
    return spans


class NameMaskingTransformer(Transformer):
    """A backbone that reads stories without their names. A prompt stays as it is."""

    def preprocess(self, inputs: Sequence[Any], *args: Any, **kwargs: Any) -> dict[str, Any]:
        masked = [mask_names(text) if isinstance(text, str) else text for text in inputs]
        return super().preprocess(masked, *args, **kwargs)

    def save(self, output_path: str, *args: Any, **kwargs: Any) -> None:
        super().save(output_path, *args, **kwargs)
        shutil.copyfile(__file__, Path(output_path, Path(__file__).name))
