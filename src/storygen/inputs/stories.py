"""Stories and labelled triples from a user's files. Results go by order, so no row is ever dropped."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from storygen.errors import StorygenError, suggest
from storygen.inputs.compression import check_packed, format_suffix
from storygen.inputs.sources import table_files
from storygen.inputs.tables.any_file import TEXT_SUFFIXES, read_records
from storygen.inputs.tables.prose import prose_records
from storygen.inputs.tables.record import AMBIGUOUS, Record, UnusableStory, column_key, is_missing, is_prose
from storygen.inputs.text import TextFile

log = logging.getLogger("storygen")

_STORY_COLUMNS = ("text", "story", "summary", "plot", "synopsis", "story_text", "plot_summary")
_ID_COLUMNS = ("id", "story_id", "plot_id", "doc_id", "movie_id", "book_id", "wikipedia_id", "uid", "uuid", "file")
_TITLE_COLUMNS = ("title", "story_title", "movie_title", "book_title", "name")
_URL_COLUMNS = ("url", "source_url", "link", "uri", "address", "wiki_page", "source")
# The task's own name comes first.
_TRIPLE_COLUMNS = (
    ("anchor_text", "anchortext", "anchor", "anchor_story"),
    ("text_a", "texta", "story_a"),
    ("text_b", "textb", "story_b"),
)
_LABEL_COLUMNS = ("text_a_is_closer", "textaiscloser", "a_is_closer")
_TRIPLE_NAMES = [name for names in zip_longest(*_TRIPLE_COLUMNS, _LABEL_COLUMNS) for name in names if name]


class Triple(NamedTuple):
    anchor: str
    a: str
    b: str
    a_is_closer: bool | None


class Story(NamedTuple):
    text: str
    # Such as `stories.csv, row 4`.
    where: str
    id: str | None
    title: str | None
    url: str | None
    # Every other column, under its name in the file, with values that JSON can hold.
    columns: dict[str, Any]
    # Why the text is empty: `empty`, `not_text`, `too_long` or `unreadable`.
    problem: str | None = None


def stream_stories(source: str | Path, column: str | None = None, *, keep_unusable: bool = False) -> Iterator[Story]:
    """The stories of a file, a folder or a Hub dataset. An unusable row is an error, unless it is to be kept."""
    for first, records in _files(source, [column_key(column)] if column else _STORY_COLUMNS, texts=True):
        key = _story_column(first, column)
        yield from (story_of(record, key, keep_unusable) for record in records)


def read_stories(source: str | Path, column: str | None = None) -> list[str]:
    return [story.text for story in stream_stories(source, column)]


def read_triples(source: str | Path, labelled: bool) -> list[Triple]:
    """Triples in the task's Track A columns. Unless `labelled`, labels are not read and are None."""
    files = _files(source, _TRIPLE_NAMES, texts=False)
    return [triple for first, records in files for triple in _triples(first[0], records, labelled)]


def read_every_story(source: str | Path) -> list[str]:
    """The distinct stories of a source that holds either stories or triples."""
    stories: list[str] = []
    for first, records in _files(source, [*_STORY_COLUMNS, *_TRIPLE_NAMES], texts=True):
        if any(name in first[0].cells for name in _TRIPLE_COLUMNS[1]):
            stories += (story for triple in _triples(first[0], records, False) for story in triple[:3])
        else:
            key = _story_column(first, None)
            stories += (record.story(key) for record in records)
    return list(dict.fromkeys(stories))


def story_of(record: Record, key: str, keep_unusable: bool = False) -> Story:
    try:
        text, problem = record.story(key), None
    except UnusableStory as error:
        if not keep_unusable:
            raise
        text, problem = "", error.problem
    columns = {name: _plain(record.cells[own]) for name in record.spelt if (own := column_key(name)) not in (key, "")}
    given = {column_key(name): value for name, value in columns.items() if not is_missing(value)}
    ids, titles, urls = (
        (_label(given[name]) for name in names if name in given)
        for names in (_ID_COLUMNS, _TITLE_COLUMNS, _URL_COLUMNS)
    )
    url = next((url for url in urls if "://" in url or url.startswith("www.")), None)
    return Story(text, record.where, next(ids, None), next(titles, None), url, columns, problem)


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or isinstance(value, int):
        return value
    text = json.dumps(value, ensure_ascii=False, skipkeys=True, default=_as_text)
    return json.loads(_plain(text), parse_constant=lambda _: None)


