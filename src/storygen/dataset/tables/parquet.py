"""Rows of a Parquet file, a batch at a time."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from storygen.dataset.schema import METADATA_KEY, SHARD_FORMAT
from storygen.dataset.tables.record import Record, make_record
from storygen.errors import StorygenError


def parquet_records(path: Path) -> Iterator[Record]:
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            _check_format(path, (file.metadata.metadata or {}).get(METADATA_KEY))
            rows = (row for batch in file.iter_batches(batch_size=256, use_threads=False) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield make_record(f"{path}, row {number}", row.items())
    except (pa.ArrowException, OSError, ValueError) as error:
        raise StorygenError(
            f"{path}: is damaged or cut short ({str(error).splitlines()[0][:120]}). "
            "Copy it again; in a run, `storygen judge` writes the shards anew."
        ) from None


def _check_format(path: Path, metadata: bytes | None) -> None:
    described = json.loads(metadata) if metadata else {}
    version = described.get("format", SHARD_FORMAT) if isinstance(described, dict) else None
    if not isinstance(version, int) or version > SHARD_FORMAT:
        raise StorygenError(
            f"{path}: has shard format {version}, and this storygen reads formats up to {SHARD_FORMAT}. "
            "Upgrade storygen."
        )
