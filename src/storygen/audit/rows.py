"""The rows that an audit, a review or a cut goes through."""

import logging
from collections.abc import Iterator

from storygen.dataset.readers import read_tuples
from storygen.dataset.run_rows import run_rows
from storygen.dataset.sources import Source, open_run, run_folder, source_parts
from storygen.dataset.spool import Row, spooling
from storygen.generate.store import RunStore
from storygen.recipe.roles import PIVOTS

log = logging.getLogger("storygen")


def has_negatives(row: Row) -> bool:
    return all(row[role] is not None for role in PIVOTS)


def is_retelling(row: Row) -> bool:
    """Whether the anchor is a given story, and so was written to no options."""
    return bool(row.get("outline") or row.get("source") or (row["configs"] and not row["configs"]["anchor"]["theme"]))


def finished_rows(source: Source) -> Iterator[Row]:
    """The five-tuples; or the pairs, of a dataset that has no negatives."""
    if all(map(_makes_tuples, source_parts(source))):
        yield from read_tuples(source, traced=True)
        return
    whole = False
    with spooling() as pairs:
        for row in read_tuples(source, pairs=True, traced=True):
            if has_negatives(row):
                whole = True
                yield row
            else:
                pairs.append(row)
        if not whole:
            yield from (pairs[place] for place in range(len(pairs)))
        elif pairs:
            log.warning(f"Pairs without negatives are left out ({len(pairs):,}). `export --format pairs` has them.")


def judged_rows(source: Source, store: RunStore | None) -> Iterator[Row]:
    """With each row's `verdict` and `reason`. Only a run knows of rows that are not accepted."""
    if store:
        return run_rows(store)
    return (row | {"verdict": "accepted", "reason": None} for row in finished_rows(source))


def _makes_tuples(part: Source) -> bool:
    folder = run_folder(source_parts(part)[0])
    store = open_run(folder) if folder else None
    return store is not None and not store.recipe.pipeline.pairs
