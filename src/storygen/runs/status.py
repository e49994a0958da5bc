"""Where a run stands, and what to run next."""

import logging
import shlex
from dataclasses import dataclass, field, fields

from storygen.generate.funnel import Funnel
from storygen.generate.store import RunStore
from storygen.generate.tuple_state import Work

log = logging.getLogger("storygen")


@dataclass(frozen=True)
class Status:
    """`anchors` counts written anchors. Every tuple asked for is `accepted`, `rejected` or `pending`."""

    pipeline: str
    anchors: int
    accepted: int
    rejected: int
    pending: int
    # Rejected tuples, and all stories that failed, by `role: fault`.
    rejections: dict[str, int]
    failed_drafts: dict[str, int]
    # Given texts that never became anchors, by reason.
    skipped: dict[str, int]
    # Accepted tuples that have their negatives, which with `--pairs` not all do.
    whole: int
    # Replies that were asked for again, by `side: reason`.
    unusable_replies: dict[str, int]
    requests: dict[str, int]
    tokens: dict[str, int]
    damage: list[str]
    next_command: str
    # The money spent, at the run's present prices; None without prices.
    cost: float | None = None
    max_cost: float | None = None
    # Requests whose tokens are guessed, as the server reported none.
    estimated_requests: int = 0
    # By side, the fields that a server refused.
    dropped_fields: dict[str, list[str]] = field(default_factory=dict)


def status_of(store: RunStore, funnel: Funnel, serve: bool = False) -> Status:
    if funnel.damage:
        more = f", and {len(funnel.damage) - 5} more" if len(funnel.damage) > 5 else ""
        log.warning(
            f"{store.directory}: damaged lines are passed over, and only their work is redone: "
            f"{'; '.join(funnel.damage[:5])}{more}."
        )
    shared = {one.name: getattr(funnel, one.name) for one in fields(Status) if one.name in vars(funnel)}
    pipeline, step = store.recipe.pipeline, _next_step(store, funnel)
    return Status(
        pipeline=pipeline.name,
        next_command=command_line(store, step, serve and step != "report"),
        cost=funnel.cost(store.recipe) if pipeline.writer.prices or pipeline.judge.prices else None,
        max_cost=pipeline.limits.max_cost,
        **shared,
    )


def command_line(store: RunStore, step: str, serve: bool) -> str:
    return f"storygen {step}{' --serve' * serve} --dir {shlex.quote(str(store.directory))}"


def _next_step(store: RunStore, funnel: Funnel) -> str:
    target, waiting = store.target, {Work(name) for name in funnel.work}
    if "batch" in target.command and (funnel.pending if not target.tuples else funnel.accepted < target.tuples):
        return target.command
    if funnel.accepted < target.tuples:
        return f"run --tuples {target.tuples}"
    if not funnel.pending:
        return "report"
    if target.command == "run" or "batch" in target.command:
        return "run"
    if funnel.not_begun or Work.ANCHOR in waiting:
        return "expand" if store.stories else f"anchors --n {target.n}"
    if target.command == "expand --gated" and Work.JUDGE in waiting:
        return "judge"
    return "expand" if any(work.side == "writer" for work in waiting) else "judge"
