"""Rows of a Parquet file, a batch at a time."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from storygen.errors import StorygenError
from storygen.inputs.tables.record import Record, make_record


def parquet_records(path: Path) -> Iterator[Record]:
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            rows = (row for batch in file.iter_batches(batch_size=256, use_threads=False) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield make_record(f"{path}, row {number}", row.items())
    except (pa.ArrowException, OSError, ValueError) as error:
        raise StorygenError(
            f"{path}: is damaged or cut short ({str(error).splitlines()[0][:120]}). "
            "Copy it again; in a run, `storygen judge` writes the shards anew."
        ) from None
