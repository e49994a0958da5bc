"""Telling a file's format from its content, since extensions are often wrong."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from storygen.errors import StorygenError
from storygen.inputs.tables.delimited import delimited_records, find_layout
from storygen.inputs.tables.grid import no_header
from storygen.inputs.tables.json_rows import json_records
from storygen.inputs.tables.record import Record
from storygen.inputs.tables.workbook import workbook_records
from storygen.inputs.text import TextFile

log = logging.getLogger("storygen")

TEXT_SUFFIXES = (".txt", ".md", ".text")
JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")

_PICKLE = "is a pickle, which is never loaded because it can run code. Save it as Parquet or JSONL."
_REFUSED = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): _PICKLE,
    (b"\x93NUMPY",): "holds a NumPy array, not stories. Give the file of stories.",
    (b"\xd0\xcf\x11\xe0",): "is an old or password-protected Office file. Save it as xlsx or CSV, with no password.",
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9"): "is compressed. Unpack it first.",
    (b"%PDF", b"{\\rtf"): "is a formatted document. Save the stories as plain text, CSV or JSONL.",
    (b"version https://git-lfs",): "is only a Git LFS pointer. Fetch the file with `git lfs pull`.",
}
_JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([{"\[\]]|$))')


def read_records(path: Path, known: Sequence[str]) -> Iterator[Record]:
    """Every row of a file, in order. The `known` column keys help to find a header below a title."""
    start = _first_bytes(path)
    if start.startswith(b"PAR1"):
        from storygen.inputs.tables.parquet import parquet_records

        return parquet_records(path)
    if start.startswith(b"PK\x03\x04"):
        return workbook_records(path, known)
    text, suffix = TextFile(path), path.suffix.lower()
    first_line = next((line for line in text if line.strip()), None)
    if first_line is None:
        return iter(())
    if _JSON_START.match(first_line):
        return json_records(text, known)
    layout = find_layout(text, known)
    if not (layout and layout[1].known):
        if suffix in JSON_SUFFIXES:
            return json_records(text, known)
        if suffix in TEXT_SUFFIXES:
            return _line_records(text)
    if layout is None:
        raise no_header(path, known)
    return delimited_records(text, *layout)


def _first_bytes(path: Path) -> bytes:
    if path.suffix.lower() in (".pkl", ".pickle", ".joblib", ".pt"):
        raise StorygenError(f"{path}: {_PICKLE}")
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or a device"
        raise StorygenError(f"{path}: is {kind}. Give a JSONL, JSON, CSV, TSV, Parquet or xlsx file.")
    try:
        with path.open("rb") as file:
            start = file.read(32)
    except OSError as error:
        raise StorygenError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    for marks, problem in _REFUSED.items():
        if start.startswith(marks):
            raise StorygenError(f"{path}: {problem}")
    return start


def _line_records(text: TextFile) -> Iterator[Record]:
    path = text.path
    lines = {number: line for number, line in enumerate(text, 1) if line.strip()}
    steps = {number + 1 in lines for number in list(lines)[:-1]}
    if len(steps) > 1:
        raise StorygenError(
            f"{path}: has blank lines between some lines only, so it is unclear where a story ends. "
            "Put one story on each line, or each story in a text file of its own and give their folder."
        )
    log.info("Reading each line of %s as one story.", path)
    return (Record(f"{path}, line {number}", {"text": line}) for number, line in lines.items())
