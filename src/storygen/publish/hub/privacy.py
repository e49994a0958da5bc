"""Keeping keys, server addresses and local paths out of whatever is published."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from storygen.generate.store import RunStore
from storygen.recipe.recipe import SIDES

REMOVED = "(removed)"
LOCAL_MODEL = "a local model"

_KEY_VARIABLE = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD)$")
_PUBLIC_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.:-]*")
_CACHED_MODEL = re.compile(r"models--([\w.-]+?)--([\w.-]+)[/\\]snapshots")
_USUAL_FOLDERS = {"model", "models", "checkpoints", "weights", "data", "out", "output", "outputs", "runs"}
_URL = re.compile(r"\b[a-z][a-z0-9]{1,9}://[^\s\"'<>)`]*")
# A web page has a host with a dot, and neither a login nor a port, an internal domain or an API's /v1.
_WEB_PAGE = re.compile(
    r"https?://([a-z0-9-]+\.)+(?!(local|internal|lan|corp|svc)\b)[a-z]{2,}(/(?!(.*/)?v1\b)[^?]*)?", re.I
)
_PATH = re.compile(r"(?<![\w/:.<)\]*-])(?:(?:~|\.\.?|/[\w.@+-]+)(?:/[\w.@+-]+)+/?|[A-Za-z]:(?:[\\/]+[\w.@+-]+){2,})")
_KEY = re.compile(r"\b(?:hf_|sk-)[\w-]{20,}")


def public_name(model: str) -> str:
    """A model's name, unless it is a path."""
    if cached := _CACHED_MODEL.search(model):
        return f"{cached[1]}/{cached[2]}"
    if not _PUBLIC_NAME.fullmatch(model) or len(model) > 200:
        return LOCAL_MODEL
    folder, slash, _ = model.partition("/")
    return LOCAL_MODEL if Path(model).exists() or (slash and folder in _USUAL_FOLDERS) else model


def public_pipeline(name: str) -> str:
    return name if re.fullmatch(r"[\w .+-]{1,60}", name) else "custom"


def provenance(store: RunStore) -> dict[str, Any]:
    """What a published file's metadata says of its run."""
    pipeline = store.recipe.pipeline
    return {
        "pipeline": public_pipeline(pipeline.name),
        "seed": pipeline.seed,
        "models": {side: public_name(store.recipe.model(side).model) for side in SIDES},
        "fingerprint": store.planner.fingerprints.recipe,
    }


class Secrets:
    """The keys, addresses and folders that are known to be this user's."""

    def __init__(self, folders: Iterable[Path] = (), store: RunStore | None = None) -> None:
        from huggingface_hub import get_token

        models = [store.recipe.model(side) for side in SIDES] if store else []
        keys = [value for name, value in os.environ.items() if _KEY_VARIABLE.search(name)]
        keys += [get_token() or "", *(os.environ.get(model.api_key_env, "") for model in models)]
        paths = [Path.home(), Path.cwd(), *(folder.resolve() for folder in folders)]
        paths += [Path(model.model) for model in models if Path(model.model).is_absolute()]
        # A placeholder key such as `anything`, or a folder such as /work, may well stand in a story by chance.
        kinds = {key: "a key" for key in keys if len(key) >= (16 if key.isalpha() or key.isdigit() else 8)}
        kinds |= {url.removesuffix("/v1"): "a server's address" for model in models for url in model.urls}
        kinds |= {str(path): "a local path" for path in paths if len(path.parts) > 2}
        self._kinds = dict(sorted(kinds.items(), key=lambda item: -len(item[0])))

    def found_in(self, text: str) -> str | None:
        """What kind of secret the text holds. The secret itself is never put in a message."""
        return next((kind for secret, kind in self._kinds.items() if secret in text), None)

    def scrub(self, text: str) -> str:
        """The text without these secrets, and without anything else that looks like one."""
        text = _URL.sub(lambda url: url[0] if _WEB_PAGE.fullmatch(url[0].rstrip(".,;:")) else REMOVED, text)
        text = _KEY.sub(REMOVED, _PATH.sub(REMOVED, text))
        for secret in self._kinds:
            text = text.replace(secret, REMOVED)
        return text

    def scrub_values(self, value: Any, key: str = "") -> Any:
        """Settings, as JSON or YAML holds them, with each text scrubbed."""
        if isinstance(value, dict):
            return {self.scrub(str(name)): self.scrub_values(item, str(name)) for name, item in value.items()}
        if isinstance(value, list):
            return [self.scrub_values(item, key) for item in value]
        if not isinstance(value, str) or not value:
            return value
        if key in ("model", "backbone") or key.endswith(("base_model", "name_or_path")):
            value = public_name(value)
        return REMOVED if key.endswith(("_file", "_dir")) and "/" in value else self.scrub(value)
