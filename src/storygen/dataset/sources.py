"""From whatever names five-tuples to the files that hold them."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from storygen.dataset.lost_work import shard_paths, shards_ahead, shortfall
from storygen.dataset.schema import shard_metadata
from storygen.errors import StorygenError
from storygen.generate.funnel import funnel_of
from storygen.generate.store import RunStore
from storygen.recipe.bundled import bundled

log = logging.getLogger("storygen")

# A run directory, a file, a folder of files, a Hub dataset id, several of those, or None for the sample data.
Source = str | Path | Sequence[str | Path] | None

_FOLDER_SUFFIXES = (".parquet", ".jsonl")
_FILE_SUFFIXES = (*_FOLDER_SUFFIXES, ".json", ".ndjson", ".csv", ".tsv", ".xlsx", ".txt")
_HUB_PREFIX = re.compile(r"hf://datasets/|https://huggingface\.co/datasets/")
_HELD_OUT = re.compile(r"(^|[/.])(validation|dev|test)([/.]|-\d)")
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def listed(paths: str | Path | Sequence[str | Path]) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def source_parts(source: Source) -> list[str | Path]:
    parts: list[str | Path] = [bundled("data/sample")] if source is None else listed(source)
    if not parts or "" in parts:
        raise StorygenError("The name of the data is empty. Give a run, a file, a folder or a Hub dataset.")
    return [Path(part).expanduser() if str(part).startswith("~") else part for part in parts]


def source_name(source: Source) -> str:
    """For a heading. It leaves out the folders above, as a report may be passed on."""
    names = [_hub_id(part) if not Path(part).exists() else Path(part).resolve().name for part in source_parts(source)]
    return ", ".join(filter(None, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def run_folder(part: str | Path) -> Path | None:
    """The run, or what is left of one, that this part names. Its tuples/ stands for it."""
    path = Path(part)
    folder = path.parent if path.name == "tuples" and path.is_dir() else path
    is_run = RunStore.exists(folder) or ((folder / "manifest.json").is_file() and (folder / "tuples").is_dir())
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
    return None if shortfall(store.directory, "accepted", funnel_of(store).accepted, store.fingerprint) else store


def tuple_files(source: Source) -> list[Path]:
    return [path for part in source_parts(source) for path in files_of(part)]


def files_of(part: str | Path, pairs: bool = False) -> list[Path]:
    """In a fixed order. A Hub dataset is downloaded to the Hub's cache first."""
    path = Path(part)
    if path.is_dir():
        return _files_in(run_folder(path) or path, pairs)
    if path.exists():
        return [path]
    if repo_id := _hub_id(part):
        from storygen.inputs.hub_download import download_dataset

        return _without_held_out(*download_dataset(repo_id, _FOLDER_SUFFIXES))
    raise StorygenError(
        f"{part}: there is no such file or folder. Give a run, a Parquet or JSONL file, or hf://datasets/OWNER/NAME."
    )


def _hub_id(part: str | Path) -> str | None:
    if not isinstance(part, str):
        return None
    if prefix := _HUB_PREFIX.match(part):
        return part[prefix.end() :].strip("/")
    # A mistyped path should not be looked up on the Hub.
    owner = part.partition("/")[0]
    looks_local = part.lower().endswith(_FILE_SUFFIXES) or owner == "data" or Path(owner).is_dir()
    return part if _HUB_ID.fullmatch(part) and not looks_local else None


def _files_in(folder: Path, pairs: bool) -> list[Path]:
    # A clone of a pushed dataset keeps its shards in data/.
    places = [folder / "tuples"] if run_folder(folder) else [folder, folder / "tuples", folder / "data"]
    beside = sorted(folder.glob("pairs/block-*.parquet")) if pairs else []
    for place in places:
        visible = (path for path in place.glob("*") if not path.name.startswith("."))
        if files := sorted(path for path in visible if path.suffix.lower() in _FOLDER_SUFFIXES and path.is_file()):
            if len({shard_metadata(path).get("fingerprint") for path in files}) > 1 and place.name == "tuples":
                log.warning(f"{place}: its shards come from different recipes, or one is damaged.")
            return _without_held_out(place, files) + beside
    if beside:
        return beside
    if run_folder(folder):
        raise StorygenError(
            f"{folder}: this run has no accepted tuples yet. `storygen status --dir {folder}` names the next command."
        )
    raise StorygenError(f"{folder}: holds no Parquet or JSONL files. Give a run, or the files themselves.")


def _without_held_out(folder: Path, files: list[Path]) -> list[Path]:
    """Training on a folder that `export` has split must not take in its validation file."""
    held_out = [path for path in files if _HELD_OUT.search(path.relative_to(folder).as_posix())]
    if not held_out or held_out == files:
        return files
    log.info("Leaving out %s as held-out data; name a file to read it.", ", ".join(path.name for path in held_out[:5]))
    return [path for path in files if path not in held_out]
