"""Sending a staged folder to the Hub, through dropped connections and rate limits."""

import glob
import hashlib
import json
import logging
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import httpx2
from huggingface_hub import HfApi, RepoFile
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import parse_ratelimit_headers
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from storygen.errors import StorygenError
from storygen.publish.hub.staging import Staged

log = logging.getLogger("storygen")

ATTEMPTS = 6
FIRST_WAIT_SECONDS = 1.0
# The Hub's limit on calls resets within five minutes. A longer wait is left to the user.
MAX_WAIT_SECONDS = 330

_AGAIN = "Run the same command again: what has arrived is not sent twice."


class Sent(NamedTuple):
    url: str
    uploaded: list[str]
    removed: list[str]


def upload(staged: Staged, repo_id: str, *, public: bool) -> Sent:
    retrying = Retrying(
        retry=retry_if_exception(_may_pass),
        stop=stop_after_attempt(ATTEMPTS),
        wait=_announce_wait,
        reraise=True,
    )
    api, kind = HfApi(library_name="storygen"), staged.repo_type
    try:
        url = retrying(api.create_repo, repo_id, repo_type=kind, private=not public, exist_ok=True)
        # The Hub puts a name without an owner under the user's own.
        repo_id = repo_id if "/" in repo_id else url.repo_id
        private = retrying(api.repo_info, repo_id, repo_type=kind, revision="main").private
        if private is False and not public:
            raise StorygenError(
                f"{repo_id}: exists and is public, so nothing was uploaded. Add --public, or choose another name."
            )
        uploaded, removed = retrying(_changes, api, repo_id, staged)
        if uploaded or removed:
            log.info("Uploading to %s.", repo_id)
            retrying(
                api.upload_folder,
                repo_id=repo_id,
                repo_type=kind,
                folder_path=staged.folder,
                allow_patterns=[glob.escape(name) for name in uploaded],
                delete_patterns=[glob.escape(name) for name in removed] or None,
                commit_message=staged.message,
            )
        if public and private:
            retrying(api.update_repo_settings, repo_id, repo_type=kind, private=False)
    except (httpx2.HTTPError, OfflineModeIsEnabled, RuntimeError, ValueError, ConnectionError) as error:
        raise StorygenError(f"{repo_id}: {_explain(error)}") from None
    return Sent(str(url), uploaded, removed)


def _changes(api: HfApi, repo_id: str, staged: Staged) -> tuple[list[str], list[str]]:
    tree = api.list_repo_tree(repo_id, repo_type=staged.repo_type, recursive=True)
    remote = {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}
    local = staged.files()
    changed = [name for name, path in local.items() if name not in remote or not _is_same(path, remote[name])]
    owned = [name for name in remote if any(fnmatchcase(name, pattern) for pattern in staged.owned)]
    return changed, sorted(name for name in owned if name not in local)


def _is_same(path: Path, remote: RepoFile) -> bool:
    size = path.stat().st_size
    if size != remote.size:
        return False
    stored = remote.lfs.sha256 if remote.lfs else remote.blob_id
    # Large files go by their SHA-256, the others by git's hash of a blob.
    hasher = hashlib.sha256() if len(stored) == 64 else hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hasher).hexdigest() == stored


def _root(error: BaseException) -> BaseException:
    """The client wraps what goes wrong while it sends a large file."""
    return _root(error.__cause__) if isinstance(error, RuntimeError) and error.__cause__ else error


def _response(error: BaseException | None) -> httpx2.Response | None:
    cause = error and _root(error)
    return cause.response if isinstance(cause, HfHubHTTPError) else None


def _asked_wait(response: httpx2.Response | None) -> int:
    if response is None:
        return 0
    if (limit := parse_ratelimit_headers(response.headers)) and not limit.remaining:
        return limit.reset_in_seconds
    after = response.headers.get("Retry-After", "")
    return int(after) if after.isdecimal() else 0


def _may_pass(error: BaseException) -> bool:
    if (response := _response(error)) is not None:
        passing = response.status_code in (408, 429) or response.status_code >= 500
        return passing and _asked_wait(response) <= MAX_WAIT_SECONDS
    # The client parses the reply to a card's check before it looks at the status, so a 429 there is bad JSON.
    passing_kinds = (httpx2.TransportError, json.JSONDecodeError, ConnectionError)
    return isinstance(_root(error), passing_kinds) and not isinstance(error, OfflineModeIsEnabled)


def _announce_wait(state: RetryCallState) -> float:
    response = _response(state.outcome.exception() if state.outcome else None)
    seconds = max(_asked_wait(response), FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1))
    if state.attempt_number < ATTEMPTS:
        cause = "The connection to the Hub failed" if response is None else f"The Hub answered {response.status_code}"
        log.info("%s; trying again in %g s.", cause, seconds)
    return seconds


def _explain(error: BaseException) -> str:
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set, so nothing can be uploaded. Unset it."
    response = _response(error)
    if isinstance(error, ConnectionError):
        # Xet sends to hosts of its own, which a firewall may block although it lets the Hub through.
        return f"the Hub's storage cannot be reached. Check the connection, or set HF_HUB_DISABLE_XET=1. {_AGAIN}"
    if response is None and _may_pass(error):
        return f"the Hub cannot be reached ({type(_root(error)).__name__}). Check the connection. {_AGAIN}"
    if response is not None and response.status_code in (401, 403):
        return (
            f"the Hub does not let this token write there ({response.status_code}). Check the owner's name and the "
            "storage quota, and use a token with write access: `hf auth login`, or HF_TOKEN."
        )
    if response is not None and response.status_code == 429:
        return f"the Hub's rate limit is reached (429). Wait {_asked_wait(response) // 60 + 1} min or more. {_AGAIN}"
    return f"the upload failed: {' '.join(str(_root(error)).split())[:400]} {_AGAIN}"
