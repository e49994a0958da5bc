"""The contrastive loss of one head."""

import torch
from torch import Tensor


def info_nce(similarities: Tensor, positive: Tensor, candidate: Tensor, temperature: float, inside: bool) -> Tensor:
    """Multi-positive InfoNCE, averaged over the queries that have a positive.

    With p_ij the softmax of similarities / temperature over query i's candidates, and P its positives:

        inside:   -log sum_{j in P} p_ij        (section 4.1; one easy positive satisfies it)
        outside:  -mean_{j in P} log p_ij       (every positive must be close)

    All three tensors are shaped (stories, stories); the two masks are boolean, and a positive is also a candidate.
    """
    queries = positive.any(dim=1)
    positive = positive[queries]
    log_p = (similarities[queries] / temperature).masked_fill(~candidate[queries], -torch.inf).log_softmax(dim=1)
    if inside:
        losses = -log_p.masked_fill(~positive, -torch.inf).logsumexp(dim=1)
    else:
        losses = -log_p.masked_fill(~positive, 0).sum(dim=1) / positive.sum(dim=1)
    return losses.sum() / max(1, len(losses))
