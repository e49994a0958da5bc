"""Bytes to text, in whichever encoding they were saved."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from io import TextIOWrapper
from itertools import islice
from pathlib import Path

from storygen.errors import StorygenError, explain
from storygen.inputs.compression import open_bytes

log = logging.getLogger("storygen")

MAX_LINE_CHARACTERS = 200_000_000

# With more code pages to choose from, one or two accented letters are too few to tell them apart.
_ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "cp1252",
    *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "-le", "-be")),
)
_UNDECODED = re.compile(r"[\udc80-\udcff]")
# What UTF-8's accents, quotes, Greek, Cyrillic and Asian scripts become when they are read as Windows-1252.
_GARBLED = re.compile(r"Ã[¡-ª¬-º¼]|â€|(?:[Î-Ñ][\x80-¿Œ-™]|[ã-é][\x80-¿Œ-™]{2}){2}")


def _encoding(sample: bytes, path: Path) -> str:
    import chardet

    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS, compat_names=False)
    if found["encoding"] is None:
        raise _not_text(path)
    return found["encoding"]


def read_text(path: Path, max_bytes: int) -> str:
    """The whole of a small file, with composed accents and `\\n` line endings."""
    try:
        with path.expanduser().open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise StorygenError(f"{path}: cannot be read: {explain(error)}") from None
    if len(raw) > max_bytes:
        raise StorygenError(f"{path}: is over the limit of {max_bytes:,} bytes. Check that it is the right file.")
    with suppress(UnicodeError):
        if "\0" not in (text := raw.decode(_encoding(raw, path))):
            return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    raise _not_text(path)


class TextFile:
    """A file of any size, compressed or not, whose lines can be gone through again and again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_bytes(path) as file:
            # A file's only accent may stand on its last line, so blocks of plain ASCII are left out of the sample.
            blocks = iter(lambda: file.read(4096), b"")
            sample = next(blocks, b"") + b"".join(islice((block for block in blocks if not block.isascii()), 64))
        self.encoding = _encoding(sample, path)
        if self.encoding == "cp1252":
            log.info("%s is not UTF-8; reading it as Windows-1252.", path)

    def __iter__(self) -> Iterator[str]:
        """Each line ends in `\\n`, except perhaps the last."""
        try:
            for number, line in self._lines(self.encoding, "strict"):
                if number == 1 and "\0" in line:  # further on, it spoils only its own story
                    raise StorygenError(
                        f"{self.path}, line {number}: holds a null byte, as no text does. Save it as UTF-8."
                    )
                if self.encoding == "cp1252" and _GARBLED.search(line):
                    raise self._mixed()
                # Files joined with `cat` have a byte-order mark at each seam.
                yield line.lstrip("\ufeff")
        except UnicodeError:
            raise (self._mixed() if self.encoding.startswith("utf-8") else _not_text(self.path)) from None

    def _lines(self, encoding: str, errors: str) -> Iterator[tuple[int, str]]:
        with TextIOWrapper(open_bytes(self.path), encoding, errors) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise StorygenError(
                        f"{self.path}: has a line over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                        "Save it as JSONL or Parquet."
                    )
                yield number, line

    def _mixed(self) -> StorygenError:
        bad = next((number for number, line in self._lines("utf-8", "surrogateescape") if _UNDECODED.search(line)), 1)
        return StorygenError(f"{self.path}, line {bad}: is not UTF-8, as other lines are. Save it all as UTF-8.")


def _not_text(path: Path) -> StorygenError:
    return StorygenError(f"{path}: is not text in a known encoding. Save it as UTF-8.")