def _as_text(value: Any) -> str | None:
    return None if value is AMBIGUOUS or isinstance(value, bytes) else getattr(value, "isoformat", value.__str__)()


def _label(value: Any) -> str:
    """A data frame turns whole ids into floats as soon as one is missing."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _files(source: str | Path, known: Sequence[str], texts: bool) -> Iterator[tuple[list[Record], Iterator[Record]]]:
    """For each file, its first sound records, which tell its columns, and all of its records."""
    paths = table_files(source, texts=texts)
    found, in_folder = False, Path(source).expanduser().is_dir()
    for path in paths:
        if in_folder and format_suffix(path) in TEXT_SUFFIXES:
            records = _story_file(path)
        else:
            records = read_records(path, known, keep_faulty=True)
        if first := list(islice(records, 100)):
            found = True
            if not (sound := [record for record in first if record.cells or not record.fault]):
                raise StorygenError(first[0].fault)
            yield sound, chain(first, records)
        elif len(paths) > 1:
            log.warning("%s has no rows.", path)
    if not found:
        raise StorygenError(f"{source}: has no rows. Check that it is the right file.")


def _story_file(path: Path) -> Iterator[Record]:
    """One file of a folder of texts, in which a file that cannot be read is one unusable story."""
    try:
        check_packed(path)
        text = TextFile(path)
        numbered = [bool(re.match(r"[\w/-]*\d\t", line)) for line in islice(filter(str.strip, text), 20)]
        if len(numbered) > 1 and all(numbered):
            yield from read_records(path, _STORY_COLUMNS, keep_faulty=True)
            return
        for record in prose_records(text, one_story=True):
            yield Record(record.where, {**record.cells, "file": path.name}, ["file"])
    except StorygenError as error:
        yield Record(str(path), {"text": None, "file": path.name}, ["file"], str(error))


def _triples(first: Record, records: Iterator[Record], labelled: bool) -> Iterator[Triple]:
    anchor, a, b = (_triple_column(first, names) for names in _TRIPLE_COLUMNS)
    label = _triple_column(first, _LABEL_COLUMNS) if labelled else None
    for record in records:
        yield Triple(record.story(anchor), record.story(a), record.story(b), record.truth(label) if label else None)


def _triple_column(first: Record, names: Sequence[str]) -> str:
    present = [name for name in names if name in first.cells]
    if names[0] in present or len(present) == 1:
        return present[0]
    if present:
        raise StorygenError(f"{first.where}: '{names[0]}' could be any of {', '.join(present)}. Rename the right one.")
    remedy = "Add the labels, true or false." if names == _LABEL_COLUMNS else "Name one of them so."
    raise StorygenError(f"{first.where}: has no column '{names[0]}', only {first.names()}. {remedy}")


def _story_column(records: list[Record], given: str | None) -> str:
    """The column that was asked for, or the one that is named for stories, or else the one that holds prose."""
    path = re.sub(r", (row|line) \d+$", "", records[0].where)
    columns = dict.fromkeys(key for record in records for key in record.cells)
    if given and records[0].spelt != ["file"]:
        if column_key(given) not in columns:
            raise StorygenError(f"{path}: has no column '{given}'. {suggest(column_key(given), columns)}")
        return column_key(given)
    named = [key for key in columns if key in _STORY_COLUMNS]
    words = 9 if len(columns) > 1 else 2
    prose = [key for key in columns if 2 * sum(is_prose(row.cells.get(key), words) for row in records) >= len(records)]
    candidates = [key for key in named if key in prose] or named or prose
    if not candidates and list(columns) == ["id", "column_2"]:
        candidates = ["column_2"]
    if len(candidates) != 1:
        choices = ", ".join((candidates or list(columns))[:15]) or "it has none"
        raise StorygenError(
            f"{path}: it is unclear which column holds the stories ({choices}). "
            "Choose one with --column, or keep a single one named 'text'."
        )
    if not named:
        log.info("Reading the stories of %s from its column '%s'.", path, candidates[0])
    return candidates[0]
