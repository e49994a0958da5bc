"""A folder that holds exactly what is to be uploaded."""

from pathlib import Path
from typing import NamedTuple


class Staged(NamedTuple):
    folder: Path
    repo_type: str
    # Patterns for the files in the repository that a push owns: those that it no longer has are removed.
    owned: list[str]
    message: str
    # Files that stay behind.
    withheld: list[str]

    def files(self) -> dict[str, Path]:
        paths = sorted(path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path for path in paths}
