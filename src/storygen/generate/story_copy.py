"""DIR/stories/: the run's own copy of the user's stories, which nothing else can give again.

A story's place in it is its tuple's id. Each part is named for its first id, its number of stories, its size and its
checksum, so a part is never overwritten, and one that is cut short, edited or swapped is known by its name.
"""

import json
import re
import shutil
import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from storygen.errors import StorygenError
from storygen.files import replacing, write_text
from storygen.generate.given_story import GivenStory

COPY_FORMAT = 1
PART_SIZE = 512
_NAME = re.compile(r"(\d{9})-(\d+)-(\d+)-([0-9a-f]{8})\.jsonl")
_PARTS_IN_MEMORY = 16


class Part(NamedTuple):
    first: int
    end: int
    checksum: int
    path: Path


class StoryCopy:
    """Stories that are added wait in a temporary folder until `save`, so that a failed start changes nothing."""

    def __init__(self, run: Path, must_exist: bool) -> None:
        self.folder = run / "stories"
        self._index = _read_index(self.folder / "index.json")
        self._index_lost = must_exist and not self._index
        self._parts = _parts_in(self.folder)
        self._read: dict[Path, list[GivenStory]] = {}
        self._waiting: TemporaryDirectory[str] | None = None
        self.count: int = max(self._index.get("count", 0), self._parts[-1].end if self._parts else 0)
        # By the name of each file or dataset that was taken in, how many of its texts were skipped for each reason.
        self.sources: dict[str, dict[str, int]] = dict(self._index.get("sources", {}))
        # The files given to --exclude, which hold for later stories too.
        self.exclude: list[str] = list(self._index.get("exclude", []))

    @property
    def names(self) -> list[str]:
        return list(self.sources)

    @property
    def skipped(self) -> dict[str, int]:
        return dict(sum(map(Counter, self.sources.values()), Counter[str]()).most_common())

    def story(self, tuple_id: int) -> GivenStory:
        place = bisect_right(self._parts, tuple_id, key=lambda part: part.first) - 1
        if place < 0 or tuple_id >= (part := self._parts[place]).end:
            raise self._loss(f"has no story {tuple_id:,}")
        if part.path not in self._read:
            if (stories := _stories_in(part)) is None:
                raise self._loss(f"{part.path.name} is damaged")
            if len(self._read) >= _PARTS_IN_MEMORY:
                del self._read[next(iter(self._read))]
            self._read[part.path] = stories
        return self._read[part.path][tuple_id - part.first]

    def check(self) -> None:
        if gaps := self.gaps():
            raise self._loss(f"stories {gaps[0].start:,} to {gaps[0].stop - 1:,} are missing or damaged")
        if self._index_lost and not self.sources:
            raise self._loss("index.json is missing or damaged" if self._parts else "is missing")

    def gaps(self) -> list[range]:
        ends, firsts = [0, *(part.end for part in self._parts)], [*(part.first for part in self._parts), self.count]
        return [gap for gap in map(range, ends, firsts) if gap]

    def stamp(self, ids: range) -> list[str]:
        """Stands for the stories with these ids."""
        start = max(0, bisect_right(self._parts, ids.start, key=lambda part: part.first) - 1)
        parts = self._parts[start : bisect_right(self._parts, ids.stop - 1, key=lambda part: part.first)]
        return [f"{part.path.name} {part.path.stat().st_mtime_ns}" for part in parts]

    def intact(self) -> Iterator[tuple[int, GivenStory]]:
        """Every story that can be read, with its id. A part that cannot becomes a gap."""
        for part in list(self._parts):
            if (stories := _stories_in(part)) is None:
                self._parts.remove(part)
            yield from enumerate(stories or (), part.first)

    def add(self, first: int, stories: Sequence[GivenStory]) -> None:
        self._waiting = self._waiting or TemporaryDirectory(prefix="storygen-stories-")
        data = "".join(json.dumps(story._asdict(), ensure_ascii=False) + "\n" for story in stories).encode(
            "utf-8", "replace"
        )
        checksum = zlib.crc32(data)
        path = Path(self._waiting.name, f"{first:09d}-{len(stories)}-{len(data)}-{checksum:08x}.jsonl")
        path.write_bytes(data)
        self._parts = sorted([*self._parts, Part(first, first + len(stories), checksum, path)])
        self.count = max(self.count, first + len(stories))

    def save(self, place_aside: Callable[[str], Path]) -> None:
        """The caller holds the lock of the run's recipe."""
        if self._waiting:
            own = {part.path.name for part in self._parts}
            if any(part.path.name not in own and _stories_in(part) for part in _parts_in(self.folder)):
                raise StorygenError(f"{self.folder}: another job has just added stories. Run the command again.")
            for number, part in enumerate(self._parts):
                if part.path.parent != self.folder:
                    self._parts[number] = self._move_in(part, place_aside)
            self._waiting.cleanup()
            self._waiting, self._read = None, {}
        index = {"format": COPY_FORMAT, "count": self.count, "sources": self.sources, "exclude": self.exclude}
        if index != self._index:
            write_text(self.folder / "index.json", json.dumps(index, indent=1) + "\n")
            self._index = index

    def _move_in(self, part: Part, place_aside: Callable[[str], Path]) -> Part:
        moved = part._replace(path=self.folder / part.path.name)
        if _stories_in(moved) is None:
            if moved.path.exists():
                moved.path.rename(place_aside(moved.path.name))
            with replacing(moved.path) as temporary:
                shutil.move(part.path, temporary)
        return moved

    def _loss(self, what: str) -> StorygenError:
        return StorygenError(
            f"{self.folder}: {what}. This is the run's copy of your stories. Copy the folder from the original, or "
            "restore it with `storygen run --from FILE`, giving the same stories and the same --exclude as before."
        )


def _read_index(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        index = json.loads(path.read_bytes())
        if index["format"] > COPY_FORMAT:
            raise StorygenError(f"{path}: is in format {index['format']}, from a newer storygen. Upgrade storygen.")
        if [type(index[key]) for key in ("count", "sources", "exclude")] == [int, dict, list]:
            return dict(index)
    return {}


def _parts_in(folder: Path) -> list[Part]:
    """Those of the right size, in order."""
    parts: list[Part] = []
    for path in sorted(folder.glob("*.jsonl")):
        if (named := _NAME.fullmatch(path.name)) and path.stat().st_size == int(named[3]):
            first = int(named[1])
            if not parts or first >= parts[-1].end:
                parts.append(Part(first, first + int(named[2]), int(named[4], 16), path))
    return parts


def _stories_in(part: Part) -> list[GivenStory] | None:
    try:
        data = part.path.read_bytes()
    except FileNotFoundError:
        return None
    return [GivenStory(**json.loads(line)) for line in data.splitlines()] if zlib.crc32(data) == part.checksum else None
