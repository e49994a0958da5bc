"""A run's tuples as rows of the dataset."""

from collections.abc import Iterator
from typing import Any

from storygen.dataset.schema import SHARD_FORMAT, score_names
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
    for number in store.blocks():
        for plan in block_plans(store, store.block(number)):
            yield plan_row(store.recipe, plan) | {"verdict": plan.verdict, "reason": plan.reason}


def passed_rows(store: RunStore, number: int, pairs: bool) -> Iterator[dict[str, Any]]:
    """A block's accepted tuples; with `pairs`, also the others whose anchor and positive passed, without negatives."""
    for plan in block_plans(store, store.block(number)):
        if plan.verdict == "accepted":
            yield plan_row(store.recipe, plan)
        elif pairs and all(plan.stories[role].passed for role in PAIR):
            yield plan_row(store.recipe, plan) | dict.fromkeys(PIVOTS)


def run_metadata(store: RunStore) -> dict[str, Any]:
    """What shards and the manifest say of their run."""
    pipeline = store.recipe.pipeline
    return {
        "format": SHARD_FORMAT,
        "pipeline": pipeline.name,
        "seed": pipeline.seed,
        "models": {"writer": pipeline.writer.model, "judge": pipeline.judge.model},
        "fingerprint": store.fingerprint,
    }
