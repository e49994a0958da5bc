"""Rows as they leave this machine: each says where it came from, and no two have one id."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from storygen.audit.review.verdicts import Verdicts
from storygen.dataset.sources import Source
from storygen.dataset.spool import Row, Spool
from storygen.publish.hub.privacy import LOCAL_MODEL, public_name, public_pipeline

log = logging.getLogger("storygen")


def published(rows: Iterable[Row], source: Source) -> Iterator[Row]:
    """With what people said of each, and without the path of a local model."""
    verdicts, name_of = Verdicts(source), lru_cache(maxsize=256)(public_name)
    for row in rows:
        origin = row["provenance"]
        models = {
            side: name_of(origin[side]) for side in ("writer", "judge") if origin[side] not in (None, LOCAL_MODEL)
        }
        pipeline = origin["pipeline"] and public_pipeline(origin["pipeline"])
        yield verdicts.marked(row) | {"provenance": origin | models | {"pipeline": pipeline}}


def ids_repeat(ids: Sequence[int]) -> bool:
    if repeat := len(set(ids)) < len(ids):
        log.info("Ids repeat, so the rows are numbered anew. Each keeps its first id as provenance.id.")
    return repeat


def numbered(spool: Spool, places: Iterable[int], anew: bool) -> Iterator[Row]:
    return (spool[place] | {"id": place} if anew else spool[place] for place in places)
