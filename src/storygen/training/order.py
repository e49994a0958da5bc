"""Which tuples each step trains on. The whole order follows from the seed, so a resumed run repeats it exactly."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from storygen.errors import StorygenError
from storygen.inputs.tables.any_file import read_records
from storygen.recipe.roles import ASPECTS, NO_OPTION
from storygen.recipe.vocabulary import option_id


def shuffled_epochs(tuples: int, batch: int, steps: int, seed: int) -> np.ndarray:
    """Shaped (steps, batch). An epoch's remainder is left out, so that no batch holds a tuple twice."""
    random, per_epoch = np.random.default_rng(seed), tuples // batch
    epochs = [random.permutation(tuples)[: per_epoch * batch] for _ in range(-(-steps // per_epoch))]
    return np.concatenate(epochs).reshape(-1, batch)[:steps]


def weighted_windows(weights: np.ndarray, window: int, batch: int, steps: int, seed: int) -> np.ndarray:
    """Shaped (steps, batch), each drawn by weight from a window that moves a batch at a time round the tuples."""
    random = np.random.default_rng(seed)
    ring, offsets = random.permutation(len(weights)), np.arange(min(window, len(weights)))
    order = []
    for step in range(steps):
        inside = ring[(step * batch + offsets) % len(ring)]
        order.append(random.choice(inside, batch, replace=False, p=weights[inside] / weights[inside].sum()))
    return np.array(order)


def with_triples(order: np.ndarray, triples: int, epochs: float, seed: int) -> np.ndarray:
    """`order` with steps of labelled triples spread evenly through it, and one at its end. Triple t stands as ~t."""
    batch, random = order.shape[1], np.random.default_rng([seed, triples])
    steps = math.ceil(epochs * triples / batch)
    drawn = np.concatenate([random.permutation(triples) for _ in range(math.ceil(steps * batch / triples))])
    places = np.arange(1, steps + 1) * len(order) // steps
    return np.insert(order, places, ~drawn[: steps * batch].reshape(steps, batch), axis=0)


def with_lessons(order: np.ndarray, first: int, lessons: int) -> np.ndarray:
    """`order` spread evenly through so many lessons. Lesson n fills a step with the position `first` + n."""
    steps = np.repeat(first + np.arange(lessons)[:, None], order.shape[1], axis=1)
    return np.insert(steps, np.arange(len(order)) * lessons // len(order), order, axis=0)


def read_annotations(path: Path) -> dict[str, Counter[str]]:
    """How often each aspect has each option, in a file from `storygen annotate`."""
    counts: dict[str, Counter[str]] = {aspect: Counter() for aspect in ASPECTS}
    for record in read_records(path, ASPECTS):
        for aspect in ASPECTS:
            option = record.get(aspect)
            if not isinstance(option, str) or not option_id(option):
                raise StorygenError(
                    f"{record.where}: has no option for '{aspect}'. Give an id or '{NO_OPTION}', "
                    "or make the file with `storygen annotate`."
                )
            counts[aspect][option_id(option)] += 1
    if not counts[ASPECTS[0]]:
        raise StorygenError(f"{path}: has no rows. Make it with `storygen annotate`.")
    return counts


def target_weights(
    anchors: np.ndarray, options: Sequence[str], annotated: dict[str, Counter[str]], smoothing: float
) -> np.ndarray:
    """For each row of anchor labels, the product over aspects of (1 - smoothing) P(option) + smoothing / options.

    Source: Mitka and Helcl (2026), section 3.3. The options counted are those that occur, and `none`.
    """
    weights = np.ones(len(anchors))
    for labels, aspect in zip(anchors.T, ASPECTS, strict=True):
        chosen = [options[label] if label >= 0 else NO_OPTION for label in labels]
        seen = annotated[aspect]
        if (set(chosen) - {NO_OPTION}).isdisjoint(seen) and set(seen) != {NO_OPTION}:
            raise StorygenError(
                f"--annotations: none of its {aspect} options occurs in the tuples' configs. "
                "Annotate with the pipeline that generated them."
            )
        shares = np.array([seen[option] for option in chosen]) / seen.total()
        weights *= (1 - smoothing) * shares + smoothing / len({*chosen, *seen, NO_OPTION})
    return weights
