"""One tuple, with its failed drafts and the prompts behind it."""

from dataclasses import dataclass, field, replace

from storygen.errors import StorygenError
from storygen.generate.given_story import GivenStory
from storygen.generate.journal import BLOCK_SIZE
from storygen.generate.planner import Planner
from storygen.generate.store import RunStore
from storygen.generate.summaries import block_plans, summary_of
from storygen.generate.tuple_state import Draft, Plan
from storygen.recipe.roles import PAIR, ROLES


@dataclass(frozen=True)
class FailedDraft:
    # None if no reply was usable.
    text: str | None
    fault: str
    reason: str


@dataclass(frozen=True)
class StoryPreview:
    config: dict[str, str | None]
    text: str | None
    scores: dict[str, float]
    fault: str | None
    # By step: `write`, then the judging steps.
    prompts: dict[str, str]
    # In the order of writing. With a `fault`, the last is this story itself.
    failed_drafts: list[FailedDraft] = field(default_factory=list)


@dataclass(frozen=True)
class Preview:
    id: int
    verdict: str
    reason: str | None
    # By role.
    stories: dict[str, StoryPreview]
    # Only a given anchor has these. Its source is an id, a title and a url.
    outline: str | None = None
    source: dict[str, str | None] | None = None


def preview_tuple(store: RunStore, tuple_id: int | None) -> Preview:
    tuple_id = _first_accepted(store) if tuple_id is None else tuple_id
    planner = store.planner
    if store.stories and not store.stories.count:
        planner = Planner(store.recipe, lambda _: GivenStory("[your story]"))
    elif store.stories and tuple_id >= store.stories.count:
        raise StorygenError(
            f"--id {tuple_id}: there are {store.stories.count:,} stories, counted from 0. Give a lower id."
        )
    plan = planner.plan(store.block(tuple_id // BLOCK_SIZE).history(tuple_id))
    roles = [role for role in ROLES if role in PAIR or role in plan.stories or not store.recipe.pipeline.pairs]
    stories = {role: _story(store, plan, role) for role in roles}
    source = plan.given.source if plan.given else None
    return Preview(tuple_id, plan.verdict, plan.reason, stories, plan.outline, source)


def _story(store: RunStore, plan: Plan, role: str) -> StoryPreview:
    recipe, planner = store.recipe, store.planner
    draft = plan.stories.get(role) or Draft(role, 0, recipe.sampler.config(plan.id, role))
    prompts = {}
    for step in ("write", *(recipe.judging_steps(role) if recipe.prompts_of("judge") else ())):
        task = planner.task(plan, draft, step)
        unwritten = [name for name in ("story", "anchor", "outline", "positive") if not getattr(task, name)]
        prompts[step] = recipe.prompt(replace(task, **{name: f"[the {name}]" for name in unwritten}))  # type: ignore[arg-type]
    failed = [
        FailedDraft(tried.text, tried.fault, planner.gates.explain(tried))
        for tried in plan.drafts
        if tried.role == role and tried.fault
    ]
    return StoryPreview(draft.config.by_field(), draft.text, draft.scores, draft.fault, prompts, failed)


def _first_accepted(store: RunStore) -> int:
    for number in store.blocks():
        if summary_of(store, number).count("tuples", "accepted"):
            return next(plan.id for plan in block_plans(store, store.block(number)) if plan.verdict == "accepted")
    return 0
