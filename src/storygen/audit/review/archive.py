"""Keys and ratings on disk. They cannot be derived again, so files are only ever added."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError, field_validator

from storygen.audit.review.answers import Ratings
from storygen.audit.review.items import RATING_COLUMNS, Item
from storygen.dataset.sources import Source, run_folder, source_parts
from storygen.errors import StorygenError
from storygen.files import write_text
from storygen.recipe.sampler import digest


class Key(BaseModel):
    format: Literal[1] = 1
    items: list[Item]


class Import(BaseModel):
    """One reviewer's answers in one sheet."""

    format: Literal[1] = 1
    reviewer: str
    # Stands for the sheet's path, which is not stored because runs are passed on.
    sheet: str
    ratings: Ratings

    @field_validator("ratings")
    @classmethod
    def _on_the_scale(cls, ratings: Ratings) -> Ratings:
        if any(answers.get(name, 1) not in range(1, 6) for answers in ratings.values() for name in RATING_COLUMNS):
            raise ValueError("a rating is off the scale")
        return ratings


Stored = TypeVar("Stored", Key, Import)


def reviews_folder(part: str | Path) -> Path | None:
    """In a run, or beside a file or another folder. A Hub dataset has none."""
    if run := run_folder(part):
        return run / "reviews"
    return Path(f"{Path(part).resolve()}.reviews") if Path(part).exists() else None


class Archive:
    def __init__(self, source: Source) -> None:
        self.folders = list(filter(None, map(reviews_folder, source_parts(source))))
        self.items = {item.id: item for key in self._stored("key", Key) for item in key.items}
        # In the order of their import.
        self.imports = list(self._stored("ratings", Import))

    def add_key(self, items: Iterable[Item]) -> None:
        if new := [item for item in items if item.id not in self.items]:
            self._add("key", Key(items=new).model_dump())

    def add_import(self, new: Import) -> None:
        self._add("ratings", new.model_dump())

    def _add(self, kind: str, content: dict[str, Any]) -> None:
        text, folder = json.dumps(content) + "\n", self.folders[0]
        numbers = [int(path.name.split("-")[1]) for path in _files(folder, kind)]
        # The hash keeps apart what two jobs write at the same moment.
        write_text(folder / f"{kind}-{max(numbers, default=0) + 1:05d}-{digest(text)}.json", text)

    def _stored(self, kind: str, model: type[Stored]) -> Iterator[Stored]:
        for path in (path for folder in self.folders for path in _files(folder, kind)):
            try:
                yield model.model_validate(json.loads(path.read_bytes()))
            except (ValidationError, ValueError, RecursionError):
                again = "export the sheet again with its --n and --seed" if kind == "key" else "import its sheet again"
                raise StorygenError(
                    f"{path}: is damaged, or from a newer storygen. Restore it, or move it away and {again}."
                ) from None


def latest_answers(imports: Iterable[Import]) -> dict[str, Ratings]:
    """By reviewer. A later answer takes the place of an earlier one; an empty cell takes nothing away."""
    latest: dict[str, Ratings] = {}
    for one in imports:
        own = latest.setdefault(one.reviewer.casefold(), {})
        for item_id, answers in one.ratings.items():
            own[item_id] = own.get(item_id, {}) | answers
    return latest


def _files(folder: Path, kind: str) -> list[Path]:
    return sorted(folder.glob(f"{kind}-{'[0-9]' * 5}-*.json"))
