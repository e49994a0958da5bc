"""The options that stories are drawn from, one YAML list for each config field."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from storygen.errors import StorygenError
from storygen.recipe.bundled import bundled
from storygen.recipe.roles import ASPECTS, FIELDS
from storygen.recipe.strict import Strict, read_yaml, validate

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def option_id(name: str) -> str:
    """`The Cost of Ambition` gives `cost_of_ambition`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"^the\s+", "", name.strip().lower())).strip("_")


class Option(Strict):
    name: Text
    description: Text
    # What the embedded models use where an option has it; they fall back on the description.
    claim: Text | None = None
    cue: Text | None = None
    # How often it is drawn, beside the field's other options. With 0 it never is.
    weight: float = Field(1, ge=0, le=1e9)

    @property
    def id(self) -> str:
        return option_id(self.name)


class Length(Option):
    min_words: int = Field(gt=0)
    target_words: int
    max_words: int

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.min_words <= self.target_words <= self.max_words:
            raise ValueError("target_words must lie between min_words and max_words. Change one of them.")
        if self.weight != 1:
            raise ValueError("a length takes no weight here. Weigh lengths in the pipeline's sampler.positive_lengths.")
        return self


# Options by config field, then by id, in the order of their files.
Vocabulary = Mapping[str, Mapping[str, Option]]


def read_options(field: str, *paths: Path) -> dict[str, Option]:
    """The options of all the files together."""
    options: dict[str, Option] = {}
    for path in paths:
        entries = read_yaml(path)
        fewest = 2 if field in ASPECTS and len(paths) == 1 else 1
        if not isinstance(entries, list) or len(entries) < fewest:
            raise StorygenError(
                f"{path}: needs a list of {fewest} or more options, each with a name and a description."
            )
        for number, entry in enumerate(entries, 1):
            _add_option(options, Length if field == "length" else Option, entry, f"{path}, option {number}")
    fewest = 2 if field in ASPECTS else 1
    if sum(option.weight > 0 for option in options.values()) < fewest:
        raise StorygenError(f"{paths[0]}: needs {fewest} or more options with a weight above 0. Raise a weight.")
    return options


def _add_option(options: dict[str, Option], kind: type[Option], entry: object, where: str) -> None:
    option = validate(kind, entry, where)
    if not option.id:
        raise StorygenError(f"{where}: name: has no letter or digit to make an id from. Rename it.")
    if option.id in options:
        raise StorygenError(f"{where}: name: gives the id '{option.id}', as an earlier option does. Rename one.")
    options[option.id] = option


def bundled_vocabulary() -> Vocabulary:
    """The paper's seven vocabularies."""
    return {field: read_options(field, bundled(f"vocab/{field}.yaml")) for field in FIELDS}
