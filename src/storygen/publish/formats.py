"""The rows and columns of each format of export."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from storygen.dataset.spool import Row, Spool
from storygen.publish.balance import Triple
from storygen.publish.writers import tuple_schema
from storygen.recipe.roles import PAIR, PIVOTS
from storygen.recipe.sampler import digest

_ANY = (".jsonl", ".parquet", ".csv")
# Each format, and the extensions that it can be saved under, the usual one first.
FORMATS = {
    "parquet": (".parquet",),
    "jsonl": (".jsonl",),
    "csv": (".csv",),
    "pairs": _ANY,
    "triplets": _ANY,
    "track-a": _ANY,
}
TRIPLE_FORMATS = ("triplets", "track-a")

# sentence-transformers' trainer takes every column for an input, so these have no others.
_TEXTS = {"pairs": PAIR, "triplets": (*PAIR, "negative"), "track-a": ("anchor_text", "text_a", "text_b")}


def schema_of(format: str, metadata: Mapping[str, Any]) -> pa.Schema:
    if format not in _TEXTS:
        return tuple_schema(metadata)
    label = [("text_a_is_closer", pa.bool_())] if format == "track-a" else []
    return pa.schema([*((name, pa.string()) for name in _TEXTS[format]), *label])


def every_triple(places: Iterable[int]) -> list[Triple]:
    return [Triple(place, *PAIR, role) for place in places for role in PIVOTS]


def triple_rows(format: str, triples: Iterable[Triple], spool: Spool, seed: int) -> Iterator[Row]:
    for triple in triples:
        row = spool[triple.place]
        query, closer, negative = (row[role] for role in triple[1:])
        if format == "triplets":
            yield {"anchor": query, "positive": closer, "negative": negative}
            continue
        # The side is drawn, so that it gives nothing away.
        a_is_closer = int(digest(seed, row["anchor"], triple.negative), 16) % 2 == 0
        a, b = (closer, negative) if a_is_closer else (negative, closer)
        yield {"anchor_text": query, "text_a": a, "text_b": b, "text_a_is_closer": a_is_closer}
