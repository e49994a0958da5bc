"""Choosing among tuples: by score, by duplicates and overlap, and into a training and a validation part."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from storygen.audit.duplicates import Duplicates, copied_roles
from storygen.audit.evaluation_overlap import EvaluationOverlap
from storygen.audit.scores import scores_of
from storygen.audit.words import tuple_words
from storygen.dataset.spool import Row, Spool
from storygen.errors import StorygenError, suggest
from storygen.recipe.roles import PIVOT_SCORES, STORY_SCORES
from storygen.recipe.sampler import digest

SCORE_NAMES = STORY_SCORES + PIVOT_SCORES


class Cut(NamedTuple):
    # Places in the spool, by `train` and `validation`.
    splits: dict[str, list[int]]
    # Tuples by the reason for leaving them out.
    dropped: dict[str, int]
    # Kept although a threshold was given, because they have no scores.
    unscored: int
    # Of the rows that are kept.
    ids: list[int]


def score_floors(min_score: float | Mapping[str, float] | None) -> dict[str, float]:
    if min_score is None:
        return {}
    floors = dict(min_score) if isinstance(min_score, Mapping) else dict.fromkeys(SCORE_NAMES, min_score)
    for name, floor in floors.items():
        if name not in SCORE_NAMES:
            raise StorygenError(f"--min-score: '{name}' is no score. {suggest(name, SCORE_NAMES)}")
        if not 1 <= floor <= 5:
            raise StorygenError(f"--min-score: {floor:g} is no score. Give a number from 1 to 5.")
    return floors


def cut(
    rows: Iterable[Row],
    spool: Spool,
    *,
    floors: Mapping[str, float],
    dedupe: bool,
    drop_rejected: bool,
    exclude: Sequence[str | Path],
    validation: float,
    seed: int,
) -> Cut:
    overlap = EvaluationOverlap(exclude) if exclude else None
    duplicates = Duplicates()
    dropped: Counter[str] = Counter()
    draws, ids, unscored = [], [], set()
    for row in rows:
        if drop_rejected and row["review"] and row["review"]["rejected"]:
            dropped["rejected_by_people"] += 1
            continue
        scores = scores_of(row)
        if any(score < floors.get(name, 1) for _, name, score in scores):
            dropped["low_score"] += 1
            continue
        stories = tuple_words(row) if overlap or dedupe or validation else {}
        if overlap and overlap.matches(stories):
            dropped["evaluation_overlap"] += 1
            continue
        if dedupe and copied_roles(stories):
            dropped["copied_story"] += 1
            continue
        if dedupe or validation:
            duplicates.add(stories)
        place = spool.append(row)
        ids.append(row["id"])
        draws.append(digest(seed, row["anchor"]))
        if floors and not scores:
            unscored.add(place)
    found = duplicates.find()
    kept = [place for place in range(len(spool)) if not (dedupe and place in found)]
    if dedupe:
        dropped.update("exact_duplicate" if duplicate.exact else "near_duplicate" for duplicate in found.values())
    # A duplicate goes wherever its original goes, or validation would hold what was trained on.
    for place, duplicate in found.items():
        draws[place] = draws[duplicate.of]
    splits = _split(kept, draws, validation) if validation and kept else {"train": kept}
    return Cut(splits, dict(dropped), len(unscored.intersection(kept)), [ids[place] for place in kept])


def _split(places: list[int], draws: list[str], share: float) -> dict[str, list[int]]:
    """A draw depends on the tuple alone, so topping a run up moves only the few tuples near the border."""
    border = sorted(draws[place] for place in places)[max(1, round(share * len(places))) - 1]
    splits = {
        "train": [place for place in places if draws[place] > border],
        "validation": [place for place in places if draws[place] <= border],
    }
    if not splits["train"]:
        raise StorygenError(
            f"--validation {share:g} leaves none of the {len(places):,} tuples for training, as duplicates stay "
            "together. Lower it, or give more tuples."
        )
    return splits
