"""Writing rows as Parquet, JSONL or CSV. The same rows always give the same bytes."""

import json
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from storygen.audit.csv_files import write_rows
from storygen.dataset.schema import GIVEN_SCHEMA, METADATA_KEY, SHARD_FORMAT
from storygen.dataset.spool import Row

# Small row groups, with a page index, are what the Hub's viewer reads best.
_ROW_GROUP = 1000

_TEXT = pa.string()
_PROVENANCE = [
    ("run", _TEXT),
    ("id", pa.int64()),
    *((name, _TEXT) for name in ("pipeline", "fingerprint", "writer", "judge")),
]
_REVIEW = [("reviewers", pa.int32()), ("rejected", pa.bool_())]


def tuple_schema(metadata: Mapping[str, Any]) -> pa.Schema:
    """The shards' columns, and those that only an export has."""
    fields = [*GIVEN_SCHEMA, ("provenance", pa.struct(_PROVENANCE)), ("review", pa.struct(_REVIEW))]
    return pa.schema(fields, {METADATA_KEY: json.dumps({"format": SHARD_FORMAT, **metadata})})


def write_parquet(path: Path, rows: Iterable[Row], schema: pa.Schema) -> int:
    count, unwritten = 0, iter(rows)
    with pq.ParquetWriter(path, schema, compression="zstd", write_page_index=True) as writer:
        while batch := list(islice(unwritten, _ROW_GROUP)):
            writer.write_table(pa.Table.from_pylist(batch, schema))
            count += len(batch)
    return count


def write_jsonl(path: Path, rows: Iterable[Row], schema: pa.Schema) -> int:
    count, columns = 0, schema.names
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for row in rows:
            # ASCII, because some readers end a line at U+2028 or U+0085.
            file.write(json.dumps({column: row[column] for column in columns}) + "\n")
            count += 1
    return count


def write_csv(path: Path, rows: Iterable[Row], schema: pa.Schema) -> int:
    def cell(value: Any) -> Any:
        return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value

    columns = schema.names
    return write_rows(path, columns, ([cell(row[column]) for column in columns] for row in rows))


WRITERS = {".parquet": write_parquet, ".jsonl": write_jsonl, ".csv": write_csv}
