"""What goes up for a model: only the files that load it, and its card."""

import json
import logging
import re
import shutil
from pathlib import Path
from typing import Any

import yaml

from storygen.errors import StorygenError
from storygen.files import write_text
from storygen.inputs.text import read_text
from storygen.publish.hub.privacy import LOCAL_MODEL, REMOVED, Secrets
from storygen.publish.hub.staging import Staged
from storygen.recipe.strict import parse_yaml

log = logging.getLogger("storygen")

_SETTINGS = ("*config*.json", "modules.json", "special_tokens_map.json", "*.index.json")
# These go up as they are: a vocabulary may hold any text, and a changed one would break the model.
_VERBATIM_TEXT = ("tokenizer.json", "vocab.json", "added_tokens.json", "vocab.txt", "merges.txt", "*.py", "*.jinja")
_BINARY = ("*.safetensors", "*.model")
_PICTURE = re.compile(r"\]\(((?:[\w-]+/)*[\w-]+\.png)\)")
_MAX_TEXT_BYTES = 200_000_000


def stage_model(model: Path, folder: Path, license: str | None) -> Staged:
    homes = _module_folders(model)
    secrets = Secrets([model])
    withheld = []
    for path in sorted(entry for home in homes for entry in home.iterdir() if entry not in homes):
        name = path.relative_to(model).as_posix()
        if path.name.startswith(".") or not path.is_file() or not _stage_file(path, folder / name, secrets):
            withheld.append(name + "/" * path.is_dir())
    if not any(folder.glob("*.safetensors")):
        raise StorygenError(
            f"{model}: has no weights in safetensors, and pickles are never uploaded. Finish `storygen train`, "
            "or save the model again with SentenceTransformer.save."
        )
    _stage_card(model / "README.md", folder / "README.md", secrets, license)
    pictures = _stage_pictures(model, folder)
    withheld = [
        f"the rest of {name}" if any(picture.startswith(name) for picture in pictures) else name
        for name in withheld
        if name not in ("README.md", *pictures)
    ]
    owned = ["*.safetensors", "*.safetensors.index.json", "[0-9]_*/*"]
    return Staged(folder, "model", owned, "Publish a model with storygen", withheld)


def _module_folders(model: Path) -> set[Path]:
    listing = model / "modules.json"
    if not listing.is_file():
        raise StorygenError(f"{model}: holds no finished model (no modules.json). Give the --out of `storygen train`.")
    try:
        homes = {model, *(model / module["path"] for module in _read_json(listing))}
    except (KeyError, TypeError):
        raise StorygenError(f"{listing}: is damaged. Copy or train the model again.") from None
    if any(home != model and (home.parent != model or home.name == "..") for home in homes):
        raise StorygenError(f"{listing}: names a module outside the model's own folder. Save the model again.")
    return {home for home in homes if home.is_dir()}


def _stage_file(path: Path, target: Path, secrets: Secrets) -> bool:
    target.parent.mkdir(exist_ok=True)
    if any(map(path.match, _SETTINGS)):
        settings = _read_json(path)
        if (scrubbed := secrets.scrub_values(settings)) != settings:
            log.info("A local path, address or key is left out of the published %s.", path.name)
            write_text(target, json.dumps(scrubbed, indent=2) + "\n")
            return True
    elif any(map(path.match, _VERBATIM_TEXT + _BINARY)):
        if kind := secrets.found_in(_text_in(path)) or _private_metadata(path, secrets):
            raise StorygenError(f"{path}: holds {kind}, so nothing was uploaded. Take it out of that file.")
    else:
        return False
    try:
        # Weights can be gigabytes.
        target.symlink_to(path.resolve())
    except OSError:
        shutil.copyfile(path, target)
    return True


def _text_in(path: Path) -> str:
    with path.open("rb") as file:
        # In safetensors, all text is in a header that follows its own length.
        size = int.from_bytes(file.read(8), "little") if path.suffix == ".safetensors" else _MAX_TEXT_BYTES
        return file.read(min(size, _MAX_TEXT_BYTES)).decode(errors="replace")


def _private_metadata(path: Path, secrets: Secrets) -> str | None:
    if path.suffix != ".safetensors":
        return None
    header = _text_in(path)
    return "a local path or an address" if secrets.scrub(header) != header else None


def _stage_card(path: Path, target: Path, secrets: Secrets, license: str | None) -> None:
    text = read_text(path, _MAX_TEXT_BYTES) if path.is_file() else ""
    parts = re.match(r"---\n(.*?)\n---\n", text, re.S)
    header = parse_yaml(parts[1], str(path)) if parts else None
    header = secrets.scrub_values(header) if isinstance(header, dict) else {"library_name": "sentence-transformers"}
    # The Hub refuses a card whose base model or dataset is not a repository's name.
    header = {
        key: value for key, value in header.items() if LOCAL_MODEL not in str(value) and REMOVED not in str(value)
    }
    header |= {"license": license} if license else {}
    body = secrets.scrub(text[parts.end() :] if parts else text)
    write_text(target, f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True)}---\n{body}")


def _stage_pictures(model: Path, folder: Path) -> list[str]:
    """Those that the card shows."""
    names = _PICTURE.findall((folder / "README.md").read_text(encoding="utf-8"))
    names = [name for name in names if (model / name).is_file()]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(model / name, folder / name)
    return names


def _read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path, _MAX_TEXT_BYTES))
    except (ValueError, RecursionError):
        raise StorygenError(f"{path}: is damaged. Copy or train the model again.") from None
