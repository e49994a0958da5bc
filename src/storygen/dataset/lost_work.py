"""Shards are derived from the journal, but where the journal has lost lines, a shard is the only copy left."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from storygen.dataset.schema import shard_metadata
from storygen.errors import StorygenError
from storygen.generate.funnel import funnel_of
from storygen.generate.journal import Block
from storygen.generate.store import RunStore
from storygen.generate.summaries import Summary, summary_of
from storygen.recipe.roles import ROLES

log = logging.getLogger("storygen")

SHARD_FOLDERS = ("tuples", "pairs")
_COUNTED = {"accepted": "accepted tuples", "whole": "accepted tuples", "begun": "tuples that were begun"}


def shard_paths(run: Path) -> list[tuple[int, Path]]:
    """Every shard, with the number of its block."""
    paths = (path for folder in SHARD_FOLDERS for path in run.glob(f"{folder}/block-*.parquet"))
    return sorted((int(path.stem[6:]), path) for path in paths if path.stem[6:].isdecimal())


def content_for(shard: Path, summary: Summary) -> str:
    """What the shard's metadata says if it is up to date."""
    return summary.content if shard.parent.name == "tuples" else summary.pairs_content


def rows_only_in(shard: Path, store: RunStore, number: int) -> list[dict[str, Any]] | None:
    """The shard's rows with a story or a score that the journal lacks. None if the shard cannot be read."""
    try:
        # The shard first: a running job's journal is never behind it.
        rows = pq.read_table(shard).to_pylist()
        block = store.block(number)
        return [row for row in rows if not _is_in_journal(row, block)]
    except FileNotFoundError:
        return []
    except (pa.ArrowException, OSError, ValueError, KeyError):
        return None


def _is_in_journal(row: dict[str, Any], block: Block) -> bool:
    records = block.history(row["id"]).records
    # A given story is in the run's copy of the user's file.
    written = [role for role in ROLES if row.get(role) and not (role == "anchor" and row.get("source"))]
    scores = {(role, *score) for role in ROLES for score in (row["scores"].get(role) or {}).items() if score[1]}
    stored = {(record.role, *score) for record in records for score in (record.scores or {}).items()}
    return scores <= stored and all(any(row[role] in (record.text or "") for record in records) for role in written)


def shards_ahead(store: RunStore) -> Iterator[tuple[int, Path, list[dict[str, Any]]]]:
    """The shards that the journal cannot give again, each with its block and the rows that it alone holds."""
    for number, path in shard_paths(store.directory):
        content, summary = shard_metadata(path).get("content"), summary_of(store, number)
        if content is None or content != content_for(path, summary):
            rows = rows_only_in(path, store, number)
            if rows or (rows is None and not summary.begun):
                yield number, path, rows or []


def missing_journal(store: RunStore) -> str | None:
    """What to tell the user, if more is lost than the journal's damaged lines explain."""
    lost = [
        path.relative_to(store.directory).as_posix()
        for number, path, rows in shards_ahead(store)
        if not 0 < len(rows) <= store.block(number).bad_lines
    ]
    if not lost:
        return None
    return (
        f"{store.directory}: its journal lacks the work in {', '.join(lost[:3])}"
        f"{f' and {len(lost) - 3} more shards' if len(lost) > 3 else ''}, so the run cannot go on. Copy the whole of "
        "journal/ from the original, or move those shards elsewhere to pay for their work again. "
        "`report`, `export`, `push` and `train` read the shards as they are."
    )


def missing_anchors(store: RunStore) -> str | None:
    funnel = funnel_of(store)
    name, found = ("begun", funnel.anchors - funnel.not_begun) if store.stories else ("anchors", funnel.anchors)
    return shortfall(store.directory, name, found, store.fingerprint)


def refuse_after_losses(store: RunStore) -> None:
    """Called before a command changes a run or pays for anything."""
    if loss := missing_journal(store):
        raise StorygenError(loss)
    if loss := missing_anchors(store):
        log.warning(f"{loss} Otherwise they are written again.")


def shortfall(run: Path, name: str, found: int, fingerprint: str | None) -> str | None:
    """What to tell the user, if the run once had more of what its manifest counts as `name` than were found."""
    try:
        manifest = json.loads((run / "manifest.json").read_bytes())
        # Only a run with `--pairs` accepts what is not whole.
        expected = manifest["counts"]["accepted" if name == "whole" and name not in manifest["counts"] else name]
        if found >= expected or fingerprint not in (None, manifest["fingerprint"]):
            return None
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return (
        f"{run}: manifest.json counts {expected:,} {_COUNTED.get(name, name)}, but the run's "
        f"files hold only {found:,}. Some are missing or cut short: copy journal/ and tuples/ from the original."
    )
