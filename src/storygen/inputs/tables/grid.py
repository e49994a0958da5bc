"""From the cells of a sheet or a delimited file to records: finding the header, and passing over blank rows."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from storygen.errors import StorygenError
from storygen.inputs.tables.record import Record, column_key, is_prose, make_record

log = logging.getLogger("storygen")

# How many rows are searched for the header.
HEADER_SEARCH = 100

# A row's number as a spreadsheet shows it, and its cells.
Row = tuple[int, Sequence[Any]]


class Header(NamedTuple):
    # Headers compare by these two: the more known names, then the more names, the likelier.
    known: int
    named: int
    number: int
    names: list[str]


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def find_header(rows: Sequence[Row], known: Collection[str]) -> Header | None:
    """The likeliest header. What stands above it is a title."""
    best: Header | None = None
    for number, cells in rows:
        names = _names(cells)
        given = [name for name in names if name]
        if not given or max(map(len, given)) > 200:
            continue
        others = [name for name in given if column_key(name) not in known]
        header = Header(len(given) - len(others), len(given), number, names)
        # A row of data may have a cell such as `summary`, so only a row of plain names displaces a known header.
        if not all(map(could_be_name, others)) and (not header.known or (best and best.known)):
            continue
        # A title such as `Summary` gives way to the header below it.
        if best is None or header[:2] > best[:2] or (header[:2] == best[:2] and not others and names != best.names):
            best = header
    if best and not best.known:
        above = [cell for number, cells in rows if number < best.number for cell in cells]
        if any(map(is_prose, above)):
            return None
    return best


def _names(cells: Sequence[Any]) -> list[str]:
    return ["" if is_blank(cell) else str(cell).strip() for cell in cells]


def could_be_name(cell: str) -> bool:
    return len(cell) <= 40 and len(cell.split()) <= 3 and bool(re.match(r"[^\W\d].*(?<![.!?])$", cell))


def no_header(source: object, known: Sequence[str]) -> StorygenError:
    return StorygenError(
        f"{source}: has no header row. Add a first row that names the columns, such as: {', '.join(known[:5])}."
    )


def grid_records(source: str, rows: Iterable[Row], header: Header, *, delimited: bool) -> Iterator[Record]:
    """In a `delimited` file, cells past the header's end mean that a delimiter has cut a story in two."""
    width = max(place for place, name in enumerate(header.names, 1) if name)
    blanks: list[int] = []
    between: list[int] = []
    for number, cells in rows:
        where = f"{source}, row {number}"
        if number <= header.number:
            if not all(map(is_blank, cells)) and _names(cells) != header.names:
                log.info("%s is read as a title above the table.", where)
            continue
        # A lone `""` is how CSV writes an empty value.
        if all(map(is_blank, cells)) and not (delimited and len(header.names) == 1 and list(cells) == [""]):
            blanks = [*blanks[:10], number]
            continue
        between, blanks = (between + blanks)[:11], []
        if [str(cell).strip() for cell in cells[:width]] == header.names[:width]:
            log.warning("%s repeats the header, and is not read as a story.", where)
            continue
        if delimited and not all(map(is_blank, cells[width:])):
            remedy = "Put double quotes around text that holds the delimiter, or name every column."
            yield Record(where, {}, fault=f"{where}: has {len(cells)} cells under a header of {width}. {remedy}")
            continue
        yield make_record(where, zip(header.names, [*cells, *[None] * width], strict=False), number)
    if between and header.named == 1:
        # With one column, a blank row cannot be told from a story that was left out.
        listed = ", ".join(map(str, between[:10])) + (", ..." if len(between) > 10 else "")
        log.warning("%s: blank rows are not counted as stories (row %s).", source, listed)
