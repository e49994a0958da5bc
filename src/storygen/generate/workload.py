"""What one command takes on, and how far it has come."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, takewhile
from math import ceil

from storygen.generate.journal import BLOCK_SIZE, block_ids, blocks_for
from storygen.generate.planner import Planner
from storygen.generate.records import History
from storygen.generate.store import RunStore
from storygen.generate.summaries import Summary, summary_of
from storygen.generate.tuple_state import Plan, Scope, Work

_NO_END = 2**62


def share_of(store: RunStore, tuples: int, shard: tuple[int, int]) -> int:
    """How many accepted tuples a shard's blocks must hold, for the whole run to have `tuples`.

    What is missing goes to the shards that hold the fewest. Their progress then leaves every share as it was, so
    shards agree whenever they start, and however the work was shared out before.
    """
    number, shards = shard
    if shards == 1:
        return tuples
    held: Counter[int] = Counter()
    for block in store.blocks():
        held[block % shards] += summary_of(store, block).count("tuples", "accepted")

    def total(level: int) -> int:
        return shards * level + sum(max(0, count - level) for count in held.values())

    level = bisect_right(range(tuples + 1), tuples, key=total) - 1
    if held[number] > level:
        return held[number]
    rank = number - sum(other < number and count > level for other, count in held.items())
    return level + (rank < tuples - total(level))


def survey(store: RunStore, job: "Job") -> dict[int, Summary]:
    return {block: summary_of(store, block) for block in store.blocks() if job.owns(block)}


@dataclass(frozen=True)
class Job:
    scope: Scope
    # Only tuples with a lower id; those not begun are started if the scope writes anchors.
    n: int | None = None
    # Go on until this many tuples of the job's blocks are accepted.
    tuples: int | None = None
    # (K, N): every Nth block, from the Kth.
    shard: tuple[int, int] = (0, 1)
    # No tuple with this id or a higher one is begun.
    new_below: int = _NO_END
    # Whether to write drafts that may prove needless, as the writer is about to be swapped out.
    ahead: bool = False

    def plan(self, planner: Planner, history: History) -> Plan:
        """The tuple's plan, with only the requests that this job takes on."""
        plan = planner.plan(history)
        requests = planner.ahead(history, plan) if self.ahead else plan.requests
        plan.requests = [request for request in requests if request.work in self.scope]
        return plan

    @property
    def end(self) -> int:
        return _NO_END if self.n is None else self.n

    @property
    def begins_below(self) -> int:
        return min(self.end, self.new_below) if Work.ANCHOR in self.scope else 0

    def owns(self, block: int) -> bool:
        return block % self.shard[1] == self.shard[0] and block * BLOCK_SIZE < self.end

    def ids(self, block: int) -> range:
        return range(block_ids(block).start, min(block_ids(block).stop, self.end))

    def blocks(self, survey: dict[int, Summary]) -> Iterator[int]:
        """The blocks that may have work, in order. `survey` holds the job's blocks that have records."""
        if self.tuples is not None:
            candidates: Iterator[int] = takewhile(self.owns, count(*self.shard))
        else:
            candidates = filter(self.owns, survey if self.n is None else blocks_for(self.n))
        return (
            block for block in candidates if survey.get(block, Summary(block)).has_work(self.scope, self.begins_below)
        )

    def size(self, survey: dict[int, Summary]) -> int:
        """About how many tuples are left to work on, or to be accepted."""
        if self.tuples is not None:
            return max(0, self.tuples - sum(summary.count("tuples", "accepted") for summary in survey.values()))
        total = 0
        for block in self.blocks(survey):
            summary = survey.get(block, Summary(block))
            waiting = min(summary.count("tuples", "pending"), sum(summary.count("work", work) for work in self.scope))
            total += min(len(self.ids(block)), waiting + summary.not_begun(self.begins_below))
        return total

    def next_round(self, survey: dict[int, Summary]) -> "Job | None":
        """For a job that wants `tuples` but cannot stream: a job of as many anchors as the yield so far calls for."""
        accepted, rejected = (sum(s.count("tuples", v) for s in survey.values()) for v in ("accepted", "rejected"))
        if not (missing := self.size(survey)):
            return None
        # Given stories can run out.
        if self.n is not None and not replace(self, tuples=None).size(survey):
            return None
        # A round costs model swaps, so a few tuples too many are cheaper than another round.
        left = ceil(missing * (accepted + 1.2 * rejected + 1) / (accepted + 1))
        for block in count(*self.shard):
            summary = survey.get(block, Summary(block))
            left -= summary.count("tuples", "pending")
            if left <= summary.not_begun(_NO_END):
                break
            left -= summary.not_begun(_NO_END)
        ids = block_ids(block)
        ends = range(ids.start + summary.begun.bit_length(), ids.stop + 1)
        return replace(self, tuples=None, n=min(self.end, next(e for e in ends if summary.not_begun(e) >= left)))
