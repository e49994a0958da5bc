"""Rows of an Excel workbook."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from storygen.errors import StorygenError
from storygen.inputs.tables.grid import HEADER_SEARCH, Row, find_header, grid_records, is_blank, no_header
from storygen.inputs.tables.record import Record

MAX_UNPACKED_BYTES = 200_000_000
# Excel's own limit. openpyxl fills any gap between two rows, however wide.
MAX_ROWS = 1_048_576


def workbook_records(path: Path, known: Sequence[str]) -> Iterator[Record]:
    sheets = _read_sheets(path)
    headers = {name: header for name, rows in sheets.items() if (header := find_header(rows[:HEADER_SEARCH], known))}
    if not headers:
        raise no_header(path, known)
    most = max(header.known for header in headers.values())
    likeliest = [name for name, header in headers.items() if header.known == most]
    if len(likeliest) > 1:
        raise StorygenError(
            f"{path}: the sheets {', '.join(map(repr, likeliest))} could each be meant. Save one of them by itself."
        )
    name = likeliest[0]
    source = f"{path}, sheet '{name}'" if len(sheets) > 1 else str(path)
    return grid_records(source, sheets[name], headers[name], delimited=False)


def _read_sheets(path: Path) -> dict[str, list[Row]]:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    sheets: dict[str, list[Row]] = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise StorygenError(f"{path}: unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV.")
        # An open file, because openpyxl goes by a path's extension. It warns of styles, which are of no use here.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state != "visible":
                    continue
                # Some programs declare a size that leaves rows out.
                sheet.reset_dimensions()
                rows = sheets[sheet.title] = []
                for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
                    if number > MAX_ROWS:
                        raise StorygenError(f"{path}: has a row past Excel's last, {MAX_ROWS:,}. Save it as CSV.")
                    texts = [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
                    rows.append((number, () if all(map(is_blank, texts)) else texts))
    except StorygenError:
        raise
    except Exception:
        # A damaged workbook fails anywhere in zipfile, zlib, the XML parser or openpyxl.
        raise StorygenError(
            f"{path}: is a zip archive but no readable xlsx workbook. Unpack it, or save it again as xlsx or CSV."
        ) from None
    return sheets
