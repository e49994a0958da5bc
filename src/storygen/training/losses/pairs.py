"""What the stories of a batch are to one another, in the eyes of one head."""

import torch
from torch import Tensor

from storygen.recipe.roles import ASPECTS, ROLES
from storygen.training.settings import GLOBAL_HEAD, LossSettings


def is_anchor(labels: Tensor) -> Tensor:
    return labels[:, 1] == ROLES.index("anchor")


def pair_masks(labels: Tensor, head: str, settings: LossSettings) -> tuple[Tensor, Tensor]:
    """Each query's positives and its candidates, as rows of two boolean (stories, stories) matrices.

    `labels` has a row for each story: tuple, role, theme, course, outcome. Stories of any tuple that share the
    head's option are positives; for the global head they must share all three. Near-copies are the anchor and the
    negatives of one tuple:

        positive        the labels decide, as for any other pair (the paper)
        masked          they never meet
        hard_negative   they meet only where the head's option differs
    """
    tuples, roles, options = labels[:, 0], labels[:, 1], labels[:, 2:]
    if head != GLOBAL_HEAD:
        options = options[:, [ASPECTS.index(head)]]
    alike = (options[:, None] == options[None]).all(dim=-1)

    candidate = ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    if settings.near_copies != "positive":
        copied = roles != ROLES.index("positive")
        near_copies = (tuples[:, None] == tuples[None]) & copied[:, None] & copied[None]
        candidate &= ~(near_copies if settings.near_copies == "masked" else near_copies & alike)
    if settings.queries == "anchors":
        candidate &= is_anchor(labels)[:, None]
    return alike & candidate, candidate
