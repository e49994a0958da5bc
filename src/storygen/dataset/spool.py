"""Rows kept in a temporary file, so that a source is read once and memory stays flat."""

import json
import os
import tempfile
import zlib
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

Row = dict[str, Any]


class Spool:
    """A list of rows on disk. A row's place in it tells it apart, since ids can repeat across files."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._ends = array("q", [0])

    def append(self, row: Row) -> int:
        self._file.seek(0, os.SEEK_END)
        self._ends.append(self._ends[-1] + self._file.write(zlib.compress(json.dumps(row).encode(), 1)))
        return len(self) - 1

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, place: int) -> Row:
        self._file.seek(self._ends[place])
        return json.loads(zlib.decompress(self._file.read(self._ends[place + 1] - self._ends[place])))


@contextmanager
def spooling() -> Iterator[Spool]:
    with tempfile.TemporaryFile(prefix="storygen-") as file:
        yield Spool(file)
