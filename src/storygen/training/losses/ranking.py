"""The loss on labelled triples."""

from torch import Tensor, nn


def ranking(vectors: Tensor, labels: Tensor, shares: Tensor, temperature: float) -> Tensor:
    """The mean of log(1 + exp(-margin / temperature)), where the margin is what `evaluate` decides by.

    `vectors` is shaped (stories, heads, dimension), and `shares` weights the heads. A story's row of `labels` begins
    with its triple's number, and then 0 for the anchor, 1 for the closer story or 2 for the other.
    """
    by_triple = labels[:, 0].argsort()
    anchor, closer, farther = (vectors[by_triple][labels[by_triple, 1] == part] for part in range(3))
    margins = (anchor * (closer - farther)).sum(dim=-1) @ shares
    return nn.functional.softplus(-margins / temperature).mean()
