"""From whatever names five-tuples to the files that hold them."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from storygen.errors import StorygenError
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
    parts = [] if source is None else listed(source)
    if "" in parts:
        raise StorygenError("The name of the data is empty. Give a run, a file, a folder or a Hub dataset.")
    return parts or [bundled("data/sample")]


def source_name(source: Source) -> str:
    """For a heading. It leaves out the folders above, as a report may be passed on."""
    names = [_hub_id(part) if not Path(part).exists() else Path(part).resolve().name for part in source_parts(source)]
    return ", ".join(filter(None, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def run_of(source: Source) -> RunStore | None:
    """The run, if the source is one run that still has its journal."""
    parts = [Path(part).expanduser() for part in source_parts(source)]
    if len(parts) == 1 and RunStore.exists(parts[0]) and (parts[0] / "journal").is_dir():
        return RunStore.open(parts[0])
    return None


def tuple_files(source: Source) -> list[Path]:
    """Each file once, in a fixed order. A Hub dataset is downloaded to the Hub's cache first."""
    files: dict[Path, Path] = {}
    for part in source_parts(source):
        for path in _files_of(part):
            files.setdefault(path.resolve(), path)
    return list(files.values())


def _files_of(part: str | Path) -> list[Path]:
    path = Path(part).expanduser()
    if path.is_dir():
        return _files_in(path)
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


def _files_in(folder: Path) -> list[Path]:
    # A clone of a pushed dataset keeps its shards in data/.
    places = [folder / "tuples"] if RunStore.exists(folder) else [folder, folder / "tuples", folder / "data"]
    for place in places:
        visible = (path for path in place.glob("*") if not path.name.startswith("."))
        if files := sorted(path for path in visible if path.suffix.lower() in _FOLDER_SUFFIXES and path.is_file()):
            return _without_held_out(place, files)
    if RunStore.exists(folder):
        raise nothing_accepted(folder)
    raise StorygenError(f"{folder}: holds no Parquet or JSONL files. Give a run, or the files themselves.")


def nothing_accepted(run: Path) -> StorygenError:
    return StorygenError(
        f"{run}: this run has no accepted tuples yet. `storygen status --dir {run}` names the next command."
    )


def _without_held_out(folder: Path, files: list[Path]) -> list[Path]:
    """Training on a folder that `export` has split must not take in its validation file."""
    held_out = [path for path in files if _HELD_OUT.search(path.relative_to(folder).as_posix())]
    if not held_out or held_out == files:
        return files
    log.info("Leaving out %s as held-out data; name a file to read it.", ", ".join(path.name for path in held_out[:5]))
    return [path for path in files if path not in held_out]
