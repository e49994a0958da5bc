"""Cutting a story at the ends of its sentences."""

import random
import re
from collections.abc import Callable

_TITLES = "".join(
    rf"(?<!\b{title}\.)" for title in ("Mr", "Mrs", "Ms", "Dr", "St", "Prof", "Sgt", "Lt", "Capt", "[A-Z]")
)
# A lower-case word after a quotation, as in `"Why?" she asked.`, goes on with the sentence.
_GAP = re.compile(rf"""(?:(?<=[.!?]){_TITLES}|(?<=[.!?]["'\u201d\u2019]))\s+(?![a-z\s])|\s*\n\s*""")


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _GAP.split(text.strip()) if sentence]


def names_in(text: str) -> set[str]:
    """The words that have a capital inside a sentence. This suits English, and not German."""
    return {name for sentence in sentences(text) for name in re.findall(r"(?<=\s)[A-Z][a-z]{2,}", sentence)}


def beginning(text: str, share: float) -> str:
    """The whole sentences that come nearest to the first `share` of the text: at least one, and never all."""
    text = text.strip()
    cuts = [gap.start() for gap in _GAP.finditer(text)] or [gap.start() for gap in re.finditer(r"\s+", text)]
    return text[: min(cuts, key=lambda cut: abs(cut - share * len(text)), default=0)]


def ending(text: str, share: float) -> str:
    """The whole sentences that come nearest to the last `share` of the text."""
    text = text.strip()
    cuts = [0, *(gap.end() for gap in _GAP.finditer(text))]
    return text[min(cuts, key=lambda cut: abs(cut - (1 - share) * len(text))) :]


def parts(text: str) -> list[str]:
    """Sentences, or in a text with fewer than three, four runs of words."""
    if len(found := sentences(text)) >= 3:
        return found
    words = text.split()
    step = max(1, -(-len(words) // 4))
    return [" ".join(words[start : start + step]) for start in range(0, len(words), step)]


def scrambled(text: str, seed: str) -> str:
    """The parts of the text in another order."""
    pieces = parts(text)
    shuffled, chance = pieces[:], random.Random(seed)
    while shuffled == pieces and len(set(pieces)) > 1:
        chance.shuffle(shuffled)
    return " ".join(shuffled)


def pieces_within(text: str, limit: int, length: Callable[[str], int]) -> list[str]:
    """The whole text, halved as often as it takes for no piece to have a `length` over `limit`."""
    if len(text) < 2 or length(text) <= limit:
        return [text]
    text = text.strip()
    cut = len(beginning(text, 0.5)) or len(text) // 2
    return [piece for half in (text[:cut], text[cut:]) for piece in pieces_within(half.strip(), limit, length)]
