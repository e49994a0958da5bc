"""DIR/tuples/*.parquet and DIR/manifest.json, both derived from the journal: one shard for each block."""

import json
import logging
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from storygen.dataset.lost_work import rows_only_in, shard_paths
from storygen.dataset.run_rows import plan_row, run_metadata
from storygen.dataset.schema import METADATA_KEY, SCHEMA, shard_metadata
from storygen.errors import StorygenError
from storygen.files import replacing, write_text
from storygen.generate.funnel import Funnel, funnel_of
from storygen.generate.journal import block_name
from storygen.generate.store import RunStore
from storygen.generate.summaries import Summary, block_plans, summarise, summary_of
from storygen.generate.tuple_state import Plan

log = logging.getLogger("storygen")


def write_shard(store: RunStore, summary: Summary, plans: list[Plan]) -> None:
    """Bring one block's shard up to date. The caller holds the block's lock."""
    path = _shard_path(store, summary.block)
    if shard_metadata(path).get("content") == summary.content or not (summary.content or path.exists()):
        return
    if not store.is_saved():
        raise StorygenError(
            f"{store.directory}: another job has changed this run's recipe. "
            "Finished work is saved: run the command again with only --dir, to go on under the new recipe."
        )
    rows = [plan_row(store.recipe, plan) for plan in plans if plan.verdict == "accepted"]
    _keep_if_only_copy(store, summary.block, path)
    if not rows:
        path.unlink()
        return
    metadata = run_metadata(store) | {"counts": summary.counts["tuples"], "content": summary.content}
    table = pa.Table.from_pylist(rows, SCHEMA.with_metadata({METADATA_KEY: json.dumps(metadata)}))
    with replacing(path) as temporary:
        pq.write_table(table, temporary, compression="zstd")


def drop_shards_of_other_recipes(store: RunStore) -> None:
    """Done before any is rebuilt, so that not even an interrupted job leaves two recipes in one dataset."""
    for number, path in shard_paths(store.directory):
        if shard_metadata(path).get("fingerprint") != store.fingerprint:
            _keep_if_only_copy(store, number, path)
            path.unlink(missing_ok=True)
    (store.directory / "manifest.json").unlink(missing_ok=True)


def complete_shards(store: RunStore) -> Funnel:
    """Rebuild every shard that is missing, damaged or stale, and write the manifest."""
    with store.lock("manifest"):
        for number in sorted({*store.blocks(), *_shards(store)}):
            lock = store.lock(block_name(number))
            # A job that holds a block writes its shard itself.
            if _is_stale(store, number) and lock.try_acquire():
                try:
                    block = store.block(number)
                    plans = block_plans(store, block)
                    write_shard(store, summarise(store, block, plans), plans)
                finally:
                    lock.release()
        funnel = funnel_of(store)
        counts = {name: getattr(funnel, name) for name in ("anchors", "accepted", "rejected", "pending")}
        manifest = run_metadata(store) | {"counts": counts, "shards": [path.name for path in _shards(store).values()]}
        write_text(store.directory / "manifest.json", json.dumps(manifest, indent=1) + "\n")
    return funnel


def _keep_if_only_copy(store: RunStore, number: int, path: Path) -> None:
    if rows_only_in(path, store, number) != []:
        kept = shutil.copy(path, store.place_aside(path.name))
        log.warning(f"{path}: is damaged, or held work that the journal has lost. The old file is kept as {kept}.")


def _is_stale(store: RunStore, number: int) -> bool:
    path, content = _shard_path(store, number), summary_of(store, number).content
    return shard_metadata(path).get("content") != content if content else path.exists()


def _shard_path(store: RunStore, number: int) -> Path:
    return store.directory / "tuples" / f"block-{block_name(number)}.parquet"


def _shards(store: RunStore) -> dict[int, Path]:
    return {number: path for number, path in shard_paths(store.directory) if path.parent.name == "tuples"}
