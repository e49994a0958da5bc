"""From a file, a folder or the name of a Hub dataset to the files that hold its rows."""

import json
import logging
import re
from itertools import product
from pathlib import Path

from storygen.errors import StorygenError, explain
from storygen.inputs.compression import format_suffix
from storygen.inputs.hub_download import download_tables, hub_id, is_description
from storygen.inputs.tables.any_file import TEXT_SUFFIXES
from storygen.inputs.text import read_text

log = logging.getLogger("storygen")

# Only the first kind that a folder has is read: a CSV beside Parquet shards is a copy, or something else.
_KINDS = ((".parquet", ".jsonl", ".ndjson"), (".arrow",), (".csv", ".tsv", ".xlsx", ".json"))

_HELD_OUT = re.compile(r"(^|[/.])(validation|dev|test)([/.]|-\d)")


def table_files(source: str | Path, *, texts: bool = False) -> list[Path]:
    """In the order of their names, with `2.txt` before `10.txt`. A Hub dataset is downloaded to its cache first."""
    if source == "":
        raise StorygenError("The name of the data is empty. Give a file, a folder or a Hub dataset.")
    try:
        path = Path(source).expanduser()
        if path.is_dir():
            return _files_in(path, texts)
        if path.exists():
            return [path]
    except RuntimeError:
        pass  # a name that begins with ~ but is nobody's home
    except OSError as error:
        raise StorygenError(f"{source}: cannot be read: {explain(error)}") from None
    if hub_id(source):
        folder, files = download_tables(str(source), (*_KINDS, TEXT_SUFFIXES) if texts else _KINDS)
        return _without_held_out(folder, sorted(files, key=lambda file: (file.parent, _name_order(file))))
    raise StorygenError(f"{source}: there is no such file or folder. Check the path, or give hf://datasets/OWNER/NAME.")


def _files_in(folder: Path, texts: bool) -> list[Path]:
    if (folder / "dataset_dict.json").is_file():
        return _without_held_out(
            folder, [file for state in sorted(folder.glob("*/state.json")) for file in _saved(state)]
        )
    if (folder / "dataset_info.json").is_file() and (folder / "state.json").is_file():
        return _saved(folder / "state.json")
    # A clone of a pushed dataset keeps its shards in data/.
    places = [place for place in (folder, folder / "tuples", folder / "data", folder / "train") if place.is_dir()]
    entries = {place: [path for path in place.iterdir() if not path.name.startswith((".", "~$"))] for place in places}
    for suffixes, place in [(TEXT_SUFFIXES, folder)] * texts + list(product(_KINDS, places)):
        files = [path for path in entries[place] if format_suffix(path) in suffixes and path.is_file()]
        if files := [path for path in files if not is_description(path)]:
            if others := sorted(path.name for path in {*entries[folder], *entries[place]} - {place, *files}):
                log.warning("%s: these are not read (%d): %s", folder, len(others), _listed(others))
            files.sort(key=_name_order)
            return files if suffixes == TEXT_SUFFIXES else _without_held_out(place, files)
    raise StorygenError(
        f"{folder}: holds no Parquet or JSONL files, nor others that are read from a folder "
        f"(it has {_listed(sorted(path.name for path in entries[folder])) or 'nothing'}). Give the file itself."
    )


def _saved(state: Path) -> list[Path]:
    """The files of a `save_to_disk` folder, which may also hold stale shards and the caches of `map`."""
    try:
        return [state.with_name(file["filename"]) for file in json.loads(read_text(state, 10**7))["_data_files"]]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise StorygenError(f"{state}: is damaged. Save the dataset again, or give its .arrow file.") from None


def _without_held_out(folder: Path, files: list[Path]) -> list[Path]:
    """Training on a folder that `export` has split must not take in its validation file."""
    held_out = {path: name for path in files if _HELD_OUT.search(name := path.relative_to(folder).as_posix())}
    if len(held_out) in (0, len(files)):
        return files
    log.warning("Leaving out %s as held-out data; name a file to read it.", _listed(list(held_out.values())))
    return [path for path in files if path not in held_out]


def _listed(names: list[str]) -> str:
    return ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")


def _name_order(path: Path) -> tuple[list[str], str]:
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", path.stem.casefold())], path.name
