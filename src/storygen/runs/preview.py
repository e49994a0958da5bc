"""One tuple, with the prompts behind it."""

from dataclasses import dataclass, replace

from storygen.dataset.run_rows import plan_row
from storygen.generate.journal import BLOCK_SIZE
from storygen.generate.store import RunStore
from storygen.generate.summaries import block_plans, summary_of
from storygen.generate.tuple_state import Draft
from storygen.recipe.roles import ROLES


@dataclass(frozen=True)
class StoryPreview:
    config: dict[str, str]
    text: str | None
    scores: dict[str, float]
    fault: str | None
    # By step: `write`, then the judging steps.
    prompts: dict[str, str]


@dataclass(frozen=True)
class Preview:
    id: int
    verdict: str
    reason: str | None
    # By role.
    stories: dict[str, StoryPreview]


def preview_tuple(store: RunStore, tuple_id: int | None) -> Preview:
    tuple_id = _first_accepted(store) if tuple_id is None else tuple_id
    recipe, planner = store.recipe, store.planner
    plan = planner.plan(store.block(tuple_id // BLOCK_SIZE).history(tuple_id))
    configs = plan_row(recipe, plan)["configs"]
    stories = {}
    for role in ROLES:
        draft = plan.stories.get(role) or Draft(role, 0, recipe.sampler.config(tuple_id, role))
        prompts = {}
        for step in ("write", *recipe.judging_steps(role)):
            task = planner.task(plan, draft, step)
            shown = replace(task, story=task.story or "[the story]", anchor=task.anchor or "[the anchor]")
            prompts[step] = recipe.prompt(shown)
        stories[role] = StoryPreview(configs[role], draft.text, draft.scores, draft.fault, prompts)
    return Preview(tuple_id, plan.verdict, plan.reason, stories)


def _first_accepted(store: RunStore) -> int:
    for number in store.blocks():
        if summary_of(store, number).count("tuples", "accepted"):
            return next(plan.id for plan in block_plans(store, store.block(number)) if plan.verdict == "accepted")
    return 0
