"""The whole loss of a step."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import all_gather
from torch import Tensor, nn

from storygen.training.lessons import Lesson
from storygen.training.losses.info_nce import info_nce
from storygen.training.losses.listwise import plackett_luce
from storygen.training.losses.overlap import PENALTIES
from storygen.training.losses.pairs import is_anchor, pair_masks
from storygen.training.losses.ranking import ranking
from storygen.training.plan import Plan
from storygen.training.settings import WHOLE_HEAD, TrainingSettings


class AspectLoss(nn.Module):
    """The heads' weighted InfoNCE losses, and the ramped penalty on the non-anchors, averaged over pairs of heads.

    A step of labelled triples has the ranking loss instead, and a lesson has its own two. With `centre`, the
    batch's mean is taken off first.

    Returns the terms by name; the trainer logs each and adds them up. With several processes the stories of all are
    gathered, so the loss and the averaged gradients are those of one process on the whole batch.
    """

    def __init__(
        self, model: SentenceTransformer, settings: TrainingSettings, bf16: bool = False, plan: Plan | None = None
    ) -> None:
        super().__init__()
        self.model, self.settings, self.bf16, self.plan = model, settings, bf16, plan
        # Steps already taken; the trainer keeps it current.
        self.step = 0

    def forward(self, passes: Iterable[dict[str, Any]], labels: Tensor) -> dict[str, Tensor]:
        # One autocast around all passes, so that the weights are cast to bf16 only once.
        with torch.autocast(labels.device.type, torch.bfloat16, enabled=self.bf16):
            vectors = torch.cat([self.model(features)["head_embeddings"] for features in passes])
        with torch.autocast(labels.device.type, enabled=False):
            return self.terms(*_gather(vectors.float(), labels))

    def terms(self, vectors: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """`vectors` is shaped (stories, heads, dimension); `labels` is as `StepCollator` makes it."""
        loss, regulariser = self.settings.loss, self.settings.regulariser
        lesson = self.plan.lesson_at(int(labels[0, 0])) if self.plan else None
        if lesson:
            vectors = vectors[labels[:, 1].argsort()[: len(lesson.stories)]]
        if self.settings.centre:
            vectors = nn.functional.normalize(vectors - vectors.mean(dim=0), dim=-1)
        if lesson:
            return self._lesson_terms(vectors, lesson)
        if labels[0, 0] < 0:
            shares = vectors.new_tensor(self.settings.prior_shares)
            return {"loss_ranking": ranking(vectors, labels, shares, loss.temperature)}
        heads = {head: vectors[:, number] for number, head in enumerate(self.settings.heads) if head != WHOLE_HEAD}
        terms = {}
        for head, own in heads.items():
            value = info_nce(own @ own.T, *pair_masks(labels, head, loss), loss.temperature, loss.positives == "inside")
            terms[f"loss_{head}"] = loss.head_weights.get(head, 1.0) * value
        pairs = list(combinations((own[~is_anchor(labels)] for own in heads.values()), 2))
        if regulariser.kind != "none" and pairs:
            penalty = torch.stack([PENALTIES[regulariser.kind](*pair) for pair in pairs]).mean()
            terms[f"loss_{regulariser.kind}"] = regulariser.weight_at(self.step) * penalty
        return terms

    def _lesson_terms(self, vectors: Tensor, lesson: Lesson) -> dict[str, Tensor]:
        """On the `whole` head, so that the others stay with their aspects; without one, on all heads together."""
        heads, temperature = self.settings.heads, self.settings.loss.temperature
        shares = [float(head == WHOLE_HEAD) for head in heads] if WHOLE_HEAD in heads else self.settings.prior_shares
        similarities = torch.einsum("ihd,jhd->ijh", vectors, vectors) @ vectors.new_tensor(shares)
        plots = torch.tensor(lesson.plots, device=vectors.device)
        others = ~torch.eye(len(plots), dtype=torch.bool, device=vectors.device)
        return {
            "loss_retellings": info_nce(similarities, (plots[:, None] == plots) & others, others, temperature, False),
            "loss_listwise": plackett_luce(similarities, lesson.rankings, temperature),
        }


def _gather(vectors: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    if not torch.distributed.is_initialized():
        return vectors, labels
    # Each process differentiates the same loss through its own stories only. The shares must add up, but DDP and
    # FSDP average them, so the gradient is scaled by the number of processes; the value stays as it is.
    constant = vectors.detach()
    scaled = constant + (vectors - constant) * torch.distributed.get_world_size()
    return all_gather(scaled), all_gather(labels)
