"""From whatever names five-tuples to the files that hold them."""

import re
from collections.abc import Sequence
from pathlib import Path

from storygen.errors import StorygenError
from storygen.recipe.bundled import bundled

# A run directory, a file, a folder of files, a Hub dataset id, several of those, or None for the sample data.
Source = str | Path | Sequence[str | Path] | None

_FOLDER_SUFFIXES = (".parquet", ".jsonl")
_FILE_SUFFIXES = (*_FOLDER_SUFFIXES, ".json", ".ndjson", ".csv", ".tsv", ".xlsx", ".txt")
_HUB_PREFIX = re.compile(r"hf://datasets/|https://huggingface\.co/datasets/")
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def source_parts(source: Source) -> list[str | Path]:
    if source is None:
        return [bundled("data/sample")]
    return [source] if isinstance(source, str | Path) else list(source) or source_parts(None)


def is_run(path: Path) -> bool:
    return (path / "recipe" / "pipeline.yaml").is_file() or (path / "journal").is_dir()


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
        from storygen.dataset.hub.download import download_dataset

        return download_dataset(repo_id, _FOLDER_SUFFIXES)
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
    places = [folder / "tuples"] if is_run(folder) else [folder, folder / "tuples", folder / "data"]
    for place in places:
        visible = (path for path in place.glob("*") if not path.name.startswith("."))
        if files := sorted(path for path in visible if path.suffix.lower() in _FOLDER_SUFFIXES and path.is_file()):
            return files
    if is_run(folder):
        raise StorygenError(
            f"{folder}: this run has no accepted tuples yet. `storygen status --dir {folder}` names the next command."
        )
    raise StorygenError(f"{folder}: holds no Parquet or JSONL files. Give a run, or the files themselves.")
