"""DIR/tuples/, DIR/pairs/ and DIR/manifest.json, all derived from the journal: a shard for each block."""

import json
import logging
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from storygen.dataset.lost_work import SHARD_FOLDERS, content_for, rows_only_in, shard_paths
from storygen.dataset.run_rows import plan_row, run_metadata
from storygen.dataset.schema import GIVEN_SCHEMA, METADATA_KEY, SCHEMA, SHARD_FORMAT, shard_metadata
from storygen.errors import StorygenError
from storygen.files import replacing, write_text
from storygen.generate.funnel import Funnel, funnel_of
from storygen.generate.journal import block_name
from storygen.generate.store import RunStore
from storygen.generate.summaries import Summary, block_plans, summarise, summary_of
from storygen.generate.tuple_state import Plan
from storygen.recipe.roles import PAIR

log = logging.getLogger("storygen")


def write_shard(store: RunStore, summary: Summary, plans: list[Plan]) -> None:
    """Bring one block's shards up to date. The caller holds the block's lock."""
    for path in _stale_shards(store, summary):
        if not store.is_saved():
            raise StorygenError(
                f"{store.directory}: another job has changed this run's recipe. "
                "Finished work is saved: run the command again with only --dir, to go on under the new recipe."
            )
        metadata = run_metadata(store) | {"counts": summary.counts.get("tuples", {})}
        metadata["content"] = content_for(path, summary)
        if path.parent.name == "tuples":
            rows = [plan_row(store.recipe, plan) for plan in plans if plan.is_whole]
        else:
            rows = [plan_row(store.recipe, plan, PAIR) for plan in plans if plan.has_pair and not plan.is_whole]
            metadata["format"] = SHARD_FORMAT
        _keep_if_only_copy(store, summary.block, path)
        if not rows:
            path.unlink()
            continue
        schema = (GIVEN_SCHEMA if store.stories else SCHEMA).with_metadata({METADATA_KEY: json.dumps(metadata)})
        with replacing(path) as temporary:
            pq.write_table(pa.Table.from_pylist(rows, schema), temporary, compression="zstd")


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
        for number in sorted({*store.blocks(), *(number for number, _ in shard_paths(store.directory))}):
            lock = store.lock(block_name(number))
            # A job that holds a block writes its shard itself.
            if _stale_shards(store, summary_of(store, number)) and lock.try_acquire():
                try:
                    block = store.block(number)
                    plans = block_plans(store, block)
                    write_shard(store, summarise(store, block, plans), plans)
                finally:
                    lock.release()
        funnel = funnel_of(store)
        counts = {name: getattr(funnel, name) for name in ("anchors", "accepted", "rejected", "pending")}
        # What a later command checks for losses, where `anchors` and `accepted` would mislead it.
        counts |= {"begun": funnel.anchors - funnel.not_begun} if store.stories else {}
        counts |= {"whole": funnel.whole} if store.recipe.pipeline.pairs else {}
        shards = [path.name for _, path in shard_paths(store.directory) if path.parent.name == "tuples"]
        manifest = run_metadata(store) | {"counts": counts, "shards": shards}
        write_text(store.directory / "manifest.json", json.dumps(manifest, indent=1) + "\n")
    return funnel


def _keep_if_only_copy(store: RunStore, number: int, path: Path) -> None:
    if rows_only_in(path, store, number) != []:
        kept = shutil.copy(path, store.place_aside(path.name))
        log.warning(f"{path}: is damaged, or held work that the journal has lost. The old file is kept as {kept}.")


def _stale_shards(store: RunStore, summary: Summary) -> list[Path]:
    """A run that has ever had `--pairs` keeps every pair that is not part of a whole tuple."""
    keeps_pairs = store.recipe.pipeline.pairs or (store.directory / "pairs").is_dir()
    name = f"block-{block_name(summary.block)}.parquet"
    contents = {
        (path := store.directory / folder / name): content_for(path, summary)
        for folder in SHARD_FOLDERS[: 1 + keeps_pairs]
    }
    return [
        path
        for path, content in contents.items()
        if (shard_metadata(path).get("content") != content if content else path.exists())
    ]
