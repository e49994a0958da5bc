"""Vectors and decisions in the formats of SemEval-2026 Task 4."""

import json
import logging
import os
import shutil
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from storygen.errors import StorygenError
from storygen.files import replacing

logger = logging.getLogger("storygen")

VECTOR_SUFFIXES = (".npy", ".jsonl", ".zip")
DECISION_SUFFIXES = (".jsonl", ".zip")
DIMENSIONS = range(10, 8193)


def check_out(out: str | Path, suffixes: Sequence[str], source: object) -> Path:
    """Find what would stop the writing before the work is done."""
    path = Path(out).expanduser()
    given = Path(source).expanduser() if isinstance(source, str | Path) else None
    if path.is_dir() or path.suffix.lower() not in suffixes:
        raise StorygenError(f"--out {path}: should be a file whose name ends in {' or '.join(suffixes)}. Rename it.")
    if given and path.exists() and given.exists() and path.samefile(given):
        raise StorygenError(f"--out {path}: is the input, which would be lost. Name another file.")
    if path.suffix.lower() == ".zip" and path.exists() and not zipfile.is_zipfile(path):
        raise StorygenError(f"--out {path}: exists and is not a zip archive. Move it, or name another file.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise StorygenError(f"--out {path}: cannot be written, as {folder} is no writable folder. Name another.")
    return path


def write_vectors(path: Path, vectors: np.ndarray) -> None:
    if vectors.shape[1] not in DIMENSIONS:
        logger.warning(
            f"These vectors have {vectors.shape[1]:,} dimensions, and Track B takes 10 to 8,192. "
            "For a submission, use fewer --aspects or another model."
        )
    if path.suffix.lower() == ".jsonl":
        write_lines(path, ({"embeddings": vector.tolist()} for vector in vectors))
    else:
        _write(path, "track_b.npy", lambda file: np.save(file, vectors, allow_pickle=False))


def write_decisions(path: Path, decisions: Iterable[bool]) -> None:
    _write(path, "track_a.jsonl", _lines({"text_a_is_closer": decision} for decision in decisions))


def write_lines(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    _write(path, path.name, _lines(rows))


def _lines(rows: Iterable[dict[str, Any]]) -> Callable[[IO[bytes]], None]:
    return lambda file: file.writelines(json.dumps(row).encode() + b"\n" for row in rows)


def _write(path: Path, member: str, fill: Callable[[IO[bytes]], None]) -> None:
    """Write a plain file, or one track of a zip, which keeps whatever else it holds."""
    with replacing(path) as temporary:
        if path.suffix.lower() != ".zip":
            with temporary.open("wb") as file:
                fill(file)
            return
        with zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive:
            if path.exists():
                _copy_other_members(path, archive, Path(member).stem)
            with archive.open(member, "w", force_zip64=True) as target:
                fill(target)


def _copy_other_members(path: Path, archive: zipfile.ZipFile, track: str) -> None:
    try:
        with zipfile.ZipFile(path) as old:
            for name in old.namelist():
                if name not in (f"{track}.npy", f"{track}.jsonl"):
                    with old.open(name) as source, archive.open(name, "w", force_zip64=True) as target:
                        shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise StorygenError(f"--out {path}: is a damaged or locked archive ({error}). Name another file.") from None
