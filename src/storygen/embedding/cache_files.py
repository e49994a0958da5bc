"""The files of the cache. Each is written once and proves itself, so any number of processes may share a folder.

A file is a line of JSON, an index and a body. The line has the body's checksum and the index's length, and begins with
the checksum of all that, of the index, and of what the file is for.
"""

import json
import mmap
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128_hexdigest

from storygen.files import replacing

CACHE_FORMAT = 1
# True is the usual folder, and False keeps nothing.
Cache = bool | str | Path


def cache_folder(cache: Cache) -> Path | None:
    if cache is True:
        usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "storygen")
        cache = os.environ.get("STORYGEN_CACHE") or usual
    return Path(cache).expanduser() if cache else None


@dataclass(frozen=True)
class CacheFile:
    path: Path
    index: bytes
    _start: int
    _checksum: str

    @classmethod
    def write(cls, path: Path, purpose: str, index: bytes, body: Any) -> "CacheFile":
        checksum = xxh3_128_hexdigest(body)
        about = json.dumps({"format": CACHE_FORMAT, "index": len(index), "body": checksum}).encode()
        # Arithmetic on a mapped body is quick only if it starts at a round offset.
        about += b" " * (-(len(about) + 1 + len(index)) % 32) + b"\n"
        start = _seal(purpose, about, index) + about + index
        with replacing(path) as temporary, temporary.open("wb") as file:
            file.write(start)
            file.write(body)
        return cls(path, index, len(start), checksum)

    @classmethod
    def open(cls, path: Path, purpose: str) -> "CacheFile | None":
        """None for a file that is missing, damaged, of another format or for another purpose."""
        with suppress(OSError, ValueError, LookupError, TypeError), path.open("rb") as file:
            seal, about = file.read(32), file.readline(200)
            header = json.loads(about)
            index = file.read(min(header["index"], path.stat().st_size))
            if seal == _seal(purpose, about, index):
                return cls(path, index, file.tell(), header["body"])
        return None

    def body(self) -> np.ndarray | None:
        """Its bytes, or None if they are not those that were written. The file stays open while they are held."""
        with suppress(OSError, ValueError), self.path.open("rb") as file:
            body = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8, offset=self._start)
            if xxh3_128_hexdigest(body.data) == self._checksum:
                return body
        return None


def _seal(purpose: str, about: bytes, index: bytes) -> bytes:
    return xxh3_128_hexdigest(f"{CACHE_FORMAT} {purpose}".encode() + about + index).encode()
