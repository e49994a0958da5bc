"""The vocabularies, prompts, pipelines and sample data that come with storygen."""

import shutil
from pathlib import Path

from storygen.errors import StorygenError, explain

EDITABLE = ("vocab", "prompts", "pipelines")


def bundled(name: str) -> Path:
    """A bundled file or folder. A checkout's own comes first: an editable install's copy goes stale."""
    package = Path(__file__).resolve().parents[1]
    in_checkout = package.parent.name == "src" and (package.parents[1] / "pyproject.toml").is_file()
    return (package.parents[1] if in_checkout else package / "bundled") / name


def init(directory: str | Path = ".") -> list[Path]:
    """Copy vocab/, prompts/ and pipelines/ into `directory` for editing, and return the new files.

    Files that are already there are kept as they are.
    """
    copied = []
    for folder in EDITABLE:
        for source in sorted(path for path in bundled(folder).rglob("*") if path.is_file()):
            target = Path(directory).expanduser() / folder / source.relative_to(bundled(folder))
            if target.exists():
                continue
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
            except OSError as error:
                raise StorygenError(f"{target}: cannot be written. {explain(error)}") from None
            copied.append(target)
    return copied
