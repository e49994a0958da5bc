"""Stories as words, and as hashes of runs of words. Case, punctuation and spacing make no difference."""

import re
import unicodedata
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from storygen.recipe.roles import ROLES

Hashes = NDArray[np.uint64]

_OTHER_PUNCTUATION = re.compile(r"[^\x00-\x7f\w]")
_ASCII_PUNCTUATION = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Words:
    """Bytes, because they are split and hashed several times as fast as strings."""

    __slots__ = ("_hashes", "words")

    def __init__(self, text: str) -> None:
        if not text.isascii():
            text = _OTHER_PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", text))
        self.words = text.lower().encode().translate(_ASCII_PUNCTUATION).split() or [b""]
        self._hashes = np.fromiter(map(crc32, self.words), np.uint64, len(self.words))

    def __len__(self) -> int:
        return len(self.words)

    def runs(self, length: int) -> Hashes:
        """One hash for each run of `length` words, in order. A shorter story is one run."""
        length = min(length, len(self))
        count = len(self) - length + 1
        hashes = self._hashes[:count] * _MIXER
        for offset in range(1, length):
            hashes += self._hashes[offset : offset + count]
            hashes *= _MIXER
        return hashes


def tuple_words(row: dict[str, Any]) -> dict[str, Words]:
    return {role: Words(row[role]) for role in ROLES if row[role] is not None}


def jaccard(first: set[Any], second: set[Any]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)
