"""Dealing a corpus into groups of near neighbours, in time that grows little faster than the corpus."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from math import log
from zlib import crc32

import numpy as np

from storygen.embedding.vectors import unit

# Only within a part of at most so many stories is each compared with each.
_PART = 2500
_SWEEPS = 12
_WORD = re.compile(r"[^\W\d_]{2,}")
_WORD_DIMENSION = 4096


def neighbour_groups(vectors: np.ndarray, size: int, rounds: int, draw: np.random.Generator) -> list[list[int]]:
    """Groups of `size` rows. Each round deals every row out once, and a group that comes up again is left out."""
    size = min(size, len(vectors))
    groups: dict[tuple[int, ...], None] = {}
    centre = vectors.mean(axis=0, dtype=np.float32)
    for _ in range(rounds):
        for rows in _parts(vectors, np.arange(len(vectors)), size, draw):
            centred = unit(vectors[rows] - centre)
            for group in _deal(centred @ centred.T, size, draw):
                groups[tuple(sorted(rows[group].tolist()))] = None
    return [list(group) for group in groups]


def word_vectors(stories: Sequence[str]) -> np.ndarray:
    """Hashed TF-IDF. A word that the corpus never has in lower case is taken for a name, and left out."""
    spread: Counter[str] = Counter()
    lower: set[str] = set()
    for story in stories:
        words = set(_WORD.findall(story))
        lower.update(word for word in words if word == word.lower())
        spread.update({word.lower() for word in words})
    # A word of one story likens it to no other.
    features = {
        word: (crc32(word.encode()), log(len(stories) / count))
        for word, count in spread.items()
        if count > 1 and (word in lower or not lower)
    }
    vectors = np.zeros((len(stories), _WORD_DIMENSION), np.float16)
    for row, story in enumerate(stories):
        vector = np.zeros(_WORD_DIMENSION)
        for word, count in Counter(_WORD.findall(story.lower())).items():
            hashed, rarity = features.get(word, (0, 0))
            vector[hashed % _WORD_DIMENSION] += (-1) ** (hashed >> 31) * rarity * (1 + log(count))
        vectors[row] = unit(vector)
    return vectors


def _parts(vectors: np.ndarray, rows: np.ndarray, size: int, draw: np.random.Generator) -> Iterator[np.ndarray]:
    """Halves again and again, along a direction in which the stories differ much."""
    if len(rows) <= _PART:
        yield rows
        return
    sample = vectors[draw.choice(rows, min(len(rows), 500), replace=False)].astype(np.float32)
    sample -= sample.mean(axis=0)
    direction = sample[0]
    for _ in range(3):
        direction = unit(sample.T @ (sample @ direction))
    along = np.concatenate([vectors[rows[start : start + _PART]] @ direction for start in range(0, len(rows), _PART)])
    for half in np.split(rows[np.argsort(along, kind="stable")], [len(rows) // 2 // size * size]):
        yield from _parts(vectors, half, size, draw)


def _deal(cosines: np.ndarray, size: int, draw: np.random.Generator) -> Iterator[np.ndarray]:
    np.fill_diagonal(cosines, 0)
    group_of = np.full(len(cosines), -1)
    count = 0
    for first in draw.permutation(len(cosines)):
        if group_of[first] < 0:
            group_of[first] = count
            free = np.flatnonzero(group_of < 0)
            group_of[free[np.argsort(-cosines[first, free], kind="stable")[: size - 1]]] = count
            count += 1
    for _ in range(_SWEEPS):
        _swap(cosines, group_of, count)
    for group in range(count):
        # The last group may be short, and then borrows the stories that are nearest to it.
        pull = cosines[group_of == group].sum(axis=0)
        yield np.argsort(-np.where(group_of == group, np.inf, pull), kind="stable")[:size]


def _swap(cosines: np.ndarray, group_of: np.ndarray, count: int) -> None:
    """The last groups got what was left over. Let stories trade places where that makes their two groups more alike."""
    rows = np.arange(len(cosines))
    pull = np.stack([cosines[group_of == group].sum(axis=0) for group in range(count)], axis=1)
    moving = (pull - pull[rows, group_of][:, None])[:, group_of] - cosines
    gains = moving + moving.T
    partners = gains.argmax(axis=1)
    changed: set[int] = set()
    for row in np.argsort(-gains[rows, partners], kind="stable"):
        pair = [row, partners[row]]
        if gains[row, partners[row]] > 0 and changed.isdisjoint(group_of[pair]):
            changed.update(group_of[pair])
            group_of[pair] = group_of[pair[::-1]]
