"""How well each head tells the options of each aspect apart: the nearest-centroid matrix of the paper's Table 3."""

from typing import Any

import numpy as np

from storygen.embedding.encoder import Encoder
from storygen.embedding.vectors import unit
from storygen.recipe.roles import ASPECTS
from storygen.training.tuples import Tuples

# The negatives are left out, as their wording repeats the anchor's.
_ROLES = ("anchor", "positive")


def recovery_matrix(encoder: Encoder, fitted_on: Tuples, scored_on: Tuples) -> dict[str, Any] | None:
    """Accuracy by head and aspect, with chance beside it. None if either set has no labelled tuples."""
    sides = []
    for tuples in (scored_on, fitted_on):
        labels = tuples.labels_of(*_ROLES)
        known = labels[:, 0] >= 0
        if not known.any():
            return None
        vectors = encoder.vectors(tuples.stories(*_ROLES), quiet=True)
        sides.append((vectors.heads[known], labels[known]))
    (scored, scored_labels), (fitted, fitted_labels) = sides
    heads = {
        name: {
            aspect: nearest_centroid(
                fitted[:, head], fitted_labels[:, column], scored[:, head], scored_labels[:, column]
            )
            for column, aspect in enumerate(ASPECTS)
        }
        for head, name in enumerate(vectors.names)
    }
    chance = {aspect: 1 / len({*fitted_labels[:, i], *scored_labels[:, i]}) for i, aspect in enumerate(ASPECTS)}
    return {"n": len(scored), "heads": heads, "random": chance}


def nearest_centroid(fitted: np.ndarray, fitted_labels: np.ndarray, scored: np.ndarray, labels: np.ndarray) -> float:
    options = np.unique(fitted_labels)
    centroids = unit(np.stack([fitted[fitted_labels == option].mean(axis=0) for option in options]))
    return float(np.mean(options[(scored @ centroids.T).argmax(axis=1)] == labels))
