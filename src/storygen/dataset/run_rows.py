"""A run's tuples as rows of the dataset."""

from collections.abc import Iterator
from typing import Any

from storygen.dataset.schema import score_names
from storygen.errors import StorygenError
from storygen.generate.gates import words
from storygen.generate.store import RunStore
from storygen.generate.summaries import block_plans
from storygen.generate.tuple_state import Plan
from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import PAIR, PIVOTS, ROLES


def plan_row(recipe: Recipe, plan: Plan) -> dict[str, Any]:
    """The dataset's columns. A story that is not written, and a score that is not given, are None."""
    row: dict[str, Any] = {
        "id": plan.id,
        **dict.fromkeys(ROLES),
        "configs": {},
        "scores": {},
        "attempts": {},
        "words": {},
    }
    for role in ROLES:
        story = plan.stories.get(role)
        row[role] = text = story.text if story else None
        row["configs"][role] = (story.config if story else recipe.sampler.config(plan.id, role))._asdict()
        row["scores"][role] = {name: story.scores.get(name) if story else None for name in score_names(role)}
        row["attempts"][role] = plan.attempts(role)
        row["words"][role] = None if text is None else words(text)
    return row


def run_rows(store: RunStore) -> Iterator[dict[str, Any]]:
    """Every tuple that is begun, in order, with its `verdict` and the `reason` for a rejection."""
    for plan in _plans(store):
        yield plan_row(store.recipe, plan) | {"verdict": plan.verdict, "reason": plan.reason}


def passed_pairs(store: RunStore) -> Iterator[dict[str, Any]]:
    """Every tuple whose anchor and positive have passed. Only an accepted one keeps its negatives."""
    found = False
    for plan in _plans(store):
        if all(plan.stories[role].passed for role in PAIR):
            found = True
            yield plan_row(store.recipe, plan) | dict.fromkeys(() if plan.verdict == "accepted" else PIVOTS)
    if not found:
        raise StorygenError(
            f"{store.directory}: no anchor of this run has passed the judge with its positive yet. "
            f"`storygen status --dir {store.directory}` names the next command."
        )


def _plans(store: RunStore) -> Iterator[Plan]:
    for number in store.blocks():
        yield from block_plans(store, store.block(number))
