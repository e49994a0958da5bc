"""Stories' vectors head by head, and the similarities that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from storygen.inputs.stories import Triple


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@dataclass(frozen=True)
class Vectors:
    # Shaped (stories, heads, dimension). A model without heads counts as one head without a name.
    heads: np.ndarray
    names: tuple[str, ...]
    weights: tuple[float, ...]
    # How many distinct stories were cut to fit the model.
    too_long: int = 0

    @property
    def shares(self) -> np.ndarray:
        return np.array(self.weights) / sum(self.weights)

    def joined(self) -> np.ndarray:
        """One row for each story, such that a dot product is the weighted mean of the heads' dot products."""
        return (self.heads * np.sqrt(self.shares).astype(np.float32)[:, None]).reshape(len(self.heads), -1)

    def cosines(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Between the stories in rows `left` and `right`, pair by pair, shaped (pairs, heads)."""
        heads = unit(self.heads)
        return np.array([np.einsum("hd,hd->h", heads[i], heads[j], dtype=float) for i, j in np.broadcast(left, right)])

    def margins(self, rows: np.ndarray) -> np.ndarray:
        """For rows of (anchor, a, b), by how much each head puts a closer than b."""
        return self.cosines(rows[:, 0], rows[:, 1]) - self.cosines(rows[:, 0], rows[:, 2])


def index_triples(triples: Sequence[Triple]) -> tuple[list[str], np.ndarray]:
    """The distinct stories, and each triple as three positions among them."""
    position: dict[str, int] = {}
    rows = [[position.setdefault(story, len(position)) for story in (t.anchor, t.a, t.b)] for t in triples]
    return list(position), np.array(rows)


def a_is_closer(margins: np.ndarray) -> np.ndarray:
    """A tie goes to the second candidate, as in the task's own baseline."""
    return margins > 0


def subset_accuracies(margins: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> dict[str, float]:
    """Accuracy with equal weights on every subset of the heads, by names such as `course+outcome`. All come last."""
    subsets = [list(heads) for size in range(len(names)) for heads in combinations(range(len(names)), size + 1)]
    return {
        "+".join(names[head] for head in heads): float(np.mean(a_is_closer(margins[:, heads].sum(axis=1)) == labels))
        for heads in subsets
    }
