"""Rows of CSV and TSV, whichever delimiter they really use."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile

from storygen.errors import StorygenError
from storygen.inputs.tables.grid import HEADER_SEARCH, Header, Row, could_be_name, find_header, grid_records
from storygen.inputs.tables.record import MAX_STORY_CHARACTERS, Record, is_prose
from storygen.inputs.text import TextFile

# Tried first, and kept for a file of one column: its commas and semicolons all belong to the stories.
_NO_DELIMITER = "\x1f"
_DELIMITERS = (_NO_DELIMITER, ",", ";", "\t", "|")
# Only spaces, or the code fence of a file pasted from a chat.
_NO_ROW = re.compile(r"\s*+(```\w*)?\s*")
_NUMBERED_LINE = re.compile(r"\d+[,;][^\s\d]")


def find_layout(text: TextFile, known: Sequence[str], *, may_be_prose: bool) -> tuple[str, Header] | None:
    """The delimiter that gives the likeliest header, and that header. None if the file is no table."""
    samples: dict[str, list[Row]] = {delimiter: [] for delimiter in _DELIMITERS}
    for delimiter, rows in samples.items():
        # A wrong delimiter may trip over quotes. A true fault is reported when the rows are read.
        with suppress(_BadQuotes):
            rows.extend(islice(_rows(text, delimiter, strict=False), HEADER_SEARCH))
    layouts = [
        (delimiter, header)
        for delimiter, rows in samples.items()
        if (header := find_header(rows, known)) and (not may_be_prose or _is_table(rows, header, delimiter))
    ]
    best = max(layouts, key=lambda layout: (*layout[1][:2], len(layout[1].names)), default=None)
    # In prose, a comma after a number has a space or more digits after it.
    commas = not may_be_prose or all(_NUMBERED_LINE.match(cells[0]) for _, cells in samples[_NO_DELIMITER] if cells)
    for delimiter in "\t|,;" if commas else "\t|":
        if header := _header_in_lieu(samples[delimiter], delimiter, best[1] if best else None):
            return delimiter, header
    return best


def _is_table(rows: Sequence[Row], header: Header, delimiter: str) -> bool:
    """A line such as `Summary`, or `Plot, counterplot and ruin`, makes no table of the prose around it."""
    if delimiter == "\t" and header.named > 1 and header.known:
        return True
    above = [" ".join(cells) for number, cells in rows if number < header.number and any(cells)]
    below = [cells for number, cells in rows if number > header.number and any(cells)]
    fitting = sum(len(cells) == len(header.names) for cells in below)
    if header.named == 1:
        return bool(header.known and len(header.names) == 1 and not any(map(_is_sentence, above)))
    plain = all(map(could_be_name, filter(None, header.names)))
    named = header.known or delimiter == "\t" or (fitting == len(below) and all(map(str.islower, header.names)))
    return bool(named and plain and sum(map(is_prose, above)) < min(2, fitting) and 2 * fitting > len(below))


def _is_sentence(line: str) -> bool:
    return is_prose(line) or line.rstrip().endswith((".", "!", "?"))


def _has_id(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and bool(re.fullmatch(r"[^\s\d]*+\d\S*", cells[0]))


def _header_in_lieu(rows: Sequence[Row], delimiter: str, rival: Header | None) -> Header | None:
    """Names for rows of stories that begin with an id, or with a title and a tab, and have no header above them."""
    filled = [(number, cells) for number, cells in rows if any(cells)]
    title = list(takewhile(lambda row: not _has_id(row[1]) and not any(map(is_prose, row[1][1:])), filled[:5]))
    if not (filled := filled[len(title) :]):
        return None
    (first, opening), numbered = filled[0], 2 * sum(_has_id(cells) for _, cells in filled) > len(filled)
    if not numbered and (delimiter != "\t" or rival or title):
        return None
    if rival and rival.number <= first - _has_id(opening) and (rival.known or rival.named > 1):
        return None
    width = len(opening)
    alike = [cells for _, cells in filled if len(cells) == width and (numbered or cells[0]) and not is_prose(cells[0])]
    stories = [any(len(cell) > 15 for cell in cells[1:]) for cells in alike]
    if len(alike) < 0.9 * len(filled) or 2 * sum(stories) < len(alike) or not any(stories):
        return None
    # Rows of prose above may be stories, and a story without quotes may have been cut at its own commas.
    if any(is_prose(" ".join(cells), 12) for _, cells in title) or (delimiter in ",;" and width > 2):
        return None
    names = ["id" if numbered else "column_1", *(f"column_{place}" for place in range(2, width + 1))]
    return Header(0, width, first - 1, names)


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
        widths = (len(cells) for number, cells in rows if cells and number > header.number)
        return all(width >= len(header.names) for width in widths)
    return False


def _rows(text: TextFile, delimiter: str, *, strict: bool, quoted: bool = True) -> Iterator[Row]:
    # The limit is the process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), 20 * MAX_STORY_CHARACTERS))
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
