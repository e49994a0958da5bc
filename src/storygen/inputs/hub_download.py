"""Telling a Hub dataset's name from a path, and fetching its files."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from storygen.errors import StorygenError
from storygen.inputs.compression import format_suffix

log = logging.getLogger("storygen")

_ADDRESS = re.compile(r"(?:hf://|https://huggingface\.co/)datasets/([^/]*/?[^/]*)/?(?:(?:tree|blob)/main/?)?(.*)")
_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILE_SUFFIXES = (".parquet", ".arrow", ".jsonl", ".json", ".ndjson", ".csv", ".tsv", ".xlsx", ".txt")


def hub_id(source: str | Path) -> str | None:
    """`OWNER/NAME`, if the source names a Hub dataset. A mistyped path should not be looked up there."""
    if not isinstance(source, str):
        return None
    if address := _ADDRESS.fullmatch(source):
        return address[1].strip("/")
    owner = source.partition("/")[0]
    looks_local = format_suffix(Path(source)) in _FILE_SUFFIXES or owner == "data" or Path(owner).is_dir()
    return source if _NAME.fullmatch(source) and not looks_local else None


def download_tables(source: str, kinds: Sequence[Sequence[str]]) -> tuple[Path, list[Path]]:
    """The dataset's folder in the Hub's cache, and its files of the first kind of suffixes that it has."""
    import httpx2
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

    repo_id = hub_id(source) or source
    inner = address[2].strip("/") if (address := _ADDRESS.fullmatch(source)) else ""
    log.info("Fetching the dataset %s from the Hub.", repo_id)
    for suffixes in kinds:
        ends = [suffix + packed for suffix in suffixes for packed in ("", ".gz", ".bz2", ".xz")]
        patterns = [inner, *(f"{inner}/*{end}" for end in ends)] if inner else [f"*{end}" for end in ends]
        try:
            folder = Path(snapshot_download(repo_id, repo_type="dataset", allow_patterns=patterns)) / inner
        except (RepositoryNotFoundError, HFValidationError):
            raise StorygenError(
                f"{repo_id}: is no file or folder here, and no dataset on the Hub that you may read. "
                "Check the name; for a private dataset, run `hf auth login` or set HF_TOKEN."
            ) from None
        except (OSError, httpx2.HTTPError) as error:
            raise StorygenError(
                f"{repo_id}: is no file or folder here, and could not be fetched from the Hub "
                f"({type(error).__name__}). Check the name, the connection and the free space."
            ) from None
        if folder.is_file():
            return folder.parent, [folder]
        found = (path for path in folder.rglob("*") if format_suffix(path) in suffixes and path.is_file())
        if files := [path for path in found if not is_description(path)]:
            return folder, files
    raise StorygenError(f"{source}: this Hub dataset has no Parquet or JSONL files, nor other tables. Check the name.")


def is_description(path: Path) -> bool:
    """Whether a file tells of a dataset, rather than holding its rows."""
    names = r"(readme|licen[cs]e)(\.md|\.txt)?|(dataset_infos?|dataset_dict|state|manifest)\.json"
    return bool(re.fullmatch(names, path.name, re.I))
