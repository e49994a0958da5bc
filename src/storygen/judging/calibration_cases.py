"""The questions that a judge is tested with: stories as they were written, and falsified."""

import heapq
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from storygen.errors import StorygenError
from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import ASPECTS, PIVOTS, ROLES, Config
from storygen.recipe.sampler import digest
from storygen.recipe.sentences import scrambled
from storygen.recipe.task import Task
from storygen.recipe.vocabulary import Option

log = logging.getLogger("storygen")

Row = dict[str, Any]


class Comparison(NamedTuple):
    """A score that should be higher for one kind of case than for another."""

    score: str
    good: str
    bad: str
    against: str


COMPARISONS = {
    **{aspect: Comparison(aspect, "anchor", f"wrong_{aspect}", f"a wrong {aspect}") for aspect in ASPECTS},
    "coherence": Comparison("coherence", "anchor", "scrambled", "shuffled sentences"),
    "pivot_strength": Comparison("pivot_strength", "negative", "unchanged", "the anchor, unchanged"),
    # Any judge can tell that nothing was changed. These ask whether it sees what was.
    "pivot_aspect": Comparison("pivot_strength", "negative", "other_edit", "an edit of another aspect"),
    "preservation": Comparison("preservation", "negative", "other_edit", "an edit of another aspect"),
}


@dataclass(frozen=True)
class Case:
    kind: str
    task: Task


def choose_rows(rows: Iterable[Row], recipe: Recipe, limit: int) -> list[Row]:
    """At most `limit` tuples that can be tested, the same ones in whatever order they come."""
    left_out: Counter[str] = Counter()

    def usable() -> Iterator[Row]:
        for row in rows:
            if fault := _fault(row, recipe):
                left_out[fault] += 1
            else:
                yield row

    chosen = heapq.nsmallest(limit, usable(), key=lambda row: digest(recipe.pipeline.seed, row["anchor"]))
    faults = "; ".join(f"{count:,} {fault}" for fault, count in left_out.most_common(3))
    if not chosen:
        raise StorygenError(
            f"No tuple can be tested: {faults}. Give tuples with their configs, and the --pipeline whose "
            "vocabularies they were written to."
        )
    if left_out:
        log.warning("Leaving out %s tuples: %s.", f"{left_out.total():,}", faults)
    return chosen


def _fault(row: Row, recipe: Recipe) -> str | None:
    configs = row["configs"]
    if configs is None or not all(configs.get(role) and all(configs[role].values()) for role in ROLES):
        return "without configs"
    for role in ("anchor", *PIVOTS):
        for aspect in ASPECTS:
            if configs[role][aspect] not in recipe.vocabulary[aspect]:
                return f"with the unknown {aspect} '{configs[role][aspect]}'"
            if (configs[role][aspect] != configs["anchor"][aspect]) != (PIVOTS.get(role) == aspect):
                return "with a negative that does not change exactly its own aspect"
    return None


def with_styles_of(rows: list[Row], recipe: Recipe) -> Recipe:
    """Styles are not judged, so one that the vocabulary lacks needs no more than its name."""
    vocabulary = {field: dict(options) for field, options in recipe.vocabulary.items()}
    for row in rows:
        for config in row["configs"].values():
            for field, option in config.items():
                if option not in vocabulary[field]:
                    like: Option = next(iter(vocabulary[field].values()))
                    words = option.replace("_", " ")
                    named = {"name": words, "description": words, "claim": None, "cue": None}
                    vocabulary[field][option] = like.model_copy(update=named)
    return replace(recipe, vocabulary=vocabulary)


def cases_of(row: Row, number: int, recipe: Recipe) -> list[Case]:
    """Eight requests. The tuples take turns at which of their negatives is tested."""
    configs = {role: Config(**config) for role, config in row["configs"].items()}
    anchor = Task("story", "anchor", configs["anchor"], story=row["anchor"], tuple_id=number)
    cases = [Case("anchor", anchor)]
    for role, aspect in PIVOTS.items():
        wrong = anchor.config._replace(**{aspect: getattr(configs[role], aspect)})
        cases.append(Case(f"wrong_{aspect}", replace(anchor, config=wrong)))
    cases.append(Case("scrambled", replace(anchor, story=scrambled(row["anchor"], f"calibration {row['anchor']}"))))

    roles = list(PIVOTS)
    role, other = roles[number % 3], roles[(number + 1 + number // 3 % 2) % 3]
    step = recipe.judging_steps(role)[-1]
    for kind, shown in (("negative", role), ("unchanged", "anchor"), ("other_edit", other)):
        cases.append(
            Case(kind, Task(step, role, configs[role], 0, row[shown], row["anchor"], anchor.config, {}, number))
        )
    return cases
