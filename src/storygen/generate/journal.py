"""The append-only journal: DIR/journal/BLOCK/WRITER.jsonl, one line for each finished request."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from storygen.errors import StorygenError, explain
from storygen.generate.records import History, Record, decode, encode

BLOCK_SIZE = 128


def block_ids(block: int) -> range:
    return range(block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE)


def blocks_for(tuples: int) -> range:
    return range(-(-tuples // BLOCK_SIZE))


def block_name(block: int) -> str:
    return f"{block:06d}"


def stored_blocks(journal: Path) -> list[int]:
    return sorted(int(folder.name) for folder in journal.glob("[0-9]*") if folder.name.isdecimal())


def file_stamps(journal: Path, block: int) -> dict[str, list[int]]:
    """The size and time of each of a block's files. Whatever was worked out from them holds while these do."""
    try:
        entries = list(os.scandir(journal / block_name(block)))
    except FileNotFoundError:
        return {}
    files = [entry for entry in entries if entry.name.endswith(".jsonl") and not entry.name.startswith(".")]
    return {entry.name: _stamp(entry.stat()) for entry in files}


def _stamp(status: os.stat_result) -> list[int]:
    return [status.st_size, status.st_mtime_ns]


class Block:
    """The records of one range of tuples. It appends only to a file of its own making."""

    def __init__(self, journal: Path, number: int) -> None:
        self.number = number
        self.histories: dict[int, History] = {}
        # `file, line N` for each damaged line.
        self.damage: list[str] = []
        # Damaged lines, and torn ones.
        self.bad_lines = 0
        # Taken before reading, so that a file which grows meanwhile is never taken for read.
        self.stamps = file_stamps(journal, number)
        self._folder = journal / block_name(number)
        self._own_path = self._folder / f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:12]}.jsonl"
        self._own_file: BinaryIO | None = None
        self._unsynced = False
        # After a failed write the last line may be torn, so nothing more is appended.
        self._fault: OSError | None = None
        for name in sorted(self.stamps):
            self._read(name)

    def history(self, tuple_id: int) -> History:
        return self.histories.get(tuple_id) or History(tuple_id)

    def append(self, record: Record) -> None:
        line = encode(record)
        with self._reporting_disk_faults():
            if self._fault:
                raise self._fault
            if self._own_file is None:
                self._folder.mkdir(parents=True, exist_ok=True)
                self._own_file = self._own_path.open("xb", buffering=0)
            while line:
                line = line[self._own_file.write(line) :]
        self._unsynced = True
        self._add(record)

    def sync(self) -> None:
        """May run on another thread than the one that appends and closes."""
        if self._unsynced and (file := self._own_file):
            self._unsynced = False
            try:
                with self._reporting_disk_faults(), suppress(ValueError):
                    os.fsync(file.fileno())
            except StorygenError:
                if not file.closed:
                    raise

    def close(self) -> None:
        if self._own_file is not None and not self._own_file.closed:
            with self._reporting_disk_faults(), self._own_file as file:
                os.fsync(file.fileno())
                self.stamps[self._own_path.name] = _stamp(os.fstat(file.fileno()))

    def _read(self, name: str) -> None:
        ids = block_ids(self.number)
        with (self._folder / name).open("rb") as file:
            for number, line in enumerate(file, 1):
                record = decode(line)
                if record is not None and record.id in ids:
                    self._add(record)
                elif line.strip():
                    self.bad_lines += 1
                    # A last line with no end was being written when its job stopped, which is no damage.
                    if line.endswith(b"\n"):
                        self.damage.append(f"journal/{self._folder.name}/{name}, line {number}")

    def _add(self, record: Record) -> None:
        if record.id not in self.histories:
            self.histories[record.id] = History(record.id)
        self.histories[record.id].add(record)

    @contextmanager
    def _reporting_disk_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._fault = error
            raise StorygenError(
                f"{self._own_path}: cannot be written. {explain(error)} Finished work is saved: "
                "run the same command again."
            ) from None
