"""The best matches among kept vectors. Blocks pass through one by one, so memory does not grow with the corpus."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from storygen.embedding.kept_vectors import KeptVectors
from storygen.progress import tracked

# So much of the corpus is held while the rest is read past it.
_HELD_BYTES = 2**27
# At 1, unrelated stories would win, by chance differences between their heads.
_UNLIKE_WEIGHT = 0.5
# A gap between two cosines may be rounding below the first, and is clear from the second on.
_ROUNDING, _CLEAR_GAP = 1e-4, 0.05


@dataclass(frozen=True)
class Measure:
    # Each head's part in the similarity.
    shares: np.ndarray
    unlike: int | None = None

    def scores(self, cosines: np.ndarray) -> np.ndarray:
        """From cosines with the heads first. Stories no less alike by `unlike` than by the rest never match."""
        similarity = np.tensordot(self.shares.astype(cosines.dtype), cosines, 1)
        if self.unlike is None:
            return similarity
        gap = similarity - cosines[self.unlike]
        # Without this, mere copies would lead, as they are so alike in all the rest.
        doubt = np.maximum(0, 1 - gap / _CLEAR_GAP)
        return np.where(gap > _ROUNDING, similarity - _UNLIKE_WEIGHT * (cosines[self.unlike] + doubt), -np.inf)


class Match(NamedTuple):
    left: int
    right: int
    cosines: np.ndarray


class _Best:
    """The `top` matches so far. Of equal ones, those of earlier stories."""

    def __init__(self, top: int, heads: int) -> None:
        self._top, self._floor = top, np.finfo(np.float32).min
        self._parts = [(np.zeros(0), np.zeros((0, 2), int), np.zeros((0, heads)))]
        self._count = 0

    def add(self, scores: np.ndarray, cosines: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
        """`scores` has a row for each of the stories `left`, and a column for each of `right`."""
        if scores.max() >= self._floor:
            rows, columns = np.nonzero(scores >= self._floor)
            pairs = np.stack([left[rows], right[columns]], axis=1)
            self._parts.append((scores[rows, columns], np.sort(pairs), cosines[:, rows, columns].T))
            self._count += len(rows)
            if self._count > 2 * self._top:
                self._trim()

    def matches(self) -> list[Match]:
        self._trim()
        _, pairs, cosines = self._parts[0]
        return [Match(left, right, own) for (left, right), own in zip(pairs.tolist(), cosines, strict=True)]

    def _trim(self) -> None:
        scores, pairs, cosines = (np.concatenate(part) for part in zip(*self._parts, strict=True))
        best = np.lexsort((pairs[:, 1], pairs[:, 0], -scores))[: self._top]
        self._parts, self._count = [(scores[best], pairs[best], cosines[best])], len(best)
        if len(best) == self._top:
            self._floor = scores[best[-1]]


def nearest_stories(kept: KeptVectors, queries: np.ndarray, measure: Measure, top: int) -> list[list[Match]]:
    """For each query's vectors, its best distinct stories as `right`."""
    found, no_story = [_Best(top, len(measure.shares)) for _ in queries], np.array([-1])
    for block in kept.blocks:
        cosines = _cosines(queries, kept.read(block))
        scores = measure.scores(cosines)
        for query, best in enumerate(found):
            best.add(scores[query : query + 1], cosines[:, query : query + 1], no_story, block.stories)
    return [best.matches() for best in found]


def nearest_pairs(kept: KeptVectors, measure: Measure, top: int) -> list[Match]:
    """Every pair of distinct stories is compared once. A story that stands in several rows is a pair by itself."""
    best, repeated = _Best(top, len(measure.shares)), np.bincount(kept.of_row) > 1
    tiles = len(kept.blocks) * (len(kept.blocks) + 1) // 2
    for left, right, cosines in tracked(_tiles(kept), "Comparing", tiles):
        scores = measure.scores(cosines)
        if left is right:
            twice = np.tri(len(left), dtype=bool)
            np.fill_diagonal(twice, ~repeated[left])
            scores[twice] = -np.inf
        best.add(scores, cosines, left, right)
    return best.matches()


def _tiles(kept: KeptVectors) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    start = 0
    while start < len(kept.blocks):
        held: list[tuple[np.ndarray, np.ndarray]] = []
        for block in kept.blocks[start:]:
            heads = kept.read(block)
            # Once full it stays full, so the held blocks are consecutive.
            if sum(vectors.nbytes for _, vectors in held) < _HELD_BYTES:
                held.append((block.stories, heads.copy()))
            for stories, vectors in held:
                yield stories, block.stories, _cosines(vectors, heads)
        start += len(held)


def _cosines(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Shaped (heads, left, right)."""
    return left.transpose(1, 0, 2) @ right.transpose(1, 2, 0)
