"""Reading a sheet as a reviewer has saved it."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from storygen.audit.review.items import RATING_COLUMNS, Answers, Item, story_hash
from storygen.errors import StorygenError
from storygen.inputs.tables.any_file import read_records
from storygen.inputs.tables.record import Record, is_missing, shown

ANSWER_COLUMNS = ("closer", *RATING_COLUMNS, "notes")
_KNOWN = ("item", *ANSWER_COLUMNS, "anchor", "story_a", "story_b", "brief", "reviewer", "instructions")
_LISTED = 20

# By item.
Ratings = dict[str, Answers]


def read_sheet(path: Path, items: Mapping[str, Item]) -> dict[str | None, Ratings]:
    """The answers by the name that the sheet gives their reviewer, if any. Every bad cell is named at once."""
    records = list(read_records(path, _KNOWN))
    if not any("item" in record.cells and record.cells.keys() & {"closer", *RATING_COLUMNS} for record in records):
        raise StorygenError(
            f"{path}: has no rows under an `item` column and columns of ratings. "
            "Give a sheet from `storygen review export`, with its header row."
        )
    names = list(dict.fromkeys(filter(None, map(_reviewer, records))))
    anchors = {item.hashes["anchor"] for item in items.values()}
    found: dict[str | None, Ratings] = {}
    problems: list[str] = []
    for record in records:
        if _is_remark(record):
            continue
        answers = _answers(record, problems)
        item_id = str(record.get("item") or "").strip().lower()
        if not answers:
            continue
        if item_id not in items:
            problems.append(
                f"{record.cell('item')}: {shown(item_id)} is no item of this dataset's sheets. "
                "Put the item back as it was, or name the data that the sheet was drawn from."
            )
        elif story_hash(str(record.get("anchor"))) in anchors - {items[item_id].hashes["anchor"]}:
            problems.append(f"{record.cell('anchor')}: is another item's story. Undo the sort, and sort whole rows.")
        elif len(names) > 1 and not _reviewer(record):
            problems.append(f"{record.cell('reviewer')}: is empty, and the sheet names several reviewers. Fill it in.")
        else:
            earlier = found.setdefault(_reviewer(record) or next(iter(names), None), {}).setdefault(item_id, {})
            problems += [
                f"{record.cell(column)}: differs from an earlier row of the same item. Keep one of them."
                for column, value in answers.items()
                if earlier.setdefault(column, value) != value
            ]
    if problems:
        more = [f"... and {len(problems) - _LISTED:,} more."] if len(problems) > _LISTED else []
        raise StorygenError("\n".join([*problems[:_LISTED], *more]))
    return found


def is_sheet(path: Path, *, filled: bool = False) -> bool:
    """Whether a file is a review sheet; with `filled`, whether it also has answers."""
    try:
        records = read_records(path, _KNOWN)
        if (first := next(records, None)) is None or not first.cells.keys() >= {"item", "closer"}:
            return False
        return not filled or any(not is_missing(row.get(name)) for row in (first, *records) for name in ANSWER_COLUMNS)
    except StorygenError:
        return filled


def _reviewer(record: Record) -> str | None:
    name = record.get("reviewer")
    return None if name is None else " ".join(unicodedata.normalize("NFC", str(name)).split())[:100] or None


def _is_remark(record: Record) -> bool:
    """A row of totals or a comment under the table: it has no stories, and nothing like an item's id."""
    item_id = str(record.get("item") or "").strip()
    return (
        "anchor" in record.cells and is_missing(record.get("anchor")) and not re.fullmatch(r"[^\Waeiou]{12}", item_id)
    )


def _answers(record: Record, problems: list[str]) -> Answers:
    answers: Answers = {}
    for column in ANSWER_COLUMNS:
        value = record.get(column)
        if is_missing(value):
            continue
        text = unicodedata.normalize("NFKC", str(value)).strip().lower()
        if column == "notes":
            answers[column] = str(value).strip()
        elif column == "closer" and (choice := re.fullmatch(r"(?:(?:story|candidate)[ _]?)?([ab])\.?", text)):
            answers[column] = choice[1]
        elif column != "closer" and (
            number := re.fullmatch(r"'?\+?0*([1-5])(?:[.,]0{0,2}|\.0+)?(?:e\+?0+|\s*/\s*5)?", text)
        ):
            answers[column] = int(number[1])
        else:
            wanted = "A or B" if column == "closer" else "a whole number from 1 to 5"
            problems.append(f"{record.cell(column)}: '{column}' is {shown(value)}. Write {wanted}, or leave it empty.")
    return answers
