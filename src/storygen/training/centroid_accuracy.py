"""How well each head tells the options of each aspect apart: the nearest-centroid matrix of the paper's Table 3."""

from typing import Any

import numpy as np

from storygen.embedding.vectors import Vectors, unit
from storygen.recipe.roles import ASPECTS


def recovery_matrix(
    fitted_on: Vectors, fitted_labels: np.ndarray, scored_on: Vectors, scored_labels: np.ndarray
) -> dict[str, Any] | None:
    """Accuracy by head and aspect, with chance beside it. None if either set has no labelled stories."""
    fitted, scored = fitted_on.heads[fitted_labels[:, 0] >= 0], scored_on.heads[scored_labels[:, 0] >= 0]
    fitted_labels, scored_labels = (labels[labels[:, 0] >= 0] for labels in (fitted_labels, scored_labels))
    if not len(fitted) or not len(scored):
        return None
    heads = {
        name: {
            aspect: nearest_centroid(
                fitted[:, head], fitted_labels[:, column], scored[:, head], scored_labels[:, column]
            )
            for column, aspect in enumerate(ASPECTS)
        }
        for head, name in enumerate(fitted_on.names)
    }
    chance = {aspect: 1 / len({*fitted_labels[:, i], *scored_labels[:, i]}) for i, aspect in enumerate(ASPECTS)}
    return {"n": len(scored), "heads": heads, "random": chance}


def nearest_centroid(fitted: np.ndarray, fitted_labels: np.ndarray, scored: np.ndarray, labels: np.ndarray) -> float:
    options = np.unique(fitted_labels)
    centroids = unit(np.stack([fitted[fitted_labels == option].mean(axis=0) for option in options]))
    return float(np.mean(options[(scored @ centroids.T).argmax(axis=1)] == labels))
