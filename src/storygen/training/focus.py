"""What is fitted to the training stories once the gradient steps are over: each head's centre and its focus."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from storygen.embedding.vectors import Vectors, unit
from storygen.recipe.roles import ASPECTS


def fit_focus(vectors: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """A matrix for each head, from vectors shaped (stories, heads, dimension) and their options by aspect.

    A head that stands for no single aspect gets the identity. Stories without configs are left out.
    """
    known = labels[:, 0] >= 0
    return np.stack(
        [
            discriminant(vectors[known, head], labels[known, ASPECTS.index(name)])
            if name in ASPECTS and known.any()
            else np.eye(vectors.shape[-1])
            for head, name in enumerate(names)
        ]
    ).astype(np.float32)


def discriminant(vectors: np.ndarray, options: np.ndarray) -> np.ndarray:
    """Shrinks the directions in which stories of one option differ, then stretches those in which options do.

    This is (I + W)^(-1/2) (I + B)^(1/2), with W and B the covariances within and between options, each of vectors
    scaled to a mean variance of 1. The identities keep every direction, which plain discriminant analysis would not.
    """
    vectors = _standardised(vectors)
    shrink = _power(vectors - _centroids(vectors, options), -0.5)
    return shrink @ _power(_centroids(_standardised(vectors @ shrink), options), 0.5)


def with_fit(vectors: Vectors, centre: np.ndarray, focus: np.ndarray | None = None) -> Vectors:
    """The vectors that the heads would have given, had they been fitted so."""
    heads = vectors.heads - centre
    return replace(vectors, heads=unit(heads if focus is None else (heads.swapaxes(0, 1) @ focus).swapaxes(0, 1)))


def _standardised(vectors: np.ndarray) -> np.ndarray:
    centred = vectors.astype(float) - vectors.mean(axis=0, dtype=float)
    return centred / max(float(centred.std()), 1e-12)


def _centroids(vectors: np.ndarray, options: np.ndarray) -> np.ndarray:
    """For each story, the mean of those with its option."""
    distinct, which = np.unique(options, return_inverse=True)
    return np.stack([vectors[options == option].mean(axis=0) for option in distinct])[which]


def _power(rows: np.ndarray, exponent: float) -> np.ndarray:
    """The identity plus the rows' covariance, to that power."""
    values, directions = np.linalg.eigh(rows.T @ rows / len(rows))
    return (directions * (1 + values) ** exponent) @ directions.T
