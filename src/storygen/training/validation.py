"""Measuring a model while it trains: accuracy by subset of heads, and the cosine gap."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from accelerate import PartialState
from accelerate.utils import gather_object
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.evaluation import BaseEvaluator

from storygen.embedding.encoder import Encoder
from storygen.embedding.vectors import Vectors, a_is_closer, index_triples, subset_accuracies
from storygen.errors import StorygenError
from storygen.inputs.stories import Triple
from storygen.recipe.roles import ASPECTS, PAIR, PIVOTS, ROLES
from storygen.training.focus import with_fit
from storygen.training.settings import TrainingSettings
from storygen.training.tuples import Split, Tuples

# How many other tuples each held-out anchor is compared with.
_RIVALS = 10
_SHARED_BATCH = 16
# Enough for a learning curve. The saved model has a centre from many more.
_CENTRE_TUPLES = 32


class Validation(BaseEvaluator):
    def __init__(self, dev: Sequence[Triple] | None, split: Split, settings: TrainingSettings) -> None:
        super().__init__()
        triples = dev or held_out_triples(split.held_out)
        self.stories, self.rows = index_triples(triples)
        self.labels = np.array([triple.a_is_closer for triple in triples])
        # Triples made from one tuple are not independent, so an interval counts tuples.
        self.n = len(dev) if dev else len(split.held_out)
        self.chosen_on = f"{self.n:,} dev triples" if dev else f"{len(triples):,} triples of {self.n} held-out tuples"
        probed = (split.held_out or split.train).with_negatives()
        self._probe = probed.first(settings.evaluation.gap_tuples).stories(*ROLES)
        self._centred_on = split.train.first(_CENTRE_TUPLES).stories(*PAIR) if settings.centre else []
        self._by_best_subset = settings.evaluation.choose_by == "best_subset"

    def __call__(self, model: Any, *args: Any, **kwargs: Any) -> dict[str, float]:
        vectors = _encode_together(model, self.stories + self._centred_on + self._probe)
        probe = len(self.stories) + len(self._centred_on)
        if self._centred_on:
            vectors = with_fit(vectors, vectors.heads[len(self.stories) : probe].mean(axis=0))
        margins = vectors.margins(self.rows)
        subsets = subset_accuracies(margins, self.labels, vectors.names)
        all_heads = float(np.mean(a_is_closer(margins @ vectors.shares) == self.labels))
        return {
            "accuracy": max(subsets.values()) if self._by_best_subset else all_heads,
            "all_heads": all_heads,
            **{f"accuracy/{name}": value for name, value in subsets.items()},
            **(gaps(replace(vectors, heads=vectors.heads[probe:])) if self._probe else {}),
        }


def held_out_triples(tuples: Tuples) -> list[Triple]:
    """Each anchor with its own positive against other tuples' positives.

    The tuple's negatives are not used: they are near-copies of the anchor, unlike any candidate in the real task.
    """
    anchors, positives, labels = tuples.stories("anchor"), tuples.stories("positive"), tuples.labels_of("anchor")
    triples = [
        Triple(anchors[own], positives[own], positives[other], True)
        for own in range(len(tuples))
        for other in ((own + distance) % len(tuples) for distance in range(1, min(_RIVALS + 1, len(tuples))))
        if (labels[own] != labels[other]).any()
    ]
    if not triples:
        raise StorygenError(
            "There is nothing to choose a checkpoint by. Give --dev FILE, or raise training.data.held_out."
        )
    return triples


def gaps(vectors: Vectors) -> dict[str, float]:
    """For stories that come role by role: each head's cosine of anchor and positive, less that of its negative."""
    by_role = dict(zip(ROLES, np.arange(len(vectors.heads)).reshape(len(ROLES), -1), strict=True))
    cosine = {role: vectors.cosines(by_role["anchor"], rows).mean(axis=0) for role, rows in by_role.items()}
    metrics: dict[str, float] = {}
    for head, name in enumerate(vectors.names):
        positive = float(cosine["positive"][head])
        negative = float(
            np.mean([cosine[role][head] for role, aspect in PIVOTS.items() if name == aspect or name not in ASPECTS])
        )
        metrics |= {f"positive/{name}": positive, f"negative/{name}": negative, f"gap/{name}": positive - negative}
    return metrics


def _encode_together(model: SentenceTransformer, stories: list[str]) -> Vectors:
    """Each process encodes a share. The shares are made equal, because FSDP needs all to make the same passes."""
    state = PartialState()
    if state.num_processes == 1:
        return Encoder(model).vectors(stories, quiet=True)
    distinct = list(dict.fromkeys(stories))
    filled = distinct + [f"Filler {number}." for number in range(-len(distinct) % state.num_processes)]
    mine = filled[state.process_index :: state.num_processes]
    vectors = Encoder(model, batch_size=_SHARED_BATCH).vectors(mine, quiet=True)
    by_story = dict(gather_object(list(zip(mine, vectors.heads, strict=True))))
    return replace(vectors, heads=np.stack([by_story[story] for story in stories]))
