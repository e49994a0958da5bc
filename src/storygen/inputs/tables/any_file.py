"""Telling a file's format from its content, since extensions are often wrong."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from storygen.errors import StorygenError
from storygen.inputs.compression import check_packed, format_suffix, open_bytes
from storygen.inputs.tables.delimited import delimited_records, find_layout
from storygen.inputs.tables.grid import no_header
from storygen.inputs.tables.json_rows import json_records
from storygen.inputs.tables.prose import is_divided, prose_records
from storygen.inputs.tables.record import Record
from storygen.inputs.tables.workbook import workbook_records
from storygen.inputs.text import TextFile

TEXT_SUFFIXES = (".txt", ".md", ".text")
JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")

_PICKLE = "is a pickle, which is never loaded because it can run code. Save it as Parquet or JSONL."
_REFUSED = {
    rb"\x80[\x02-\x05]": _PICKLE,
    rb"\x93NUMPY": "holds a NumPy array, not stories. Give the file of stories.",
    rb"\xd0\xcf\x11\xe0": "is an old or password-protected Office file. Save it as xlsx or CSV, with no password.",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|7z\xbc\xaf|(?s:.{257})ustar[\0 ]": "is an archive. Unpack it first.",
    rb"%PDF|\{\\rtf": "is a formatted document. Save the stories as plain text, CSV or JSONL.",
    rb"version https://git-lfs": "is only a Git LFS pointer. Fetch the file with `git lfs pull`.",
}
_PARQUET, _ARROW, _ZIP = (b"PAR1",), (b"ARROW1", b"\xff\xff\xff\xff"), (b"PK\x03\x04",)
_JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([{"\[\]]|$))')


def read_records(path: Path, known: Sequence[str], *, keep_faulty: bool = False) -> Iterator[Record]:
    """Every row of a file, in order. The `known` column keys help to find a header below a title."""
    for record in _records(path.expanduser(), known):
        if record.fault and not keep_faulty:
            raise StorygenError(record.fault)
        yield record


def _records(path: Path, known: Sequence[str]) -> Iterator[Record]:
    start, suffix = _first_bytes(path), format_suffix(path)
    if start.startswith(_PARQUET + _ARROW):
        from storygen.inputs.tables.parquet import columnar_records

        return columnar_records(path, start)
    if start.startswith(_ZIP):
        return workbook_records(path, known)
    text = TextFile(path)
    first_line = next((line for line in text if line.strip()), None)
    if first_line is None:
        return iter(())
    if _JSON_START.match(first_line):
        return json_records(text, known)
    may_be_prose = suffix in (*TEXT_SUFFIXES, "")
    layout = find_layout(text, known, may_be_prose=may_be_prose)
    header = layout[1] if layout else None
    if suffix in JSON_SUFFIXES and not (header and header.known):
        return json_records(text, known)
    sure = header and header.known and header.named > 1
    if (may_be_prose and not layout) or (not sure and suffix not in (".csv", ".tsv") and is_divided(text)):
        return prose_records(text)
    if layout is None:
        raise no_header(path, known)
    return delimited_records(text, *layout)


def _first_bytes(path: Path) -> bytes:
    if format_suffix(path) in (".pkl", ".pickle", ".joblib", ".pt"):
        raise StorygenError(f"{path}: {_PICKLE}")
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or a device"
        raise StorygenError(f"{path}: is {kind}. Give a JSONL, JSON, CSV, TSV, Parquet or xlsx file.")
    packed = check_packed(path)
    with open_bytes(path) as file:
        start = file.read(300)
    if packed and start.startswith(_PARQUET + _ARROW + _ZIP):
        raise StorygenError(f"{path}: is compressed, and only text is read so. Unpack it first.")
    for mark, problem in _REFUSED.items():
        if re.match(mark, start):
            raise StorygenError(f"{path}: {problem}")
    return start
