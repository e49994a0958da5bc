"""Where a run stands, and what to run next."""

import logging
import shlex
from dataclasses import dataclass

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
    # Replies that were asked for again, by `side: reason`.
    unusable_replies: dict[str, int]
    requests: dict[str, int]
    tokens: dict[str, int]
    damage: list[str]
    next_command: str


def status_of(store: RunStore, funnel: Funnel) -> Status:
    if funnel.damage:
        more = f", and {len(funnel.damage) - 5} more" if len(funnel.damage) > 5 else ""
        log.warning(
            f"{store.directory}: damaged lines are passed over, and only their work is redone: "
            f"{'; '.join(funnel.damage[:5])}{more}."
        )
    shared = {name: value for name, value in vars(funnel).items() if name not in ("work", "not_begun")}
    command = f"storygen {_next_step(store, funnel)} --dir {shlex.quote(str(store.directory))}"
    return Status(pipeline=store.recipe.pipeline.name, next_command=command, **shared)


def _next_step(store: RunStore, funnel: Funnel) -> str:
    target, waiting = store.target, {Work(name) for name in funnel.work}
    if funnel.accepted < target.tuples:
        return f"run --tuples {target.tuples}"
    if not funnel.pending:
        return "report"
    if target.command == "run":
        return "run"
    if funnel.not_begun or Work.ANCHOR in waiting:
        return f"anchors --n {target.n}"
    if target.command == "expand --gated" and Work.JUDGE in waiting:
        return "judge"
    return "expand" if any(work.side == "writer" for work in waiting) else "judge"
