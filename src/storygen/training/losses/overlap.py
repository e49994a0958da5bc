"""Penalties on what two heads have in common. Each takes their vectors as two (stories, dimension) matrices."""

from collections.abc import Callable

from torch import Tensor


def cka(x: Tensor, y: Tensor) -> Tensor:
    """Linear centred kernel alignment, tr(KL) / sqrt(tr(KK) tr(LL)), of the centred Gram matrices (section 4.2).

    With far fewer stories than dimensions, even independent vectors score nearly 1.
    """
    first, second = _centred_gram(x), _centred_gram(y)
    return (first * second).sum() / (first.norm() * second.norm()).clamp_min(1e-12)


def xcov(x: Tensor, y: Tensor) -> Tensor:
    """Half the sum of the squared cross-covariances, computed as tr(KL) / 2N^2 to avoid a dimension^2 matrix."""
    return (_centred_gram(x) * _centred_gram(y)).sum() / (2 * len(x) ** 2)


def orthogonality(x: Tensor, y: Tensor) -> Tensor:
    """The mean squared cosine between a story's two unit vectors."""
    return (x * y).sum(dim=1).square().mean()


def _centred_gram(vectors: Tensor) -> Tensor:
    centred = vectors - vectors.mean(dim=0)
    return centred @ centred.T


PENALTIES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {"cka": cka, "xcov": xcov, "orthogonality": orthogonality}
