"""Reading text as people save it, and writing files that are never seen half done."""

import codecs
import os
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from storygen.errors import StorygenError

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, max_bytes: int) -> str:
    """The text of a UTF-8, UTF-16, UTF-32 or Windows-1252 file, with composed accents and `\\n` line endings."""
    try:
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise StorygenError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(raw) > max_bytes:
        raise StorygenError(f"{path}: is over the limit of {max_bytes:,} bytes. Check that it is the right file.")
    for encoding in [name for mark, name in _MARKS if raw.startswith(mark)][:1] or ["utf-8", "cp1252"]:
        try:
            text = raw.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    raise StorygenError(f"{path}: is not text in a known encoding. Save it as UTF-8.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden temporary path, which takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def share_like_its_folder(path: Path) -> None:
    """safetensors writes for the owner alone, whatever the umask, which would lock colleagues out of a model."""
    with suppress(OSError):  # some mounts have no modes
        path.chmod(path.parent.stat().st_mode & 0o666)
