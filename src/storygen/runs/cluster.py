"""A job spread over a Ray cluster. Each task takes one shard of the blocks, on the same journal as ever."""

import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import Any

from storygen.errors import StorygenError
from storygen.generate.journal import blocks_for
from storygen.generate.store import RunStore
from storygen.generate.workload import Job, survey
from storygen.progress import Progress, repeating
from storygen.recipe.recipe import SIDES
from storygen.runs.execution import Execution, rounds

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

_COUNTS = ("done", "accepted", "rejected", "requests", "tokens")


class _Board:
    """The latest progress of each task."""

    def __init__(self) -> None:
        self._posts: dict[str, Progress] = {}

    def post(self, name: str, progress: Progress) -> None:
        self._posts[name] = progress

    def totals(self) -> dict[str, Any]:
        posts = self._posts.values()
        # Each task's money is already the whole run's, as far as it knows.
        latest = max(posts, key=lambda post: post.spent or 0, default=Progress())
        counts = {name: sum(getattr(post, name) for post in posts) for name in _COUNTS}
        return counts | {"spent": latest.spent, "cap": latest.cap}


def perform_on_ray(execution: Execution, job: Job, address: str, workers: int | None) -> None:
    store = execution.store
    with _connected(address):
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if not nodes:
            raise StorygenError(f"--ray {address}: no node of the cluster has a CPU to give. Start a worker node.")
        _check_nodes_see(store.directory.absolute(), nodes)
        execution.commit()
        gpus = _gpus_per_worker(execution, nodes)
        room = sum(int(node["Resources"].get("GPU", 0)) // gpus for node in nodes) if gpus else len(nodes)
        for part in rounds(store, job):
            _spread(execution, part, min(workers or room, len(blocks_for(part.end))), gpus)


@contextmanager
def _connected(address: str) -> Iterator[None]:
    if ray.is_initialized():
        yield
        return
    try:
        ray.init(address=address, logging_level=logging.WARNING)
    except (ConnectionError, ValueError, RuntimeError, OSError) as error:
        raise StorygenError(
            f"--ray {address}: cannot join the cluster ({str(error).strip().splitlines()[0]}). "
            "Give the HOST:PORT that `ray start --head` printed, or `auto` on one of its nodes."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def _check_nodes_see(directory: Path, nodes: list[dict[str, Any]]) -> None:
    token = directory / "locks" / uuid.uuid4().hex
    token.parent.mkdir(parents=True, exist_ok=True)
    token.touch()

    # Defined here so that Ray sends it whole: it must run on a node that lacks storygen too.
    def fault(path: str) -> str | None:
        import importlib.util

        if importlib.util.find_spec("storygen") is None:
            return "has no storygen installed"
        return None if os.access(path, os.W_OK) else "cannot see or write the run directory"

    try:
        for node in nodes:
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            if found := ray.get(ray.remote(fault).options(num_cpus=0, scheduling_strategy=there).remote(str(token))):
                raise StorygenError(
                    f"The Ray node {node['NodeManagerHostname']} ({node['NodeManagerAddress']}) {found}. Every node "
                    f"needs storygen, and {directory} at that same path: put --dir on a shared file system."
                )
    finally:
        token.unlink(missing_ok=True)


def _gpus_per_worker(execution: Execution, nodes: list[dict[str, Any]]) -> int:
    recipe = execution.store.recipe
    serving, most = recipe.pipeline.serving, max(int(node["Resources"].get("GPU", 0)) for node in nodes)
    if execution.serve:
        return min(most, serving.gpus_per_server * (len(execution.serve) if serving.swap is False else 1))
    return min(most, int(any(recipe.model(side).backend == "embedded" for side in SIDES)))


def _spread(execution: Execution, job: Job, workers: int, gpus: int) -> None:
    store = execution.store
    progress = Progress(f"{execution.label} on {workers} Ray workers", total=job.size(survey(store, job)))
    if not progress.total:
        return
    models = {side: store.recipe.model(side) for side in SIDES}
    # The workers share the slots of servers that they do not start themselves.
    overrides = {
        f"{side}.concurrency": ceil(model.concurrency / workers)
        for side, model in models.items()
        if model.backend == "served" and side not in execution.serve
    }
    keys = {
        model.api_key_env: os.environ[model.api_key_env] for model in models.values() if model.api_key_env in os.environ
    }
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
    board_class: Any = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(_Board)
    board = board_class.options(scheduling_strategy=here).remote()
    work: Any = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=20, scheduling_strategy="SPREAD")(_work)
    shards = [replace(job, shard=(number, workers)) for number in range(workers)]
    running = [
        work.remote(store.directory.absolute(), overrides, shard, execution.serve, keys, board) for shard in shards
    ]
    try:
        with execution.display(progress):
            while running:
                ended, running = ray.wait(running, timeout=1)
                ray.get(ended)
                vars(progress).update(ray.get(board.totals.remote()))
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        if isinstance(cause, StorygenError):
            raise StorygenError(str(cause)) from None
        raise StorygenError(
            f"A Ray task failed: {error}\nFinished work is saved: run the same command again."
        ) from None
    finally:
        for task in running:
            ray.cancel(task)


def _work(
    directory: Path, overrides: dict[str, int], job: Job, serve: tuple[str, ...], keys: dict[str, str], board: Any
) -> None:
    # Keys come as an argument, because Ray would show a runtime environment in its dashboard.
    os.environ.update(keys)

    def display(progress: Progress) -> Any:
        name = uuid.uuid4().hex
        return repeating(lambda: ray.get(board.post.remote(name, progress)), 1)

    Execution(RunStore.prepare(directory, None, overrides), "run", display, serve, committed=True).perform(job)
