"""A row of anyone's file of tuples, checked and in the dataset's shape."""

import json
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from storygen.dataset.schema import SOURCE_FIELDS, score_names
from storygen.errors import StorygenError
from storygen.inputs.tables.record import AMBIGUOUS, Record, column_key, is_missing, shown
from storygen.recipe.roles import FIELDS, PIVOTS, ROLES
from storygen.recipe.vocabulary import option_id

PROVENANCE_FIELDS = ("run", "id", "pipeline", "fingerprint", "writer", "judge")


def file_row(record: Record, place: int, needed: Sequence[str]) -> dict[str, Any]:
    roles = needed if all(is_missing(record.get(role)) for role in PIVOTS) else ROLES
    if absent := [role for role in roles if role not in record.cells]:
        raise StorygenError(
            f"{record.where}: has no '{absent[0]}', only {record.names()}. A "
            f"{'five-tuple' if roles == ROLES else 'pair'} needs {', '.join(roles)}."
        )
    stories = {role: record.story(role) for role in roles}
    given_id = record.get("id")
    return {
        "id": place if is_missing(given_id) else _whole(given_id, f"{record.where}: id", 63),
        **dict.fromkeys(ROLES),
        **stories,
        "configs": _configs(record, roles),
        "scores": _scores(record),
        "attempts": _counts(record, "attempts"),
        "words": _counts(record, "words") or {role: len(story.split()) for role, story in stories.items()},
        "outline": None if is_missing(record.get("outline")) else str(record.get("outline")),
        "source": _texts(record, "source", SOURCE_FIELDS),
        "provenance": _provenance(record),
    }


def without_guards(record: Record) -> Record:
    """In CSV, `export` puts an apostrophe before text that a spreadsheet would take for a formula."""
    guarded = [name for name, cell in record.cells.items() if isinstance(cell, str) and re.match(r"'+\s*[=+@-]", cell)]
    return record._replace(cells=record.cells | {name: record.cells[name][1:] for name in guarded})


def review_of(record: Record) -> dict[str, Any] | None:
    given = _texts(record, "review", ("reviewers", "rejected"))
    if not given or None in given.values():
        return None
    reviewers = _whole(given["reviewers"], f"{record.where}: review.reviewers", 31)
    return {"reviewers": reviewers, "rejected": given["rejected"].lower() == "true"}


def _texts(record: Record, column: str, names: Sequence[str]) -> dict[str, Any] | None:
    """Other people's files use these column names for plain text too, which is passed over."""
    value = record.get(column)
    if not isinstance(value, dict) and not (isinstance(value, str) and value.startswith("{")):
        return None
    given = _mapping(value, f"{record.where}: {column}")
    return {name: None if is_missing(given.get(name)) else str(given[name]) for name in names}


def _provenance(record: Record) -> dict[str, Any] | None:
    given = _texts(record, "provenance", PROVENANCE_FIELDS)
    if given and given["id"] is not None:
        given["id"] = _whole(given["id"], f"{record.where}: provenance.id", 63)
    return given


def _mapping(value: Any, where: str) -> dict[str, Any]:
    if is_missing(value):
        return {}
    if isinstance(value, str):
        # A table holds nested values as JSON.
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise StorygenError(f"{where} is {shown(value)}, not JSON. Save the tuples as JSONL or Parquet.") from None
    if not isinstance(value, dict):
        raise StorygenError(f"{where} is {shown(value)}, not a mapping. Mend it, or leave it out.")
    if AMBIGUOUS in value.values():
        raise StorygenError(f"{where} has a key twice. Remove one.")
    return {column_key(name): item for name, item in value.items()}


def _configs(record: Record, roles: Sequence[str]) -> dict[str, dict[str, str | None]] | None:
    given = _mapping(record.get("configs"), f"{record.where}: configs")
    if not any(given.values()):
        return None
    configs: dict[str, dict[str, str | None]] = {}
    for role in roles:
        config = _mapping(given.get(role), f"{record.where}: configs.{role}")
        configs[role] = dict.fromkeys(FIELDS)
        # An option that is there and null belongs to a story that was given, not drawn.
        for field in (field for field in FIELDS if config and config.get(field, "") is not None):
            option = config.get(field)
            if not isinstance(option, str) or len(option) > 200 or not _option_id(option):
                raise StorygenError(
                    f"{record.where}: configs.{role}.{field} is {shown(option)}. Give an option's id, such as "
                    "fate_vs_free_will, or leave configs out."
                )
            configs[role][field] = _option_id(option)
    return configs


@lru_cache(maxsize=4096)
def _option_id(option: str) -> str:
    return option_id(unicodedata.normalize("NFKC", option))


def _scores(record: Record) -> dict[str, dict[str, float | None]] | None:
    given = _mapping(record.get("scores"), f"{record.where}: scores")
    scores: dict[str, dict[str, float | None]] = {}
    for role in ROLES:
        own = _mapping(given.get(role), f"{record.where}: scores.{role}")
        scores[role] = {name: _score(own.get(name), record, role, name) for name in score_names(role)}
    return scores if any(any(own.values()) for own in scores.values()) else None


def _score(value: Any, record: Record, role: str, name: str) -> float | None:
    if is_missing(value):
        return None
    if isinstance(value, str) and re.fullmatch(r"\s*\d(\.\d+)?\s*", value):
        value = float(value)
    if type(value) not in (int, float) or not 1 <= value <= 5:
        raise StorygenError(f"{record.where}: scores.{role}.{name} is {shown(value)}. Give a number from 1 to 5.")
    return float(value)


def _counts(record: Record, column: str) -> dict[str, int] | None:
    given = _mapping(record.get(column), f"{record.where}: {column}")
    if any(is_missing(given.get(role)) for role in ROLES):
        return None
    return {role: _whole(given[role], f"{record.where}: {column}.{role}", 31) for role in ROLES}


def _whole(value: Any, where: str, bits: int) -> int:
    if type(value) is not int and (digits := re.fullmatch(r"\s*(\d{1,19})(\.0*)?\s*", str(value))):
        value = int(digits[1])
    if type(value) is not int or not 0 <= value < 2**bits:
        raise StorygenError(f"{where} is {shown(value)}. Give a whole number from 0, or leave the column out.")
    return value
