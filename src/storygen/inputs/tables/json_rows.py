"""Rows of JSONL, which is streamed, and of JSON."""

import json
import re
from collections.abc import Collection, Iterator
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import Any

from storygen.errors import StorygenError
from storygen.inputs.tables.record import AMBIGUOUS, Record, column_key, make_record, shown
from storygen.inputs.text import TextFile

MAX_DOCUMENT_CHARACTERS = 200_000_000

# Besides space: commas, comments, and the code fence of a file pasted from a chat.
_BETWEEN_VALUES = re.compile(r"(?:[\s,]+|(?:#|//)[^\n]*|```\w*)*+")
_WHOLE_LINE = re.compile(r'\{".*\}\s*')


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON parsers silently keep the last of two values with one key."""
    result = dict(pairs)
    if len(result) < len(pairs):
        seen: dict[str, Any] = {}
        for key, value in pairs:
            if seen.setdefault(key, value) != value:
                result[key] = AMBIGUOUS
    return result


# Not strict: people type line breaks and tabs inside a story's quotes.
_DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)


def json_records(text: TextFile, known: Collection[str]) -> Iterator[Record]:
    path, values = text.path, _values(text)
    first, second = next(values, None), next(values, None)
    if first is None:
        return
    if second is None and (rows := _rows_within(first[1], path, known)) is not None:
        for number, row in enumerate(rows, 1):
            yield _record(f"{path}, row {number}", row)
        return
    for line, value in chain([first], [second] if second else [], values):
        yield _record(f"{path}, line {line}", value)


def _values(text: TextFile) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line number. A broken line of JSONL gives its error in place of a value."""
    path, lines = text.path, enumerate(text, 1)
    opening = list(islice(filter(str.strip, text), 3))
    one_to_a_line = len(opening) > 1 and all(_WHOLE_LINE.fullmatch(line) for line in opening[1:])
    one_to_a_line = one_to_a_line and not opening[0].rstrip().endswith("[") and opening[0].startswith("{")
    for number, line in lines:
        try:
            found = list(_parse(line, number, path))
        except StorygenError as error:
            if one_to_a_line:
                yield number, error
                continue
            document = StringIO()
            for rest in chain([line], (rest for _, rest in lines)):
                if document.write(rest) and document.tell() > MAX_DOCUMENT_CHARACTERS:
                    raise StorygenError(
                        f"{path}: line {number} is no complete JSON value, and a JSON document may have at most "
                        f"{MAX_DOCUMENT_CHARACTERS:,} characters. Save it as JSONL, one row to a line."
                    ) from None
            yield from _parse(document.getvalue(), number, path)
            return
        one_to_a_line |= bool(found)
        yield from found


def _parse(text: str, line: int, path: Path) -> Iterator[tuple[int, Any]]:
    start = end = 0
    first_line = line
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            at = first_line + text.count("\n", 0, min(error.pos, len(text.rstrip())))
            comma = text.startswith(("]", "}"), error.pos) and text[: error.pos].rstrip().endswith(",")
            cause = "a comma after the last item, before the bracket" if comma else error.msg.removesuffix(" at")
            raise StorygenError(
                f"{path}, line {at}: invalid JSON: {cause} at column {error.colno}. "
                "Mend the line, and check that the file was not cut short."
            ) from None
        except (RecursionError, ValueError):
            raise StorygenError(
                f"{path}, line {line}: is nested too deeply, or holds a number with thousands of digits. Simplify it."
            ) from None
        yield line, value


def _rows_within(document: Any, path: Path, known: Collection[str]) -> list[Any] | None:
    """The rows of a list, of a data frame saved by pandas, or of a list under one key. None for a single row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    wanted = [value for name, value in document.items() if column_key(name) in known]
    # A data frame's columns are all lists or all mappings.
    if not any(all(isinstance(value, kind) for value in wanted) for kind in (list, dict)):
        return None
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list):
        if not all(isinstance(row, list) and len(row) == len(names) for row in data):
            raise StorygenError(f"{path}: a row of 'data' does not match 'columns'. Save it as JSONL.")
        return [dict(zip(map(str, names), row, strict=True)) for row in data]
    if wanted:
        return _rows_of_columns(document, path)
    lists = [name for name, value in document.items() if isinstance(value, list) and value and _is_row(value[0])]
    if len(lists) > 1:
        raise StorygenError(f"{path}: holds several lists ({shown(lists)}). Save the one you mean by itself.")
    return document[lists[0]] if lists else None


def _is_row(item: Any) -> bool:
    """A list of tags in a file's only row is no list of stories."""
    return isinstance(item, dict) or (isinstance(item, str) and len(item.split(maxsplit=3)) > 3)


def _rows_of_columns(document: dict[str, Any], path: Path) -> list[dict[str, Any]]:
    columns = {
        name: dict(enumerate(cells)) if isinstance(cells, list) else cells
        for name, cells in document.items()
        if isinstance(cells, list | dict)
    }
    index = next(iter(columns.values())).keys()
    if any(cells.keys() != index for cells in columns.values()):
        raise StorygenError(f"{path}: its columns differ in length. Save it as JSONL, one row to a line.")
    return [{name: cells[key] for name, cells in columns.items()} for key in index]


def _record(where: str, value: Any) -> Record:
    if isinstance(value, dict):
        return make_record(where, value.items())
    if isinstance(value, str):
        return Record(where, {"text": value})
    fault = f'{where}: is not an object such as {{"text": "..."}}. Mend it or remove it.'
    return Record(where, {}, fault=str(value) if isinstance(value, StorygenError) else fault)
