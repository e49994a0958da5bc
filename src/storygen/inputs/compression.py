"""The bytes of a file, unpacked on the way if it is gzip, bzip2 or xz."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from storygen.errors import StorygenError, explain

# Prose packs to about a third. A file is refused once it has given both this many bytes and this ratio.
FREE_BYTES, MAX_RATIO = 20_000_000, 200

_OPENERS: dict[bytes, Callable[..., Any]] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}


def _opener(path: Path) -> Callable[..., Any] | None:
    try:
        with path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        raise StorygenError(f"{path}: cannot be read: {explain(error)}") from None
    return next((opener for mark, opener in _OPENERS.items() if re.match(mark, start)), None)


def open_bytes(path: Path) -> IO[bytes]:
    return (_opener(path) or open)(path, "rb")


def check_packed(path: Path) -> bool:
    """Whether the file is compressed. If so it is unpacked once to the end, so that no row comes from a bad one."""
    if not (opener := _opener(path)):
        return False
    try:
        with path.open("rb") as packed, opener(packed) as file:
            while file.read(1 << 20):
                if file.tell() > max(FREE_BYTES, MAX_RATIO * packed.tell()):
                    raise StorygenError(
                        f"{path}: unpacks to over {MAX_RATIO} times its size, as no stories do. "
                        "If it is the right file, unpack it first."
                    )
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        raise StorygenError(f"{path}: is a compressed file that is damaged or cut short. Copy it again.") from None
    return True


def format_suffix(path: Path) -> str:
    """`.jsonl` for `a.JSONL.gz`."""
    return Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower())).suffix
