"""`storygen.push`: a dataset or a model to the Hugging Face Hub."""

import logging
import re
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from storygen.dataset.sources import Source
from storygen.errors import StorygenError
from storygen.publish.hub.card import Credit
from storygen.publish.hub.dataset_files import stage_dataset
from storygen.publish.hub.model_files import stage_model
from storygen.publish.hub.upload import upload

log = logging.getLogger("storygen")


def push(
    repo_id: str,
    *,
    data: Source = None,
    model: str | Path | None = None,
    public: bool = False,
    license: str | None = None,
    dry_run: bool = False,
    source: str | None = None,
    source_license: str | None = None,
    drop_rejected: bool = False,
) -> dict[str, Any]:
    """Publish either `data` (a run, or five-tuple files) or a `model` folder, and return what was sent.

    The repository is private unless `public`. A `dry_run` makes no request, and returns the files and the card.
    Retellings of given stories need the name or address of their `source`, and its `source_license`.
    `drop_rejected` leaves out what people rejected in a review.
    """
    _check(repo_id, license)
    if (model is None) == (not data):
        raise StorygenError("A repository holds one dataset or one model. Give either the data or --model.")
    credit = Credit(license, (source or "").strip(), (source_license or "").strip())
    if bool(credit.source) != bool(credit.source_license):
        raise StorygenError("The card names a source with its licence. Give both --source and --source-license.")
    if re.search(r"by[ -](nc[ -])?sa", credit.source_license or "", re.I) and "-sa-" not in (license or ""):
        log.warning("The source's licence is share-alike, so the dataset may need the same. Set it with --license.")
    if not dry_run and not get_token():
        raise StorygenError("There is no Hugging Face token. Run `hf auth login`, or set HF_TOKEN to a write token.")
    with tempfile.TemporaryDirectory(prefix="storygen-") as temporary:
        if model is None:
            staged = stage_dataset(data, Path(temporary), repo_id, credit, drop_rejected)
        else:
            staged = stage_model(Path(model).expanduser(), Path(temporary), license)
        result = {
            "repo_id": repo_id,
            "repo_type": staged.repo_type,
            "private": not public,
            "files": {name: path.stat().st_size for name, path in staged.files().items()},
            "withheld": staged.withheld,
            "card": (staged.folder / "README.md").read_text(encoding="utf-8"),
        }
        if dry_run:
            return result | {"url": None, "uploaded": [], "removed": []}
        return result | upload(staged, repo_id, public=public)._asdict()


def _check(repo_id: str, license: str | None) -> None:
    try:
        validate_repo_id(repo_id)
    except HFValidationError:
        raise StorygenError(
            f"'{repo_id}' is no name for a repository. Write OWNER/NAME, with letters, digits, '-', '_' and '.'."
        ) from None
    if license is not None and not re.fullmatch(r"[a-z0-9][a-z0-9.+-]{1,40}", license):
        raise StorygenError(f"--license {license}: give one of the Hub's identifiers, such as cc-by-4.0 or mit.")
