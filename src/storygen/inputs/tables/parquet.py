"""Rows of a Parquet or Arrow file, a batch at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from storygen.errors import StorygenError
from storygen.inputs.tables.record import Record, make_record


def columnar_records(path: Path, start: bytes) -> Iterator[Record]:
    try:
        with pa.OSFile(str(path)) as file:
            parts = (batch.slice(at, 256) for batch in _batches(file, start) for at in range(0, len(batch), 256))
            rows = (row for part in parts for row in part.to_pylist())
            for number, row in enumerate(rows, 1):
                yield make_record(f"{path}, row {number}", row.items())
    except (pa.ArrowException, OSError, ValueError) as error:
        raise StorygenError(
            f"{path}: is damaged or cut short ({str(error).splitlines()[0][:120]}). "
            "Copy it again; in a run, `storygen judge` writes the shards anew."
        ) from None


def _batches(file: pa.NativeFile, start: bytes) -> Iterable[pa.RecordBatch]:
    if start.startswith(b"PAR1"):
        # Without a buffer size, a row group's whole column is read at once.
        return pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20).iter_batches(256, use_threads=False)
    if start.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(file)
        return map(reader.get_batch, range(reader.num_record_batches))
    return pa.ipc.open_stream(file)
