"""Fetching a dataset's files from the Hub."""

import logging
from collections.abc import Sequence
from pathlib import Path

import httpx2
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

from storygen.errors import StorygenError

log = logging.getLogger("storygen")


def download_dataset(repo_id: str, suffixes: Sequence[str]) -> tuple[Path, list[Path]]:
    """The dataset's folder in the Hub's cache, and its files with those suffixes."""
    log.info("Fetching the dataset %s from the Hub.", repo_id)
    try:
        folder = Path(snapshot_download(repo_id, repo_type="dataset", allow_patterns=[f"*{end}" for end in suffixes]))
    except (RepositoryNotFoundError, HFValidationError):
        raise StorygenError(
            f"{repo_id}: is no file or folder here, and no dataset on the Hub that you may read. "
            "Check the name; for a private dataset, run `hf auth login` or set HF_TOKEN."
        ) from None
    except (OSError, httpx2.HTTPError) as error:
        raise StorygenError(
            f"{repo_id}: is no file or folder here, and could not be fetched from the Hub ({type(error).__name__}). "
            "Check the name, the connection and the free space."
        ) from None
    files = sorted(path for path in folder.rglob("*") if path.suffix in suffixes)
    if not files:
        raise StorygenError(f"{repo_id}: this Hub dataset has no Parquet or JSONL files. Check the name.")
    return folder, files
