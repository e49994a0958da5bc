"""What is fitted to the training stories once the gradient steps are over: each head's centre and its focus."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from storygen.embedding.vectors import Vectors, unit
from storygen.recipe.roles import ASPECTS, PAIR, ROLES


def fit_focus(vectors: np.ndarray, labels: np.ndarray, whole: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """A matrix for each head, from tuples' vectors, shaped (roles, tuples, heads, dimension), and their options.

    `whole` marks the tuples that have negatives. These near-copies come in only here, after the backbone is trained,
    so they cannot harm a head that stands for no single aspect: that gets the identity.
    """
    matrices = np.stack([np.eye(vectors.shape[-1], dtype=np.float32)] * len(names))
    for head, name in enumerate(names):
        if name in ASPECTS:
            own, options = vectors[:, :, head], labels[..., ASPECTS.index(name)]
            negative = ROLES.index(f"negative_{name}")
            known = np.zeros(options.shape, bool)
            known[: len(PAIR)], known[negative] = True, whole
            if (known := known & (options >= 0)).any():
                matrices[head] = discriminant(own[known], options[known])
            if whole.any():
                matrices[head] = matrices[head] @ by_edits(own[:, whole] @ matrices[head], negative)
    return matrices


def by_edits(vectors: np.ndarray, negative: int) -> np.ndarray:
    """Like `discriminant`, but it needs no options. `vectors` is shaped (roles, tuples, dimension).

    It shrinks the directions in which an anchor differs from the stories that keep the aspect, then stretches those in
    which it differs from the negative that changes it.
    """

    def differences(stories: np.ndarray) -> np.ndarray:
        pairs = stories[: len(PAIR)]
        return (stories[0] - stories) / max(float(np.sqrt(2) * (pairs - pairs.mean(axis=(0, 1))).std()), 1e-12)

    shrink = _power(np.concatenate(np.delete(differences(vectors), [0, negative], axis=0)), -0.5)
    return shrink @ _power(differences(vectors @ shrink)[negative], 0.5)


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
