"""Where a report, an export or a sheet may be written."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from storygen.dataset.sources import Source, files_of, run_folder, source_parts
from storygen.errors import StorygenError

_RUN_FOLDERS = ("journal", "tuples", "pairs", "recipe", "stories", "reviews", "batches", "set-aside", "cache", "locks")
# A run that has lost files is still known by any one of these.
_RUN_MARKS = ("run.json", "recipe/pipeline.yaml", "journal/*/*.jsonl", "tuples/block-*.parquet")


def check_outputs(outputs: Iterable[Path], source: Source, others: Iterable[str | Path] = ()) -> None:
    """Refuse, before any work is done, a path that would harm what is read or a run, or that cannot be written."""
    local = [Path(part) for part in source_parts(source) if Path(part).exists() and not run_folder(part)]
    given = [Path(other).expanduser() for other in others]
    for path in outputs:
        folders = path.resolve().parents
        # A folder is listed only if need be, as that warns of the files which are not read.
        inputs = given + [file for part in local if path.exists() for file in _files_near(part, folders)]
        if path.exists() and any(one.exists() and (path.samefile(one) or one.resolve() in folders) for one in inputs):
            raise StorygenError(f"{path}: is read by this command, and would be overwritten. Choose another --out.")
        if any(folders[0].glob("block-*.parquet")) or any(map(_belongs_to_run, folders)):
            raise StorygenError(f"{path}: lies among a run's own files. Choose another --out.")
        if not os.access(nearest := next(filter(Path.exists, folders)), os.W_OK | os.X_OK) or not nearest.is_dir():
            raise StorygenError(f"{path}: cannot be written in {nearest}. Name a place that you may write with --out.")


def _files_near(part: Path, folders: Sequence[Path]) -> list[Path]:
    if part.is_dir():
        linked = any(entry.is_symlink() for entry in part.iterdir())
        return files_of(part, pairs=True) if linked or part.resolve() in folders else []
    return [part]


def _belongs_to_run(folder: Path) -> bool:
    return folder.name in _RUN_FOLDERS and any(any(folder.parent.glob(mark)) for mark in _RUN_MARKS)
