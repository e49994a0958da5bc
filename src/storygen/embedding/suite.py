"""Test sets from users' files: labelled triples, or a corpus whose stories fall into groups."""

import json
import logging
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from storygen.embedding.vectors import index_triples
from storygen.errors import StorygenError, suggest
from storygen.inputs.given import Triples, as_triples
from storygen.inputs.sources import table_files
from storygen.inputs.stories import Triple, read_stories
from storygen.inputs.tables.any_file import read_records
from storygen.inputs.tables.record import Record, column_key, is_missing

logger = logging.getLogger("storygen")

# What a header may hold, for finding one below a title.
_KNOWN = ("anchor_text", "text_a", "text_b", "text_a_is_closer", "anchor", "story_a", "story_b", "group", "text")
_CANDIDATE_COLUMNS = {"text_a", "texta", "story_a", "text_b", "textb", "story_b"}


@dataclass(frozen=True)
class LabelledSet:
    """It has either `triples` or `groups`."""

    name: str
    stories: list[str]
    triples: Sequence[Triple] = ()
    # A number for each story's group, which is -1 for a story that has no fellow and only distracts.
    groups: np.ndarray | None = None
    # For each column to break the result down by, its value in each row.
    columns: dict[str, list[str]] = field(default_factory=dict)


Suite = Triples | LabelledSet | Sequence[str | Path | LabelledSet]


def is_suite(given: Suite) -> bool:
    return isinstance(given, list | tuple) and bool(given) and isinstance(given[0], str | Path | LabelledSet)


def read_suite(given: Any, by: Sequence[str] = (), column: str | None = None) -> list[LabelledSet]:
    sources = given if is_suite(given) else [given]
    sets = [_read(source, by, column) for source in sources]
    for name in by:
        if not any(name in one.columns for one in sets):
            known = [key for source in sources if isinstance(source, str | Path) for key in _first(source).cells]
            remedy = suggest(name, dict.fromkeys(known)) if known else "Give a file that has."
            raise StorygenError(f"--by {name}: no file has this column. {remedy}")
    for place, one in enumerate(sets):
        if twin := next(
            (old for old in sets[:place] if (old.stories, old.triples) == (one.stories, one.triples)), None
        ):
            raise StorygenError(f"{one.name}: holds the same as {twin.name}, which would count twice. Give one.")
    return sets


def _read(given: Any, by: Sequence[str], column: str | None) -> LabelledSet:
    if isinstance(given, LabelledSet):
        return given
    if not isinstance(given, str | Path):
        triples = as_triples(given, labelled=True)
        return LabelledSet("triples", index_triples(triples)[0], triples)
    first = _first(given)
    if _CANDIDATE_COLUMNS & set(first.cells) or not first.cells:
        triples = as_triples(given, labelled=True)
        return LabelledSet(str(given), index_triples(triples)[0], triples, None, _columns(given, by))
    columns = _columns(given, ["group", *by])
    if "group" not in columns:
        raise StorygenError(
            f"{first.where}: has no column 'text_a' or 'group', only {first.names()}. Give triples, with anchor_text, "
            "text_a, text_b and text_a_is_closer, or stories with a group."
        )
    names = columns["group"] if "group" in by else columns.pop("group")
    sizes = Counter(name for name in names if not is_missing(name))
    numbers = {name: number for number, name in enumerate(name for name in sizes if sizes[name] > 1)}
    if not numbers:
        raise StorygenError(f"{given}: no two stories share a 'group'. Give alike stories the same value there.")
    groups = np.array([numbers.get(name, -1) for name in names])
    if alone := np.count_nonzero(groups < 0):
        logger.info(f"{given}: {alone:,} stories share their group with no other, so they only distract.")
    return LabelledSet(str(given), read_stories(given, column), (), groups, columns)


def _records(source: str | Path) -> Iterator[Record]:
    return (record for path in table_files(source) for record in read_records(path, _KNOWN))


def _first(source: str | Path) -> Record:
    return next(_records(source), Record(str(source), {}))


def _columns(source: str | Path, names: Sequence[str]) -> dict[str, list[str]]:
    """Those of the columns that the file has."""
    records = list(_records(source)) if names else []
    present = [name for name in names if any(column_key(name) in record.cells for record in records)]
    return {name: [_as_text(record.get(column_key(name))) for record in records] for name in present}


def _as_text(value: Any) -> str:
    """The same whether a file's format has numbers and truth values or only text."""
    if value is None or value != value:
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return unicodedata.normalize("NFKC", text).strip()
