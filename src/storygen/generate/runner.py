"""Keeps the models busy with what the planner asks for, and journals each answer as it comes."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from storygen.backends.asking import Asking
from storygen.backends.base import Reply
from storygen.generate.journal import BLOCK_SIZE, Block
from storygen.generate.records import Record
from storygen.generate.store import RunStore
from storygen.generate.summaries import Summary, block_plans
from storygen.generate.tuple_state import Plan, Request
from storygen.generate.watchdog import Watchdog
from storygen.generate.window import Publish, Window
from storygen.generate.workload import Job
from storygen.recipe.task import Task


@dataclass(slots=True)
class _Active:
    block: Block
    plan: Plan
    # The keys of its requests that are queued or in flight.
    sent: set[str] = field(default_factory=set)


@dataclass(slots=True)
class _Errand:
    runner: "Runner"
    active: _Active
    request: Request

    def task(self) -> Task | None:
        return self.runner.task(self.active, self.request)

    def take(self, reply: Reply) -> None:
        self.runner.take(self.active, self.request, reply)


class Runner:
    def __init__(self, store: RunStore, job: Job, survey: dict[int, Summary], asking: Asking, publish: Publish) -> None:
        self._store, self._job, self._survey, self._asking = store, job, survey, asking
        backends, self._progress = asking.backends, asking.progress
        self._window = Window(store, publish)
        worked = {side for side in backends if any(summary.count("answers", side) for summary in survey.values())}
        self._watchdog = Watchdog(store.recipe, worked)
        self._active = 0
        # Twice the slots, so that whichever model is slower always has a queue.
        self._max_active = 2 * sum(backend.slots for backend in backends.values())
        self._max_blocks = max(48, 4 * self._max_active // BLOCK_SIZE)
        self._accepted = sum(summary.count("tuples", "accepted") for summary in survey.values())
        self._tuple_ended = asyncio.Event()

    async def run(self) -> None:
        try:
            # Only the feeder ends without an error.
            await self._asking.during(self._feed(), self._window.keep_synced())
            self._watchdog.job_ended()
        finally:
            self._window.close(self._watchdog.pardons)

    async def _feed(self) -> None:
        job = self._job
        async for block in self._window.blocks(job.blocks(self._survey), in_order=job.tuples is not None):
            if job.tuples is not None:
                # Another job may have added to the block since the survey.
                self._accepted += sum(plan.verdict == "accepted" for plan in block_plans(self._store, block))
                self._accepted -= self._survey.get(block.number, Summary(block.number)).count("tuples", "accepted")
            for tuple_id in job.ids(block.number):
                if tuple_id in block.histories or tuple_id < job.begins_below:
                    await self._until(self._has_room)
                    if self._has_enough():
                        break
                    self._begin(block, tuple_id)
            self._window.release(block)
            await self._until(lambda: self._has_room() and len(self._window) < self._max_blocks)
            if self._has_enough():
                break
            # Opening a block takes a moment, which the answers that came meanwhile should not wait out twice.
            await asyncio.sleep(0)
        await self._until(lambda: not self._active)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._tuple_ended.clear()
            await self._tuple_ended.wait()

    def _has_room(self) -> bool:
        # Never more under way than are still wanted, so that none is paid for in vain.
        wanted = self._max_active if self._job.tuples is None else self._job.tuples - self._accepted
        return self._active < max(1, min(self._max_active, wanted))

    def _has_enough(self) -> bool:
        return self._job.tuples is not None and self._accepted >= self._job.tuples

    def _begin(self, block: Block, tuple_id: int) -> None:
        active = _Active(block, self._job.plan(self._store.planner, block.history(tuple_id)))
        self._enqueue(active)
        if active.sent:
            self._active += 1
            self._window.hold(block)
            self._watchdog.tuple_started(tuple_id)

    def _enqueue(self, active: _Active) -> None:
        for request in active.plan.requests:
            if request.step.key not in active.sent:
                active.sent.add(request.step.key)
                # Oldest tuple first, so that blocks finish in order.
                self._asking.put(request.work.side, active.plan.id, _Errand(self, active, request))

    def task(self, active: _Active, request: Request) -> Task | None:
        step = request.step
        # The tuple may have been rejected, or another draft taken, while this request waited.
        if any(wanted.step.key == step.key for wanted in active.plan.requests):
            self._watchdog.step_started(request)
            return self._store.planner.task(active.plan, request.draft, step.name, step.attempt)
        self._watchdog.step_dropped(request)
        self._settle(active, request)
        return None

    def take(self, active: _Active, request: Request, reply: Reply) -> None:
        record = record_of(self._store, active.plan.id, request, reply)
        active.block.append(record)
        self._watchdog.step_answered(request, record)
        active.plan = self._job.plan(self._store.planner, active.block.history(active.plan.id))
        self._settle(active, request)

    def _settle(self, active: _Active, request: Request) -> None:
        active.sent.remove(request.step.key)
        self._enqueue(active)
        if not active.sent:
            self._end(active)

    def _end(self, active: _Active) -> None:
        accepted = active.plan.verdict == "accepted"
        self._active -= 1
        self._accepted += accepted
        self._progress.accepted += accepted
        self._progress.rejected += active.plan.verdict == "rejected"
        self._progress.done += accepted or self._job.tuples is None
        self._window.release(active.block)
        self._watchdog.tuple_ended(active.plan)
        self._tuple_ended.set()


def record_of(store: RunStore, tuple_id: int, request: Request, reply: Reply) -> Record:
    draft, step = request.draft, request.step
    limit = store.recipe.model(request.work.side).max_tokens if reply.error else None
    return Record(
        *(tuple_id, draft.role, step.name, draft.number, step.attempt, step.key, time.time()),
        *reply.tokens,
        text=reply.text,
        scores=reply.scores,
        error=reply.error,
        detail=reply.detail,
        limit=limit,
        raw=reply.raw,
        dropped=reply.dropped or None,
        estimated=reply.estimated or None,
    )
