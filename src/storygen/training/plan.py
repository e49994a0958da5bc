"""What every step of a job trains on: tuples, lessons and labelled triples, mixed evenly."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from storygen.inputs.stories import Triple
from storygen.training.lessons import Lesson, Lessons
from storygen.training.order import (
    read_annotations,
    shuffled_epochs,
    target_weights,
    weighted_windows,
    with_lessons,
    with_triples,
)
from storygen.training.settings import TrainingSettings
from storygen.training.tuples import Tuples

logger = logging.getLogger("storygen")


class Plan(NamedTuple):
    # Each step's positions. They count through `tuples` and on through `lessons`; p below 0 is the triple ~p.
    order: np.ndarray
    tuples: Tuples
    lessons: Sequence[Lesson]
    triples: Sequence[Triple]

    def lesson_at(self, position: int) -> Lesson | None:
        return self.lessons[position - len(self.tuples)] if position >= len(self.tuples) else None


def plan_steps(settings: TrainingSettings, tuples: Tuples, lessons: Lessons, triples: Sequence[Triple]) -> Plan:
    """All kinds at once, because what is learnt second undoes part of what was learnt first."""
    batch = min(settings.batch_tuples, len(tuples))
    if batch < settings.batch_tuples:
        logger.warning(f"There are only {batch} tuples to train on, so every batch holds all of them.")
    of_tuples, stream = len(tuples) // batch, lessons.epochs(settings.batch_plots, settings.seed)
    planned = next(stream)
    if settings.steps:
        wanted = min(settings.steps - 1, round(settings.steps * len(planned) / (len(planned) + of_tuples)))
        steps = settings.steps - wanted
    else:
        wanted, steps = math.ceil(settings.epochs * len(planned)), max(1, round(settings.epochs * of_tuples))
    while len(planned) < wanted:
        planned += next(stream)
    order = with_lessons(_tuple_order(settings, tuples, batch, steps), len(tuples), wanted)
    if triples:
        order = with_triples(order, len(triples), settings.triple_epochs, settings.seed)
    return Plan(order, tuples, planned[:wanted], triples)


def _tuple_order(settings: TrainingSettings, tuples: Tuples, batch: int, steps: int) -> np.ndarray:
    sampling = settings.sampling
    if steps * batch > 10 * len(tuples):
        logger.warning(
            f"{steps:,} steps go over these tuples {steps * batch / len(tuples):.0f} times, which may overfit. "
            "For little data, --pipeline local or --set training.epochs=2 suits better."
        )
    if sampling.annotations is None:
        if sampling.model_fields_set - {"annotations"}:
            logger.info("There are no --annotations to sample by, so every tuple is drawn equally often.")
        return shuffled_epochs(len(tuples), batch, steps, settings.seed)
    annotated = read_annotations(Path(sampling.annotations).expanduser())
    weights = target_weights(tuples.labels_of("anchor"), tuples.options, annotated, sampling.smoothing)
    return weighted_windows(weights, sampling.window, batch, steps, settings.seed)
