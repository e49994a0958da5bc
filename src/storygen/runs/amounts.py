"""From --n and --tuples to a job, within the number of stories where these are given."""

import logging

from storygen.errors import StorygenError
from storygen.generate.funnel import funnel_of
from storygen.generate.journal import BLOCK_SIZE
from storygen.generate.store import RunStore, Target
from storygen.generate.tuple_state import RUN
from storygen.generate.workload import Job, share_of
from storygen.runs.status import Status

log = logging.getLogger("storygen")

MAX_TUPLES = 100_000_000


def checked(flag: str, value: int) -> int:
    if not isinstance(value, int) or not 1 <= value <= MAX_TUPLES:
        raise StorygenError(f"{flag} {value}: give a whole number from 1 to {MAX_TUPLES:,}.")
    return value


def anchors_wanted(store: RunStore, n: int | None) -> int:
    """Of given stories, all that there are, unless fewer are asked for."""
    if store.stories is None:
        if n is None:
            raise StorygenError("Say how many anchors to make, with --n N.")
        return checked("--n", n)
    if n is not None and checked("--n", n) > store.stories.count:
        log.warning(f"--n {n}: the run has only {store.stories.count:,} stories, and takes them all.")
    return min(n or MAX_TUPLES, store.stories.count)


def whole_job(
    store: RunStore, n: int | None, tuples: int | None, command: str, shard: tuple[int, int], with_from: bool
) -> tuple[Job, Target]:
    """With neither number, the job takes all the stories of a `--from`, or else finishes the run."""
    if n is not None and tuples is not None:
        raise StorygenError("--n counts anchors and --tuples counts accepted tuples. Give only one of them.")
    target, given = store.target._replace(command=command), store.stories.count if store.stories else None
    if n is not None or (tuples is None and with_from):
        target = Target(anchors_wanted(store, n), command=command)
        return Job(RUN, n=target.n, shard=shard), target
    if tuples is not None or funnel_of(store).accepted < target.tuples:
        target = target._replace(tuples=checked("--tuples", target.tuples if tuples is None else tuples))
        return Job(RUN, n=given, tuples=share_of(store, target.tuples, shard), shard=shard), target
    if end := max(target.n, BLOCK_SIZE * (max(store.blocks(), default=-1) + 1)):
        return Job(RUN, n=min(end, given or end), shard=shard, new_below=target.n), target
    raise StorygenError("Say how much to make: --n N for N anchors, or --tuples N for N accepted tuples.")


def require_enough_stories(job: Job, target: Target, status: Status) -> None:
    if job.tuples is not None and status.accepted < target.tuples and status.accepted + status.rejected == job.n:
        raise StorygenError(
            f"The run's {job.n:,} stories gave {status.accepted:,} of the {target.tuples:,} tuples that were asked "
            "for, and these are saved. Give --from a longer file to go on."
        )
