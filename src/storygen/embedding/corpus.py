"""A corpus to search. Parsing a large file takes longer than a query, so the cache keeps it parsed."""

import json
from collections.abc import Sequence
from contextlib import suppress
from hashlib import file_digest
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128, xxh3_128_hexdigest

from storygen.embedding.cache_files import Cache, CacheFile, cache_folder
from storygen.embedding.kept_vectors import KEY, text_keys
from storygen.inputs.given import Stories, as_corpus, check_stories

_WORTH_KEEPING = 2000
_ENTRY = np.dtype([("key", KEY), ("end", "<i8")])


class Corpus(Sequence[str]):
    """The stories' texts, with their keys and their other columns."""

    def __init__(self, keys: np.ndarray, rows: Sequence[Any]) -> None:
        self.keys, self._rows = keys, rows

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, row: int) -> str:  # type: ignore[override]
        return self._rows[row][0]

    def columns(self, row: int) -> dict[str, Any]:
        return self._rows[row][1]


class _KeptRows(Sequence[Any]):
    """Only the rows that are looked at are parsed."""

    def __init__(self, ends: np.ndarray, body: np.ndarray) -> None:
        self._ends, self._body = ends, body

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, row: int) -> Any:  # type: ignore[override]
        return json.loads(self._body[self._ends[row - 1] if row else 0 : self._ends[row]].tobytes())


def open_corpus(stories: Stories | Corpus, column: str | None, cache: Cache) -> Corpus:
    if isinstance(stories, Corpus):
        return stories
    if not isinstance(stories, str | Path):
        if not all(isinstance(story, str) for story in stories):
            return _corpus(_read(stories, column))
        check_stories(stories)
        return _corpus([(story, {}) for story in stories])
    source, root = Path(stories), cache_folder(cache)
    if root is None or (content := _content(source)) is None:
        return _corpus(_read(stories, column))

    name = xxh3_128_hexdigest(json.dumps([str(source.absolute()), column]).encode())
    path, purpose = root / "corpora" / f"{name}.rows", f"{name} {content} {version('storygen')}"
    if (file := CacheFile.open(path, purpose)) and (body := file.body()) is not None:
        entries = np.frombuffer(file.index, _ENTRY)
        return Corpus(entries["key"], _KeptRows(entries["end"], body))
    corpus = _corpus(rows := _read(stories, column))
    if len(rows) >= _WORTH_KEEPING and _content(source) == content:
        lines = [json.dumps(row).encode() for row in rows]
        index = np.rec.fromarrays([corpus.keys, np.cumsum([len(line) for line in lines])], _ENTRY)
        # A cache that cannot be written is reported with the vectors.
        with suppress(OSError):
            CacheFile.write(path, purpose, index.tobytes(), b"".join(lines))
    return corpus


def _read(stories: Stories, column: str | None) -> list[tuple[str, dict[str, Any]]]:
    return [(story.text, story.columns) for story in as_corpus(stories, column)]


def _corpus(rows: list[tuple[str, dict[str, Any]]]) -> Corpus:
    return Corpus(text_keys(text for text, _ in rows), rows)


def _content(source: Path) -> str | None:
    """A hash of every byte, as sizes and dates can stay the same through an edit. None if it is no file here."""
    with suppress(OSError, RuntimeError):
        if source.expanduser().is_file():
            with source.expanduser().open("rb") as file:
                return file_digest(file, xxh3_128).hexdigest()
    return None
