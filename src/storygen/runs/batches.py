"""A run as the customer of batches. Its planner says what is wanted, so nothing about an export need be remembered."""

import json
import logging
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from storygen.backends.batch_files import Result, Tally
from storygen.backends.replies import NO_STORY
from storygen.backends.spending import Allowance
from storygen.coroutines import run_to_end
from storygen.dataset.shards import write_shard
from storygen.errors import StorygenError
from storygen.generate.batch_rounds import Read, Rounds, Wanted
from storygen.generate.funnel import funnel_of
from storygen.generate.journal import BLOCK_SIZE, Block
from storygen.generate.records import PARDON, Record
from storygen.generate.runner import record_of
from storygen.generate.store import RunStore
from storygen.generate.tuple_state import RUN
from storygen.generate.window import Window
from storygen.generate.workload import Job, survey
from storygen.recipe.recipe import SIDES

log = logging.getLogger("storygen")

FOLDER = "batches"
# The tuple, its role and step for people to read, the step's key, and the attempt.
_ID = re.compile(r"([0-9]{1,9})-\w+-\w+-([0-9a-f]{16})-([0-9]{1,6})")


def rounds_of(store: RunStore, job: Job | None = None) -> Rounds:
    rounds = Rounds(_Run(store, job or Job(RUN)), store.recipe, SIDES, store.directory / FOLDER)
    rounds.drop(funnel_of(store).dropped_fields)
    return rounds


class _Run:
    def __init__(self, store: RunStore, job: Job) -> None:
        self._store, self._job = store, job
        self._stories: Counter[int] = Counter()

    def allowance(self) -> Allowance:
        funnel = funnel_of(self._store)
        means = {side: funnel.tokens[f"{side}_completion"] / n for side, n in funnel.requests.items() if n}
        return Allowance(self._store.recipe, funnel.cost(self._store.recipe), means)

    def wanted(self) -> Iterator[Wanted]:
        store, job, planner = self._store, self._job, self._store.planner
        summaries = survey(store, job)
        # Never more under way than are still wanted, so that none is paid for in vain.
        room = job.end if job.tuples is None else job.size(summaries)
        if job.tuples is not None and room:
            self._refuse_hopeless()
        for block in map(store.block, job.blocks(summaries)):
            for tuple_id in job.ids(block.number):
                if not room:
                    return
                if tuple_id in block.histories or tuple_id < job.begins_below:
                    plan = job.plan(planner, block.history(tuple_id))
                    room -= plan.verdict == "pending"
                    for request in plan.requests:
                        draft, step = request.draft, request.step
                        name = f"{tuple_id}-{draft.role}-{step.name}-{step.key}-{step.attempt}"
                        yield Wanted(name, request.work.side, planner.task(plan, draft, step.name, step.attempt))

    def _refuse_hopeless(self) -> None:
        funnel, limits = funnel_of(self._store), self._store.recipe.pipeline.limits
        failed = sum(n for reason, n in funnel.rejections.items() if not reason.endswith(("no_story", "excluded")))
        if failed >= limits.trial and failed > limits.max_failure_rate * (failed + funnel.accepted + funnel.pending):
            raise StorygenError(
                f"Stopped early, as nearly every tuple is rejected ({funnel.rejected:,}, most for "
                f"{next(iter(funnel.rejections))}). Read one with `storygen preview --id N`. "
                "To go on regardless, add --set limits.max_failure_rate=1"
            )

    def take(self, results: Iterable[Result], read: Read, tally: Tally) -> None:
        """Results come in any order, so they wait on disk and are then taken a block at a time."""
        places: dict[int, list[int]] = defaultdict(list)
        failed: list[Record] = []
        with tempfile.TemporaryFile(dir=self._store.directory) as spool:

            def spooled(place: int) -> Result:
                spool.seek(place)
                return Result(*json.loads(spool.readline()))

            async def take_all() -> None:
                window = Window(self._store, partial(write_shard, self._store))
                try:
                    async for block in window.blocks(sorted(places), in_order=False):
                        failed.extend(self._take(block, [*map(spooled, places[block.number])], read, tally))
                        window.release(block)
                finally:
                    window.close(self._pardons(failed, tally))

            given = self._store.stories
            for result in results:
                if (name := _ID.fullmatch(result.id)) and not (given and int(name[1]) >= given.count):
                    places[int(name[1]) // BLOCK_SIZE].append(spool.tell())
                    spool.write(json.dumps(result).encode() + b"\n")
                else:
                    tally.foreign += 1
            run_to_end(take_all())
        if repeats := self._stories.total() - len(self._stories):
            log.warning(f"The writer repeated a story {repeats:,} times. `storygen report` lists the duplicates.")
        self._stories.clear()

    def _take(self, block: Block, results: list[Result], read: Read, tally: Tally) -> Iterator[Record]:
        """Yields the failures. An answer may make its tuple want another result of the same files."""
        planner = self._store.planner
        waiting: dict[int, dict[str, list[tuple[int, Result]]]] = defaultdict(lambda: defaultdict(list))
        for result in results:
            number, _, _, key, tries = result.id.split("-")
            waiting[int(number)][key].append((int(tries), result))
        for tuple_id, by_key in waiting.items():
            plan = planner.plan(block.history(tuple_id))
            while due := [request for request in plan.requests if request.step.key in by_key]:
                for request in due:
                    for attempt, result in sorted(by_key.pop(request.step.key), key=lambda pair: pair[0]):
                        step, history = replace(request.step, attempt=attempt), block.history(tuple_id)
                        tried = {failure.attempt for failure in history.failures.get(step.key, ())}
                        task = planner.task(plan, request.draft, step.name, attempt)
                        if step.key in history.answers:
                            tally.known += 1
                        elif reply := read(request.work.side, task, result, attempt in tried):
                            record = record_of(self._store, tuple_id, replace(request, step=step), reply)
                            block.append(record._replace(batch=True))
                            if reply.text and reply.text != NO_STORY:
                                self._stories[hash(reply.text)] += 1
                            if reply.error:
                                yield record._replace(raw=None)
                plan = planner.plan(block.history(tuple_id))
            history = block.history(tuple_id)
            for key, left in by_key.items():
                known = key in history.answers or key in history.failures
                tally.known += len(left) * known
                tally.foreign += len(left) * (not known)

    def _pardons(self, failed: list[Record], tally: Tally) -> list[Record]:
        """A model that has never given a usable reply is set up wrongly, which must not count against the stories."""
        funnel = funnel_of(self._store)
        unusable = {
            side: sum(n for why, n in funnel.unusable_replies.items() if why.startswith(side)) for side in SIDES
        }
        lenient = self._store.recipe.pipeline.limits.max_failure_rate == 1
        failed = [record for record in failed if unusable[record.side] == funnel.requests[record.side] and not lenient]
        if failed:
            tally.pardoned = True
            log.warning(
                f"None of the {failed[0].side}'s replies so far is usable, so they do not count against the stories. "
                "If no other results are to come, mend the cause before the next export."
            )
        return [Record(one.id, one.role, PARDON, one.draft, one.attempt + 1, one.key, one.time) for one in failed]
