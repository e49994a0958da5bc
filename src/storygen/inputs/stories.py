"""Stories and labelled triples from a user's files. Results go by order, so no row is ever dropped."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from storygen.errors import StorygenError, suggest
from storygen.inputs.tables.any_file import TEXT_SUFFIXES, read_records
from storygen.inputs.tables.record import MAX_STORY_CHARACTERS, Record, column_key, story_text
from storygen.inputs.text import TextFile

log = logging.getLogger("storygen")

_STORY_COLUMNS = ("text", "story", "summary", "plot", "synopsis", "story_text", "plot_summary")
# The task's own name comes first.
_TRIPLE_COLUMNS = (
    ("anchor_text", "anchortext", "anchor", "anchor_story"),
    ("text_a", "texta", "story_a"),
    ("text_b", "textb", "story_b"),
)
_LABEL_COLUMNS = ("text_a_is_closer", "textaiscloser", "a_is_closer")


class Triple(NamedTuple):
    anchor: str
    a: str
    b: str
    a_is_closer: bool | None


def read_stories(path: str | Path, column: str | None = None) -> list[str]:
    """The stories in a JSONL, JSON, CSV, TSV, Parquet, xlsx or text file, or in a folder of text files."""
    path = Path(path)
    if path.is_dir():
        return _read_folder(path)
    records = _all_records(path, [column_key(column)] if column else _STORY_COLUMNS)
    key = _given_column(records, column, path) if column else _story_column(records, path)
    return [record.story(key) for record in records]


def read_triples(path: str | Path, labelled: bool) -> list[Triple]:
    """Triples in the task's Track A columns. Unless `labelled`, labels are not read and are None."""
    records = _all_records(Path(path), _names_in_header_order())
    return _triples(records, labelled)


def read_every_story(path: str | Path) -> list[str]:
    """The distinct stories of a file that holds either stories or triples."""
    path = Path(path)
    if path.is_dir():
        return list(dict.fromkeys(_read_folder(path)))
    records = _all_records(path, [*_STORY_COLUMNS, *_names_in_header_order()])
    if any(name in records[0].cells for name in _TRIPLE_COLUMNS[1]):
        return list(dict.fromkeys(story for triple in _triples(records, False) for story in triple[:3]))
    key = _story_column(records, path)
    return list(dict.fromkeys(record.story(key) for record in records))


def _names_in_header_order() -> list[str]:
    groups = (*_TRIPLE_COLUMNS, _LABEL_COLUMNS)
    return [names[0] for names in groups] + [name for names in groups for name in names[1:]]


def _all_records(path: Path, known: Sequence[str]) -> list[Record]:
    records = list(read_records(path, known))
    if not records:
        raise StorygenError(f"{path}: has no rows. Check that it is the right file.")
    return records


def _triples(records: list[Record], labelled: bool) -> list[Triple]:
    anchor, a, b = (_triple_column(records[0], names) for names in _TRIPLE_COLUMNS)
    label = _triple_column(records[0], _LABEL_COLUMNS) if labelled else None
    return [
        Triple(record.story(anchor), record.story(a), record.story(b), record.truth(label) if label else None)
        for record in records
    ]


def _triple_column(first: Record, names: Sequence[str]) -> str:
    present = [name for name in names if name in first.cells]
    if names[0] in present or len(present) == 1:
        return present[0]
    if present:
        raise StorygenError(f"{first.where}: '{names[0]}' could be any of {', '.join(present)}. Rename the right one.")
    remedy = "Add the labels, true or false." if names == _LABEL_COLUMNS else "Name one of them so."
    raise StorygenError(f"{first.where}: has no column '{names[0]}', only {first.names()}. {remedy}")


def _given_column(records: list[Record], column: str, path: Path) -> str:
    key = column_key(column)
    if not any(key in record.cells for record in records):
        raise StorygenError(f"{path}: has no column '{column}'. {suggest(key, records[0].cells)}")
    return key


def _story_column(records: list[Record], path: Path) -> str:
    """The one column that is named for stories, or else the one that holds prose."""
    columns = dict.fromkeys(key for record in records[:100] for key in record.cells)
    named = [key for key in columns if key in _STORY_COLUMNS]
    prose = [key for key in columns if _holds_words(records, key, 9 if len(columns) > 1 else 2)]
    candidates = [key for key in named if key in prose] or named or prose
    if len(candidates) != 1:
        choices = ", ".join((candidates or list(columns))[:15]) or "it has none"
        raise StorygenError(
            f"{path}: it is unclear which column holds the stories ({choices}). "
            "Choose one with --column, or keep a single one named 'text'."
        )
    if not named:
        log.info("Reading the stories of %s from its column '%s'.", path, candidates[0])
    return candidates[0]


def _holds_words(records: list[Record], key: str, words: int) -> bool:
    cells = [record.cells.get(key) for record in records[:100]]
    return 2 * sum(isinstance(cell, str) and len(cell.split(maxsplit=words)) >= words for cell in cells) >= len(cells)


def _read_folder(folder: Path) -> list[str]:
    """One story to a file, in the order of their names, with `2.txt` before `10.txt`."""
    entries = sorted((path for path in folder.iterdir() if not path.name.startswith((".", "~$"))), key=_name_order)
    files = [path for path in entries if path.is_file() and path.suffix.lower() in TEXT_SUFFIXES]
    if not files:
        raise StorygenError(f"{folder}: holds no .txt or .md files. Give a folder of them, or one table of stories.")
    if others := sorted({path.name for path in entries} - {path.name for path in files}):
        log.warning(
            "%s: %d entries are not text files and are not read: %s", folder, len(others), ", ".join(others[:5])
        )
    stories = []
    for path in files:
        if path.stat().st_size > 4 * MAX_STORY_CHARACTERS:
            raise StorygenError(f"{path} is over the limit of {MAX_STORY_CHARACTERS:,} characters. Use a summary.")
        stories.append(story_text("".join(TextFile(path)), str(path)))
    return stories


def _name_order(path: Path) -> tuple[list[str], str]:
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", path.stem.casefold())], path.name
