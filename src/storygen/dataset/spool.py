"""Rows kept in a temporary file, so that a source is read once and memory stays flat."""

import marshal
import os
import tempfile
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

Row = dict[str, Any]


class Spool:
    """A list of rows on disk. A row's place in it tells it apart, since ids can repeat across files."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._codec = pa.Codec("lz4_raw")
        self._ends = array("q", [0])
        self._sizes = array("q")

    def append(self, row: Row) -> int:
        # Several times as fast as JSON, and safe here: the file has no name, and only this process writes it.
        encoded = marshal.dumps(row)
        self._sizes.append(len(encoded))
        self._file.seek(0, os.SEEK_END)
        self._ends.append(self._ends[-1] + self._file.write(self._codec.compress(encoded)))
        return len(self) - 1

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, place: int) -> Row:
        self._file.seek(self._ends[place])
        packed = self._file.read(self._ends[place + 1] - self._ends[place])
        return marshal.loads(self._codec.decompress(packed, self._sizes[place], asbytes=True))


@contextmanager
def spooling() -> Iterator[Spool]:
    with tempfile.TemporaryFile(prefix="storygen-") as file:
        yield Spool(file)
