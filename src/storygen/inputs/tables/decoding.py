"""Lines of a text file in whichever encoding it was saved, without holding the file in memory."""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path

from storygen.errors import StorygenError

log = logging.getLogger("storygen")

MAX_LINE_CHARACTERS = 200_000_000

_UNDECODED = re.compile(r"[\udc80-\udcff]")
_DECODED = re.compile(r"[^\x00-\x7f\udc80-\udcff]")


def find_encoding(path: Path) -> str:
    with path.open("rb") as file:
        # This knows the byte-order marks, and UTF-16 and UTF-32 without one.
        encoding = json.detect_encoding(file.read(4))
    if not encoding.startswith("utf-8"):
        return encoding
    lines_before, first_bad_line, valid, invalid = 0, 0, 0, 0
    with path.open(encoding="utf-8", errors="surrogateescape") as text:
        while chunk := text.read(1 << 20):
            if not chunk.isascii():
                if bad := _UNDECODED.search(chunk):
                    first_bad_line = first_bad_line or lines_before + chunk.count("\n", 0, bad.start()) + 1
                    invalid += len(_UNDECODED.findall(chunk))
                valid += len(_DECODED.findall(chunk))
            lines_before += chunk.count("\n")
    if not invalid:
        return "utf-8"
    # Windows-1252 text is valid UTF-8 only here and there, by chance. Reading a mixture as either would garble it.
    if valid * 20 > invalid:
        raise StorygenError(f"{path}, line {first_bad_line}: is not UTF-8, as other lines are. Save it all as UTF-8.")
    log.info("%s is not UTF-8; reading it as Windows-1252.", path)
    return "cp1252"


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line ends in `\\n`, except perhaps the last."""
    try:
        with path.open(encoding=encoding) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise StorygenError(
                        f"{path}: has a line over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                        "Save it as JSONL or Parquet."
                    )
                if "\0" in line:
                    raise StorygenError(f"{path}, line {number}: holds a null byte, as no text does. Save it as UTF-8.")
                # Files joined with `cat` have a byte-order mark at each seam.
                yield line.lstrip("\ufeff")
    except UnicodeError:
        raise StorygenError(f"{path}: is not text in a known encoding. Save it as UTF-8.") from None
