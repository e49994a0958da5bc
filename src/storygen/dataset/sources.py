"""From whatever names five-tuples to the files that hold them."""

import logging
from collections.abc import Sequence
from pathlib import Path

from storygen.dataset.lost_work import SHARD_FOLDERS, shard_paths, shards_ahead, shortfall
from storygen.dataset.schema import shard_metadata
from storygen.errors import StorygenError
from storygen.generate.funnel import funnel_of
from storygen.generate.store import RunStore
from storygen.inputs.hub_download import hub_id
from storygen.inputs.sources import table_files
from storygen.recipe.bundled import bundled

log = logging.getLogger("storygen")

# A run directory, a file, a folder of files, a Hub dataset id, several of those, or None for the sample data.
Source = str | Path | Sequence[str | Path] | None


def listed(paths: str | Path | Sequence[str | Path]) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def source_parts(source: Source) -> list[str | Path]:
    parts: list[str | Path] = [bundled("data/sample")] if source is None else listed(source)
    if not parts or "" in parts:
        raise StorygenError("The name of the data is empty. Give a run, a file, a folder or a Hub dataset.")
    return [Path(part).expanduser() if str(part).startswith("~") else part for part in parts]


def source_name(source: Source) -> str:
    """For a heading. It leaves out the folders above, as a report may be passed on."""
    names = [hub_id(part) if not Path(part).exists() else Path(part).resolve().name for part in source_parts(source)]
    return ", ".join(filter(None, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def run_folder(part: str | Path) -> Path | None:
    """The run, or what is left of one, that this part names. Its tuples/ stands for it."""
    path = Path(part)
    folder = path.parent if path.name == "tuples" and path.is_dir() else path
    is_run = RunStore.exists(folder) or (
        (folder / "manifest.json").is_file() and any((folder / kind).is_dir() for kind in SHARD_FOLDERS)
    )
    return folder if is_run else None


def open_run(folder: Path) -> RunStore | None:
    """None where only the shards can be read."""
    try:
        return RunStore.open(folder) if (folder / "journal").is_dir() else None
    except StorygenError as error:
        if not shard_paths(folder):
            raise
        log.warning(f"{error}\nOnly its shards are read, and they may be behind its journal.")
        return None


def run_of(source: Source) -> RunStore | None:
    """The run, if the source is one run whose journal is whole."""
    parts = source_parts(source)
    folder = run_folder(parts[0]) if len(parts) == 1 else None
    store = open_run(folder) if folder else None
    if store is None or any(shards_ahead(store)):
        return None
    return None if shortfall(store.directory, "whole", funnel_of(store).whole, store.fingerprint) else store


def tuple_files(source: Source) -> list[Path]:
    return [path for part in source_parts(source) for path in files_of(part)]


def files_of(part: str | Path, pairs: bool = False) -> list[Path]:
    """In a fixed order. A Hub dataset is downloaded to the Hub's cache first."""
    if part == bundled("data/sample"):
        # Its README and its retellings are no tuples, and call for no warning.
        return sorted(Path(part).glob("*.jsonl"))
    folder = run_folder(part)
    if folder is None:
        return table_files(part)
    files = [path for kind in SHARD_FOLDERS[: 1 + pairs] for path in sorted(folder.glob(f"{kind}/[!.]*.parquet"))]
    if len({shard_metadata(path).get("fingerprint") for path in files}) > 1:
        log.warning(f"{folder}: its shards come from different recipes, or one is damaged.")
    return files
