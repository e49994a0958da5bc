"""The main job: from a pipeline to judged five-tuples in Parquet."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from storygen.errors import StorygenError, require_extra
from storygen.generate import tuple_state
from storygen.generate.funnel import funnel_of
from storygen.generate.store import RunStore, Target
from storygen.generate.workload import Job
from storygen.recipe.overrides import overrides_from
from storygen.recipe.recipe import SIDES
from storygen.runs.amounts import MAX_TUPLES, anchors_wanted, checked, require_enough_stories, whole_job
from storygen.runs.estimate import Estimate, project
from storygen.runs.intake import Intake
from storygen.runs.preview import Preview, preview_tuple
from storygen.runs.status import Status, status_of

if TYPE_CHECKING:
    from storygen.runs.execution import Execution

log = logging.getLogger("storygen")


class Run:
    """A run directory. Every method goes on from the work that the directory holds, and raises StorygenError
    if it cannot finish.

    `pipeline` is a name or a file; it defaults to the one that the run remembers, and for a new run to `paper`.
    `settings` overrides any of its values by dotted key, as in `{"writer.max_tokens": 8192}`. `shard=(k, n)` takes
    the kth of n shares of the work. `serve` starts the server of each model for which no URL is given here.
    `max_cost` caps what the whole run spends, at the prices for a million prompt and completion tokens.

    `stories` is a file, folder or Hub dataset whose stories become the anchors, from its `column`; a new run then
    defaults to `grounded`. Those that resemble a story in an `exclude` file stay out. `pairs=True` skips the
    negatives, and `pairs=False` adds them to a run that has skipped them.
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
        stories: str | Path | None = None,
        column: str | None = None,
        exclude: str | Path | Sequence[str | Path] | None = None,
        pairs: bool | None = None,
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
            anchors=None if stories is None else "given",
            pairs=pairs,
        )
        self._intake = Intake(stories, column, [exclude] if isinstance(exclude, str | Path) else exclude or ())

    def anchors(self, n: int | None = None) -> Status:
        """Write anchors until the run has `n`. Given stories cost no request, and by default all are taken."""
        store = self._store()
        n = anchors_wanted(store, n)
        job = Job(frozenset() if store.stories else tuple_state.ANCHORS, n=n, shard=self._shard)
        return self._perform(store, job, Target(n, command="anchors"))

    def expand(self, *, gated: bool = False) -> Status:
        """Write the missing stories of tuples not yet rejected; if `gated`, only where the step before has passed."""
        store = self._existing()
        job = Job(tuple_state.EXPAND_GATED if gated else tuple_state.EXPAND, shard=self._shard)
        if store.stories:
            # A given anchor's outline is still to be written.
            job = replace(job, scope=job.scope | tuple_state.ANCHORS, n=store.stories.count, new_below=store.target.n)
        return self._perform(store, job, store.target._replace(command="expand --gated" if gated else "expand"))

    def judge(self, *, redo: bool = False) -> Status:
        """Judge what is unjudged, and write the shards. `redo` allows another judge, which scores every story anew."""
        store = self._existing(redo)
        return self._perform(
            store, Job(tuple_state.JUDGE, shard=self._shard), store.target._replace(command="judge"), redo
        )

    def run(
        self,
        n: int | None = None,
        *,
        tuples: int | None = None,
        batch: bool = False,
        ray: str | None = None,
        ray_workers: int | None = None,
    ) -> Status:
        """Write and judge `n` anchors' tuples, or go on until `tuples` are accepted; with neither, finish the run.

        `batch` works in rounds through the Batch API. `ray` is the address of a Ray cluster to spread the work over.
        """
        if ray is not None and self._shard != (0, 1):
            raise StorygenError("--ray shares out the work itself. Leave --shard out.")
        if ray_workers is not None and (ray is None or ray_workers < 1):
            raise StorygenError("--ray-workers needs a number of 1 or more, and --ray ADDRESS.")
        if batch and ray is not None:
            raise StorygenError("--batch leaves the work to the provider, so it needs no cluster. Leave --ray out.")
        store = self._store()
        job, target = self._whole_job(store, n, tuples, "run --batch" if batch else "run")
        execution = self._execution(store, target)
        if batch:
            execution.order_batches(job)
        elif ray is None:
            execution.perform(job)
        else:
            require_extra("ray")
            from storygen.runs.cluster import perform_on_ray

            perform_on_ray(execution, job, ray, ray_workers)
        require_enough_stories(job, target, status := self._completed(store))
        return status

    def batch_export(
        self, out: str | Path, n: int | None = None, *, tuples: int | None = None, max_requests: int = 50_000
    ) -> dict[Path, int]:
        """Write what `run` would ask next as batch files in the folder `out`. Gives each file's number of requests."""
        store, folder = self._store(), Path(out).expanduser()
        job, target = self._whole_job(store, n, tuples, f"batch export --out {shlex.quote(str(folder))}")
        label = "" if self._shard == (0, 1) else "-{}of{}".format(*self._shard)
        files = self._execution(store, target).in_batches(job).export(folder, label, max_requests)
        require_enough_stories(job, target, self._completed(store))
        return files

    def batch_import(self, files: str | Path | Sequence[str | Path]) -> Status:
        """Take the results in files or folders into the run, in any order and any number of times."""
        store = self._existing()
        self._execution(store, store.target).import_batches(files)
        return self._completed(store)

    def estimate(
        self,
        n: int | None = None,
        *,
        pilot: int | None = None,
        hourly_price: float | None = None,
        writer_prices: tuple[float, float] | None = None,
        judge_prices: tuple[float, float] | None = None,
    ) -> Estimate:
        """Make and keep the first `pilot` tuples, and project the cost of `n` anchors from them.

        `hourly_price` is for all the hardware in use. The others are per million prompt and completion tokens.
        """
        if not (hourly_price or 0) >= 0:
            raise StorygenError("--hourly-price: is not a number of 0 or more. Check the price.")
        overrides = overrides_from(self._overrides, writer_prices=writer_prices, judge_prices=judge_prices)
        store = RunStore.prepare(self.directory, self._pipeline, overrides, take_in=self._intake)
        writer = store.recipe.pipeline.writer
        # Enough tuples to fill the writer's slots.
        usual = writer.concurrency * len(writer.urls or [""]) if writer.backend == "served" else 4
        n = anchors_wanted(store, n) if n is None else checked("--n", n)
        size = min(
            n, store.stories.count if store.stories else n, checked("--pilot", usual if pilot is None else pilot)
        )
        target = store.target._replace(n=max(size, store.target.n), command="run")
        self._perform(store, Job(tuple_state.RUN, n=size), target)
        # Beside an hourly price, only the token prices that are given now count.
        paid = [side for side in SIDES if hourly_price is None or f"{side}.prices" in overrides]
        priced = [side for side in paid if store.recipe.model(side).prices]
        return project(store, n, size, hourly_price, priced, self._serve)

    def status(self) -> Status:
        RunStore.require(self.directory)
        store = RunStore.prepare(self.directory, self._pipeline, self._overrides)
        from storygen.dataset.lost_work import missing_anchors, missing_journal

        if loss := missing_journal(store) or missing_anchors(store):
            log.warning(loss)
        return status_of(store, funnel_of(store), self._serve)

    def preview(self, tuple_id: int | None = None) -> Preview:
        """One tuple, by default the first accepted. Given a `pipeline`, this shows prompts before any run exists."""
        if tuple_id is not None and not 0 <= tuple_id < MAX_TUPLES:
            raise StorygenError(f"--id {tuple_id}: tuples count from 0. Give the id of one.")
        if not (self._pipeline or self._intake.source):
            RunStore.require(self.directory)
        take_in = None if RunStore.exists(self.directory) else replace(self._intake, limit=(tuple_id or 0) + 1)
        store = RunStore.prepare(self.directory, self._pipeline, self._overrides, take_in=take_in)
        return preview_tuple(store, tuple_id)

    def _whole_job(self, store: RunStore, n: int | None, tuples: int | None, command: str) -> tuple[Job, Target]:
        return whole_job(store, n, tuples, command, self._shard, self._intake.source is not None)

    def _store(self, redo: bool = False) -> RunStore:
        return RunStore.prepare(self.directory, self._pipeline, self._overrides, redo, self._intake)

    def _existing(self, redo: bool = False) -> RunStore:
        RunStore.require(self.directory)
        return self._store(redo)

    def _perform(self, store: RunStore, job: Job, target: Target, redo: bool = False) -> Status:
        self._execution(store, target, redo).perform(job)
        return self._completed(store)

    def _completed(self, store: RunStore) -> Status:
        from storygen.dataset.shards import complete_shards

        return status_of(store, complete_shards(store), self._serve)

    def _execution(self, store: RunStore, target: Target, redo: bool = False) -> "Execution":
        # `status` and `preview` do without the HTTP client.
        from storygen.dataset.lost_work import refuse_after_losses
        from storygen.progress import show_progress
        from storygen.runs.execution import Execution

        refuse_after_losses(store)
        if self._pipeline is not None or not RunStore.exists(self.directory):
            log.info(f"Pipeline: {store.recipe.path}")
        if parts := store.recipe.english_only():
            log.warning(
                f"language is {store.recipe.pipeline.language}, but these are English only: {'; '.join(parts)}."
            )
        served = [side for side in SIDES if self._serve and store.recipe.model(side).backend == "served"]
        ours = tuple(side for side in served if f"{side}.urls" not in self._overrides)
        return Execution(store, target.command, show_progress if self._progress else nullcontext, ours, target, redo)
