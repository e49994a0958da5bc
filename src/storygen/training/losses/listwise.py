"""The loss on a judge's rankings."""

from collections.abc import Sequence

import torch
from torch import Tensor

from storygen.training.losses.info_nce import info_nce


def plackett_luce(
    similarities: Tensor, rankings: Sequence[tuple[int, list[int], list[int]]], temperature: float
) -> Tensor:
    """The mean, over every ranked place, of -log p(the story put there | those of the group not yet placed).

    p is the softmax of the similarities to the query, over the temperature. `similarities` is shaped
    (stories, stories), and a ranking is a query, its nearest in order, and its group.
    """
    choices = [
        (query, chosen, sorted({*group} - {query, *nearest[:place]}))
        for query, nearest, group in rankings
        for place, chosen in enumerate(nearest)
    ]
    positive, candidate = torch.zeros(2, len(choices), len(similarities), dtype=torch.bool)
    for row, (_, chosen, left) in enumerate(choices):
        positive[row, chosen], candidate[row, left] = True, True
    rows = similarities[[query for query, _, _ in choices]]
    return info_nce(rows, positive.to(rows.device), candidate.to(rows.device), temperature, inside=False)
