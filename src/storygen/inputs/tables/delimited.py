"""Rows of CSV and TSV, whichever delimiter they really use."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from storygen.errors import StorygenError
from storygen.inputs.tables.grid import HEADER_SEARCH, Header, Row, find_header, grid_records
from storygen.inputs.tables.record import MAX_STORY_CHARACTERS, Record
from storygen.inputs.text import TextFile

# Tried first, and kept for a file of one column: its commas and semicolons all belong to the stories.
_NO_DELIMITER = "\x1f"
_DELIMITERS = (_NO_DELIMITER, ",", ";", "\t", "|")
# Only spaces, or the code fence of a file pasted from a chat.
_NO_ROW = re.compile(r"\s*+(```\w*)?\s*")


def find_layout(text: TextFile, known: Sequence[str]) -> tuple[str, Header] | None:
    """The delimiter that gives the likeliest header, and that header."""
    layouts = []
    for delimiter in _DELIMITERS:
        rows: list[Row] = []
        # A wrong delimiter may trip over quotes. A true fault is reported when the rows are read.
        with suppress(_BadQuotes):
            rows.extend(islice(_rows(text, delimiter, strict=False), HEADER_SEARCH))
        if header := find_header(rows, known):
            layouts.append((delimiter, header))
    return max(layouts, key=lambda layout: (*layout[1][:2], len(layout[1].names)), default=None)


def delimited_records(text: TextFile, delimiter: str, header: Header) -> Iterator[Record]:
    quoted = delimiter != "\t" or not _has_bare_tabs(text, header)
    rows = _rows(text, delimiter, strict=True, quoted=quoted)
    return grid_records(str(text.path), rows, header, delimited=True)


class _BadQuotes(StorygenError):
    pass


def _has_bare_tabs(text: TextFile, header: Header) -> bool:
    """Whether cells were joined with tabs and never quoted, so that a story's opening quote is its own."""
    try:
        for _ in _rows(text, "\t", strict=True):
            pass
    except _BadQuotes:
        rows = _rows(text, "\t", strict=True, quoted=False)
        return all(len(cells) in (0, len(header.names)) for number, cells in rows if number > header.number)
    return False


def _rows(text: TextFile, delimiter: str, *, strict: bool, quoted: bool = True) -> Iterator[Row]:
    # The limit is the process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_STORY_CHARACTERS))
    quote = '"' if quoted else None
    number, line = 0, ""

    def lines() -> Iterator[str]:
        nonlocal line
        for line in text:  # noqa: UP028 (the last line is looked at below)
            yield line

    reader = csv.reader(lines(), delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=strict)
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [] if _NO_ROW.fullmatch(line) else cells
    except csv.Error as error:
        cause = "a cell is too long" if "field limit" in str(error) else "a quote is not closed, or text follows it"
        raise _BadQuotes(
            f'{text.path}, row {number + 1}: {cause}. Put a story in double quotes, and write each " inside it as "".'
        ) from None
