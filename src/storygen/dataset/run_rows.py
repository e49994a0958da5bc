"""A run's tuples as rows of the dataset."""

from collections.abc import Iterator
from typing import Any

from storygen.dataset.schema import SHARD_FORMAT, score_names
from storygen.generate.store import RunStore
from storygen.generate.summaries import block_plans
from storygen.generate.tuple_state import Plan
from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import PAIR, ROLES
from storygen.recipe.wording import count_words


def plan_row(recipe: Recipe, plan: Plan, roles: tuple[str, ...] = ROLES) -> dict[str, Any]:
    """The dataset's columns. A story that is not written or not among `roles`, and a score not given, are None."""
    row: dict[str, Any] = {
        "id": plan.id,
        **dict.fromkeys(ROLES),
        "configs": {},
        "scores": {},
        "attempts": {},
        "words": {},
    }
    for role in ROLES:
        story = plan.stories.get(role) if role in roles else None
        row[role] = text = story.text if story else None
        row["configs"][role] = (story.config if story else recipe.sampler.config(plan.id, role)).by_field()
        row["scores"][role] = {name: story.scores.get(name) if story else None for name in score_names(role)}
        row["attempts"][role] = plan.attempts(role) if role in roles else 0
        row["words"][role] = None if text is None else count_words(text, recipe.any_script)
    return row | ({"outline": plan.outline, "source": plan.given.source} if plan.given else {})


def run_rows(store: RunStore) -> Iterator[dict[str, Any]]:
    """Every tuple that is begun, in order, with its `verdict` and the `reason` for a rejection."""
    for plan in _plans(store):
        roles = PAIR if plan.verdict == "accepted" and not plan.is_whole else ROLES
        yield plan_row(store.recipe, plan, roles) | {"verdict": plan.verdict, "reason": plan.reason}


def failed_drafts(store: RunStore) -> Iterator[dict[str, Any]]:
    """Every draft that failed, whether or not it was written again. Its `text` is None if no reply was usable."""
    for plan in _plans(store):
        for draft in (draft for draft in plan.drafts if draft.fault and draft.fault != "excluded"):
            where = {"id": plan.id, "role": draft.role, "draft": draft.number}
            why = {"fault": draft.fault, "reason": store.planner.gates.explain(draft), "scores": draft.scores}
            yield where | {"text": draft.text} | why


def passed_rows(store: RunStore, number: int, pairs: bool) -> Iterator[dict[str, Any]]:
    """A block's whole tuples; with `pairs`, also the others whose anchor and positive passed, without negatives."""
    for plan in block_plans(store, store.block(number)):
        if plan.is_whole or (pairs and plan.has_pair):
            yield plan_row(store.recipe, plan, ROLES if plan.is_whole else PAIR)


def run_metadata(store: RunStore) -> dict[str, Any]:
    """What shards and the manifest say of their run."""
    pipeline, copy = store.recipe.pipeline, store.stories
    judge = pipeline.judge
    compares = copy is not None and judge.backend == "embedded"
    return {
        "format": SHARD_FORMAT if copy else 1,
        "pipeline": pipeline.name,
        "seed": pipeline.seed,
        "models": {"writer": pipeline.writer.model, "judge": judge.embedded.topic_model if compares else judge.model},
        "fingerprint": store.fingerprint,
        **({"language": pipeline.language} if pipeline.language else {}),
        **({"stories": {"names": copy.names, "count": copy.count, "skipped": copy.skipped}} if copy else {}),
    }


def _plans(store: RunStore) -> Iterator[Plan]:
    for number in store.blocks():
        yield from block_plans(store, store.block(number))
