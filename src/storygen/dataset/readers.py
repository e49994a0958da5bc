"""The one reader of tuples, from any source."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from storygen.dataset.file_rows import file_row, review_of, without_guards
from storygen.dataset.lost_work import shards_ahead, shortfall
from storygen.dataset.run_rows import passed_rows, run_metadata
from storygen.dataset.schema import shard_metadata
from storygen.dataset.sources import Source, files_of, open_run, run_folder, source_parts
from storygen.dataset.spool import Row
from storygen.errors import StorygenError
from storygen.generate.journal import block_ids
from storygen.generate.store import RunStore
from storygen.generate.summaries import summary_of
from storygen.inputs.tables.any_file import read_records
from storygen.recipe.roles import PAIR, PIVOTS, ROLES

log = logging.getLogger("storygen")


def read_tuples(source: Source = None, *, pairs: bool = False, traced: bool = False) -> Iterator[Row]:
    """Stream rows in the dataset's columns from runs, files, folders, Hub datasets, or the sample data.

    With `pairs`, a row's negatives may be None. A run is read from its journal, which is ahead of the shards after a
    kill. What a file lacks, such as `configs` or `scores`, is None. Ids are unique only within a run; a row without
    one gets its place in the file, from 0. A source that gives fewer rows than it should is never read in silence.
    With `traced`, every row has a `provenance`, if only its file and id, and the `review` that an export gave it.
    """
    seen: set[Path] = set()
    empty, total = [], 0
    homes = {(run_folder(part) or Path(part)).resolve() for part in source_parts(source)}
    for part in source_parts(source):
        run = run_folder(part)
        store = open_run(run) if run else None
        places = [store.directory] if store else files_of(part, pairs)
        unread = [place for place in places if place.resolve() not in seen]
        seen.update(place.resolve() for place in places)
        count = whole = 0
        # Two runs in folders of one name are told apart by the folders above.
        home = (run or Path(part)).resolve()
        above = f"{home.parent.name}/" if sum(other.name == home.name for other in homes) > 1 else ""
        for place in unread:
            for row in _run_rows(store, pairs, above) if store else _file_rows(place, pairs, above, traced):
                count, whole = count + 1, whole + _is_whole(row)
                yield row
        if not count and (unread or not places):
            empty.append(_nothing_in(part, run, pairs))
        if run and unread:
            known = store.fingerprint if store else None
            if short := shortfall(run, "whole", whole, known) or (pairs and shortfall(run, "accepted", count, known)):
                log.warning(short)
        total += count
    if not total:
        raise StorygenError(empty[0])
    for message in empty:
        log.warning(message)


def _run_rows(store: RunStore, pairs: bool, above: str) -> Iterator[Row]:
    rescued: dict[int, list[Row]] = defaultdict(list)
    for number, path, lost in shards_ahead(store):
        ids = {row["id"] for row in lost} & set(block_ids(number))
        if ids and shard_metadata(path).get("fingerprint") == store.fingerprint:
            log.warning(f"{path}: the journal has lost {len(ids):,} of its rows, so they are read from this shard.")
            if pairs or path.parent.name == "tuples":
                rescued[number] += (row for row in _file_rows(path, pairs, above) if row["id"] in ids)
        else:
            log.warning(f"{path}: is left out, as it is damaged or out of place. Copy it from the original run.")
    metadata, folder = run_metadata(store), store.directory.resolve()
    for number in sorted({*store.blocks(), *rescued}):
        if damage := summary_of(store, number).damage:
            log.warning(f"{store.directory}: damaged lines are passed over, the first at {damage[0]}.")
        rows = {row["id"]: row for row in rescued[number]}
        for row in passed_rows(store, number, pairs):
            if _is_whole(row) or row["id"] not in rows:
                origin = _provenance(above + folder.name, metadata, row["id"])
                rows[row["id"]] = row | {name: row.get(name) for name in ("outline", "source")} | {"provenance": origin}
        yield from (rows[tuple_id] for tuple_id in sorted(rows))


def _file_rows(path: Path, pairs: bool, above: str, traced: bool = False) -> Iterator[Row]:
    metadata, needed = shard_metadata(path), PAIR if pairs else ROLES
    named_after = path.resolve().parents[1] if path.parent.name in ("tuples", "pairs") else path
    for place, record in enumerate(read_records(path, needed)):
        row = file_row(without_guards(record) if path.suffix.lower() == ".csv" else record, place, needed)
        if row["provenance"] is None and (traced or "fingerprint" in metadata):
            row["provenance"] = _provenance(above + named_after.name, metadata, row["id"])
        yield row | {"review": review_of(record)} if traced else row


def _is_whole(row: Row) -> bool:
    return all(row[role] is not None for role in PIVOTS)


def _provenance(run: str, metadata: dict[str, Any], tuple_id: int) -> dict[str, Any]:
    recipe = {name: metadata.get(name) for name in ("pipeline", "fingerprint")}
    models = {side: metadata.get("models", {}).get(side) for side in ("writer", "judge")}
    return {"run": run, "id": tuple_id, **recipe, **models}


def _nothing_in(part: str | Path, run: Path | None, pairs: bool) -> str:
    if run is None:
        return f"{part}: holds no tuples. Check that it is the right file, or finish the run."
    if not pairs and any(run.glob("pairs/*.parquet")):
        return (
            f"{run}: this run has only pairs. Add their negatives with `storygen run --no-pairs --dir {run}`, "
            "or take them as they are with `storygen export --format pairs`."
        )
    lacking = "anchor that has passed the judge with its positive" if pairs else "accepted tuples"
    return f"{run}: this run has no {lacking} yet. `storygen status --dir {run}` names the next command."
