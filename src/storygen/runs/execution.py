"""Carrying out a job in this process: its servers, its backends and its runner."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial

from storygen.backends.asking import Asking, opened
from storygen.backends.batch_files import Paths, result_files
from storygen.backends.gpus import must_swap, share_gpus
from storygen.backends.launcher import Server
from storygen.backends.preflight import check_servers
from storygen.backends.spending import Budget, require_prices
from storygen.coroutines import run_to_end, until_first_ends
from storygen.dataset.shards import drop_shards_of_other_recipes, write_shard
from storygen.errors import StorygenError
from storygen.generate import tuple_state
from storygen.generate.batch_orders import order_until_done
from storygen.generate.batch_rounds import Rounds, refuse_open_batches
from storygen.generate.funnel import funnel_of
from storygen.generate.ledger import budget_for
from storygen.generate.runner import Runner
from storygen.generate.store import RunStore, Target
from storygen.generate.summaries import Summary
from storygen.generate.workload import Job, survey
from storygen.progress import Progress
from storygen.recipe.recipe import SIDES, Recipe
from storygen.runs import batches

# Shows a job's progress for as long as its block lasts.
Display = Callable[[Progress], AbstractContextManager[object]]


def rounds(store: RunStore, job: Job) -> Iterator[Job]:
    """The job as jobs of a fixed number of anchors. Each must be carried out before the next is asked for."""
    if job.tuples is None:
        yield job
        return
    while next_round := job.next_round(survey(store, job)):
        yield next_round


@dataclass
class Execution:
    store: RunStore
    label: str
    display: Display
    # The sides whose servers are ours to start.
    serve: tuple[str, ...] = ()
    target: Target | None = None
    redo: bool = False
    # Whether the recipe and target are stored already.
    committed: bool = False
    checked: bool = False
    takes_turns: bool = False

    def perform(self, job: Job) -> None:
        refuse_open_batches(self.store.directory / batches.FOLDER)
        require_prices(self.store.recipe, _sides(job))
        if job.scope == tuple_state.RUN and len(self.serve) == 2 and must_swap(self.store.recipe.pipeline.serving):
            for part in rounds(self.store, job):
                self.take_turns(part)
        else:
            self._phase(job, self.label)
        self.commit()

    def in_batches(self, job: Job) -> Rounds:
        rounds = batches.rounds_of(self.store, job)
        require_prices(self.store.recipe, SIDES)
        self.commit()
        return rounds

    def import_batches(self, paths: Paths) -> None:
        files, rounds = result_files(paths), batches.rounds_of(self.store)
        self.commit()
        rounds.take(files)

    def order_batches(self, job: Job) -> None:
        if self.serve:
            raise StorygenError("--batch needs a provider's Batch API, which vLLM lacks. Leave out --serve or --batch.")
        order_until_done(self.in_batches(job), self.display)

    def commit(self) -> None:
        """Make the recipe and target the run's own. This waits for the checks, so a failed start changes nothing."""
        if not self.committed:
            if not self.store.is_saved():
                drop_shards_of_other_recipes(self.store)
            self.store.save(self.redo)
            if self.target:
                self.store.set_target(self.target)
            self.committed = True

    def take_turns(self, job: Job) -> None:
        """One model at a time, each doing all that it can before the other is loaded."""
        # Each rewrite would cost two swaps, so they are written ahead.
        ahead = self.store.recipe.pipeline.retries.drafts > 1
        writing = tuple_state.WRITE_GATED | tuple_state.EXPAND if ahead else tuple_state.WRITE_GATED
        self.takes_turns = True
        turns = {
            "writing": replace(job, scope=writing, ahead=ahead),
            "judging": replace(job, scope=tuple_state.JUDGE),
        }
        while sum(self._phase(turn, label) for label, turn in turns.items()):
            pass

    def _phase(self, job: Job, label: str) -> bool:
        """Whether any tuple needed work."""
        summaries = survey(self.store, job)
        progress = Progress(label, total=job.size(summaries))
        if progress.total and _has_requests(self.store, job, summaries):
            with budget_for(
                self.store.recipe, _sides(job), self.store.directory / "locks/spending", self._spent
            ) as budget:
                run_to_end(self._run(job, summaries, progress, budget))
        return progress.done > 0

    def _spent(self) -> float:
        recipe = self.store.recipe
        return funnel_of(self.store).cost(recipe) if any(recipe.model(side).prices for side in SIDES) else 0

    async def _run(self, job: Job, summaries: dict[int, Summary], progress: Progress, budget: Budget) -> None:
        sides = _sides(job)
        await self._check_first(sides)
        async with AsyncExitStack() as stack:
            servers = await self._start_servers([side for side in sides if side in self.serve], stack)
            backends = await stack.enter_async_context(opened(_served_at(self.store.recipe, servers), sides))
            self.commit()
            runner = Runner(
                self.store, job, summaries, Asking(backends, progress, budget), partial(write_shard, self.store)
            )
            with self.display(progress):
                await until_first_ends(runner.run(), *(one.supervise() for own in servers.values() for one in own))

    async def _check_first(self, sides: list[str]) -> None:
        """Before a model is loaded. A job that takes turns will need the other model too."""
        if self.serve and not self.checked:
            ours = [side for side in self.serve if side in sides or self.takes_turns]
            check_servers(self.store.recipe, ours)
            remote = [side for side in sides if side not in ours and self.store.recipe.model(side).backend == "served"]
            async with opened(self.store.recipe, remote if ours else []):
                self.checked = True

    async def _start_servers(self, sides: list[str], stack: AsyncExitStack) -> dict[str, list[Server]]:
        if not sides:
            return {}
        recipe, logs = self.store.recipe, self.store.directory / "logs"
        serving = recipe.pipeline.serving
        servers = {
            side: [Server(side, recipe.model(side), serving, gpus, logs) for gpus in groups]
            for side, groups in share_gpus(serving, sides).items()
        }
        starting = []
        for server in (server for own in servers.values() for server in own):
            stack.push_async_callback(server.stop)
            starting.append(asyncio.create_task(server.start()))
            stack.callback(starting[-1].cancel)
        await asyncio.gather(*starting)
        return servers


def _sides(job: Job) -> list[str]:
    return [side for side in SIDES if any(work.side == side for work in job.scope)]


def _has_requests(store: RunStore, job: Job, summaries: dict[int, Summary]) -> bool:
    """Summaries speak for whole blocks, and the work in a job's last block may all lie beyond its end."""
    for number in job.blocks(summaries):
        block = store.block(number)
        for tuple_id in job.ids(number):
            if tuple_id not in block.histories:
                if tuple_id < job.begins_below:
                    return True
            elif job.plan(store.planner, block.history(tuple_id)).requests:
                return True
    return False


def _served_at(recipe: Recipe, servers: dict[str, list[Server]]) -> Recipe:
    """The recipe with the URLs of our own servers, and the patience to wait for their restarts."""
    if not servers:
        return recipe
    pipeline = recipe.pipeline
    patience = max(pipeline.limits.outage_seconds, pipeline.serving.startup_seconds + 180)
    changes: dict[str, object] = {"limits": pipeline.limits.model_copy(update={"outage_seconds": patience})}
    for side, own in servers.items():
        changes[side] = recipe.model(side).model_copy(update={"urls": [server.url for server in own]})
    return replace(recipe, pipeline=pipeline.model_copy(update=changes))
