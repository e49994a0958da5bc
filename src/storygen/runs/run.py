"""The main job: from a pipeline to judged five-tuples in Parquet."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from storygen.errors import StorygenError, require_extra
from storygen.generate import tuple_state
from storygen.generate.funnel import funnel_of
from storygen.generate.journal import BLOCK_SIZE
from storygen.generate.store import RunStore, Target
from storygen.generate.workload import Job
from storygen.recipe.overrides import overrides_from
from storygen.recipe.recipe import SIDES
from storygen.runs.estimate import Estimate, project
from storygen.runs.preview import Preview, preview_tuple
from storygen.runs.status import Status, status_of

log = logging.getLogger("storygen")

MAX_TUPLES = 100_000_000


class Run:
    """A run directory. Every method goes on from the work that the directory holds, and raises StorygenError
    if it cannot finish.

    `pipeline` is a name or a file; it defaults to the one that the run remembers, and for a new run to `paper`.
    `settings` overrides any of its values by dotted key, as in `{"writer.max_tokens": 8192}`. `shard=(k, n)` takes
    the kth of n shares of the work. `serve` starts the server of each model for which no URL is given here.
    `max_cost` caps what the whole run spends, at the prices for a million prompt and completion tokens.
    """

    def __init__(
        self,
        directory: str | Path = "data/run",
        *,
        pipeline: str | Path | None = None,
        seed: int | None = None,
        writer_url: str | Sequence[str] | None = None,
        judge_url: str | Sequence[str] | None = None,
        writer_model: str | None = None,
        judge_model: str | None = None,
        concurrency: int | None = None,
        settings: Mapping[str, Any] | None = None,
        shard: tuple[int, int] = (0, 1),
        serve: bool = False,
        progress: bool = True,
        max_cost: float | None = None,
        writer_prices: tuple[float, float] | None = None,
        judge_prices: tuple[float, float] | None = None,
    ) -> None:
        if not 0 <= shard[0] < shard[1]:
            raise StorygenError(f"--shard {shard[0]}/{shard[1]}: K counts from 0 and must be less than N, as in 0/4.")
        self.directory = Path(directory).expanduser()
        self._pipeline, self._shard, self._serve, self._progress = pipeline, shard, serve, progress
        self._overrides = overrides_from(
            settings,
            seed=seed,
            writer_url=writer_url,
            judge_url=judge_url,
            writer_model=writer_model,
            judge_model=judge_model,
            concurrency=concurrency,
            max_cost=max_cost,
            writer_prices=writer_prices,
            judge_prices=judge_prices,
        )

    def anchors(self, n: int) -> Status:
        """Write anchors until the run has `n`."""
        job = Job(tuple_state.ANCHORS, n=_count("--n", n), shard=self._shard)
        return self._perform(self._store(), job, Target(n, command="anchors"))

    def expand(self, *, gated: bool = False) -> Status:
        """Write the missing stories of tuples not yet rejected; if `gated`, only where the step before has passed."""
        store = self._existing()
        job = Job(tuple_state.EXPAND_GATED if gated else tuple_state.EXPAND, shard=self._shard)
        return self._perform(store, job, store.target._replace(command="expand --gated" if gated else "expand"))

    def judge(self, *, redo: bool = False) -> Status:
        """Judge what is unjudged, and write the shards. `redo` allows another judge, which scores every story anew."""
        store = self._existing(redo)
        return self._perform(
            store, Job(tuple_state.JUDGE, shard=self._shard), store.target._replace(command="judge"), redo
        )

    def run(
        self, n: int | None = None, *, tuples: int | None = None, ray: str | None = None, ray_workers: int | None = None
    ) -> Status:
        """Write and judge `n` anchors' tuples, or go on until `tuples` are accepted; with neither, finish the run.

        `ray` is the address of a Ray cluster to spread the work over.
        """
        if n is not None and tuples is not None:
            raise StorygenError("--n counts anchors and --tuples counts accepted tuples. Give only one of them.")
        if ray is not None and self._shard != (0, 1):
            raise StorygenError("--ray shares out the work itself. Leave --shard out.")
        if ray_workers is not None and (ray is None or ray_workers < 1):
            raise StorygenError("--ray-workers needs a number of 1 or more, and --ray ADDRESS.")
        store = self._store()
        target = store.target._replace(command="run")
        if n is not None:
            target = Target(_count("--n", n), command="run")
            job = Job(tuple_state.RUN, n=n, shard=self._shard)
        elif tuples is not None or funnel_of(store).accepted < target.tuples:
            target = target._replace(tuples=_count("--tuples", target.tuples if tuples is None else tuples))
            number, shards = self._shard
            share = target.tuples // shards + (number < target.tuples % shards)
            job = Job(tuple_state.RUN, tuples=share, shard=self._shard)
        elif end := max(target.n, BLOCK_SIZE * (max(store.blocks(), default=-1) + 1)):
            job = Job(tuple_state.RUN, n=end, shard=self._shard, new_below=target.n)
        else:
            raise StorygenError("Say how much to make: --n N for N anchors, or --tuples N for N accepted tuples.")
        return self._perform(store, job, target, ray=ray, ray_workers=ray_workers)

    def estimate(
        self,
        n: int,
        *,
        pilot: int | None = None,
        hourly_price: float | None = None,
        writer_prices: tuple[float, float] | None = None,
        judge_prices: tuple[float, float] | None = None,
    ) -> Estimate:
        """Make and keep the first `pilot` tuples, and project the cost of `n` anchors from them.

        `hourly_price` is for all the hardware in use. The others are per million prompt and completion tokens.
        """
        store = self._store()
        given = zip(SIDES, (writer_prices, judge_prices), strict=True)
        known = {side: pair or store.recipe.model(side).prices for side, pair in given}
        prices = {side: (pair[0], pair[1]) for side, pair in known.items() if pair}
        if not all(price >= 0 for price in (hourly_price or 0, *(price for pair in prices.values() for price in pair))):
            raise StorygenError("A price is not a number of 0 or more. Check the prices.")
        writer = store.recipe.pipeline.writer
        # Enough tuples to fill the writer's slots.
        usual = writer.concurrency * len(writer.urls or [""]) if writer.backend == "served" else 4
        size = min(_count("--n", n), _count("--pilot", usual if pilot is None else pilot))
        target = store.target._replace(n=max(size, store.target.n), command="run")
        self._perform(store, Job(tuple_state.RUN, n=size), target)
        return project(store, n, size, hourly_price, prices)

    def status(self) -> Status:
        store = self._existing()
        from storygen.dataset.lost_work import missing_anchors, missing_journal

        if loss := missing_journal(store) or missing_anchors(store):
            log.warning(loss)
        return status_of(store, funnel_of(store))

    def preview(self, tuple_id: int | None = None) -> Preview:
        """One tuple, by default the first accepted. Given a `pipeline`, this shows prompts before any run exists."""
        if tuple_id is not None and not 0 <= tuple_id < MAX_TUPLES:
            raise StorygenError(f"--id {tuple_id}: tuples count from 0. Give the id of one.")
        return preview_tuple(self._store() if self._pipeline else self._existing(), tuple_id)

    def _store(self, redo: bool = False) -> RunStore:
        return RunStore.prepare(self.directory, self._pipeline, self._overrides, redo)

    def _existing(self, redo: bool = False) -> RunStore:
        RunStore.require(self.directory)
        return self._store(redo)

    def _perform(
        self,
        store: RunStore,
        job: Job,
        target: Target,
        redo: bool = False,
        ray: str | None = None,
        ray_workers: int | None = None,
    ) -> Status:
        # `status` and `preview` do without the HTTP client.
        from storygen.dataset.lost_work import refuse_after_losses
        from storygen.dataset.shards import complete_shards
        from storygen.progress import show_progress
        from storygen.runs.execution import Execution

        refuse_after_losses(store)
        if self._pipeline is not None or not RunStore.exists(self.directory):
            log.info(f"Pipeline: {store.recipe.path}")
        served = [side for side in SIDES if self._serve and store.recipe.model(side).backend == "served"]
        ours = tuple(side for side in served if f"{side}.urls" not in self._overrides)
        execution = Execution(
            store, target.command, show_progress if self._progress else nullcontext, ours, target, redo
        )
        if ray is None:
            execution.perform(job)
        else:
            require_extra("ray")
            from storygen.runs.cluster import perform_on_ray

            perform_on_ray(execution, job, ray, ray_workers)
        return status_of(store, complete_shards(store))


def _count(flag: str, value: int) -> int:
    if not isinstance(value, int) or not 1 <= value <= MAX_TUPLES:
        raise StorygenError(f"{flag} {value}: give a whole number from 1 to {MAX_TUPLES:,}.")
    return value
