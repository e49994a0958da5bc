"""One row of any file, and the reading of its cells."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from storygen.errors import StorygenError

MAX_STORY_CHARACTERS = 1_000_000

_BROKEN = re.compile(r"[\x00\ud800-\udfff]")
# Project Gutenberg's licence stands before the first of these lines and after the second.
BOOK_START = re.compile(r"^ *\*{3} ?START OF (?:\w+ ){0,2}PROJECT GUTENBERG(?:[^*]{0,300}\*{3}|.*)", re.M | re.I)
BOOK_END = re.compile(r"^ *(?:\*{3} ?)?END OF (?:\w+ ){0,2}PROJECT GUTENBERG", re.M | re.I)
# What spreadsheets and data frames write where a value is missing.
_PLACEHOLDERS = {"", "-", "?", "na", "n/a", "nan", "none", "null", "<na>", "\\n"}
_PLACEHOLDERS |= {"#n/a", "#name?", "#ref!", "#value!", "#div/0!", "#num!", "#null!", "#error!"}
# The last pairs are how German, French, Spanish, Italian, Portuguese, Dutch and Czech spreadsheets save truth values.
_TRUE = {"true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar", "pravda"}
_FALSE = {"false", "f", "no", "n", "0", "falsch", "faux", "falso", "onwaar", "nepravda"}


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """`Anchor Text`, `anchor-text` and `anchorText` all give `anchor_text`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", "_", words.lower()).strip("_")


def shown(value: Any) -> str:
    """A value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < 200 and value.strip().strip("\u200b\ufeff").lower() in _PLACEHOLDERS
    return value is None or value != value


class UnusableStory(StorygenError):
    def __init__(self, message: str, problem: str = "unreadable") -> None:
        super().__init__(message)
        self.problem = problem


def is_prose(cell: Any, words: int = 8) -> bool:
    return isinstance(cell, str) and len(cell.split(maxsplit=words)) >= words and not cell.startswith(('{"', '["'))


class Record(NamedTuple):
    # Such as `stories.csv, row 4`.
    where: str
    # By column key. A name that stands twice has the value `AMBIGUOUS`, which is an error only if it is read.
    cells: dict[str, Any]
    # The columns' names as the file spells them, in its order and with the blank ones.
    spelt: Sequence[str] = ()
    # The message for a row that could not be taken apart.
    fault: str | None = None
    # Its number as a spreadsheet shows it, in a sheet or a delimited file.
    row: int | None = None

    def get(self, column: str) -> Any:
        value = self.cells.get(column)
        if value is AMBIGUOUS:
            raise UnusableStory(f"{self.where}: two columns are named '{column}'. Rename or remove one.")
        return value

    def story(self, column: str) -> str:
        if self.fault:
            raise UnusableStory(self.fault)
        if column not in self.cells:
            raise UnusableStory(
                f"{self.where}: has no '{column}', only {self.names()}. Add it, or remove the row.", "empty"
            )
        named = column in map(column_key, self.spelt)
        return story_text(self.get(column), f"{self.where}: '{column}'" if named else self.where)

    def truth(self, column: str) -> bool:
        value = self.get(column)
        word = re.sub(r"[.,]0+$", "", str(value).strip().lower())
        if word in _TRUE or word in _FALSE:
            return word in _TRUE
        problem = "is empty" if is_missing(value) else f"is {shown(value)}"
        raise StorygenError(f"{self.where}: '{column}' {problem}. Write true or false.")

    def cell(self, column: str) -> str:
        """Such as `sheet.csv, row 7, cell F7`."""
        from openpyxl.utils import get_column_letter

        keys = [column_key(name) for name in self.spelt]
        if self.row is None or column not in keys[:16_384]:
            return self.where
        return f"{self.where}, cell {get_column_letter(keys.index(column) + 1)}{self.row}"

    def names(self) -> str:
        return ", ".join(shown(name) for name in list(self.cells)[:15]) or "an empty row"


AMBIGUOUS = object()


def make_record(where: str, pairs: Iterable[tuple[str, Any]], row: int | None = None) -> Record:
    cells: dict[str, Any] = {}
    spelt = []
    for name, value in pairs:
        spelt.append(name)
        if key := column_key(name):
            cells[key] = AMBIGUOUS if key in cells else value
    return Record(where, cells, spelt, row=row)


def story_text(value: Any, where: str) -> str:
    """The same text whichever program saved it."""
    if isinstance(value, str) and "***" in value and (start := BOOK_START.search(value)):
        value = BOOK_END.split(value[start.end() :], maxsplit=1)[0]
    if is_missing(value):
        held = f" (it holds {shown(value)})" if isinstance(value, str) and value.strip() else ""
        raise UnusableStory(f"{where} is empty{held}. Fill in the story or remove it: results go by order.", "empty")
    if not isinstance(value, str):
        raise UnusableStory(f"{where} is {shown(value)}, not text. Put the story there as one string.", "not_text")
    if len(value) > MAX_STORY_CHARACTERS:
        raise UnusableStory(
            f"{where} is over the limit of {MAX_STORY_CHARACTERS:,} characters. Use a summary.", "too_long"
        )
    if "\0" in value or (not value.isascii() and _BROKEN.search(value)):
        raise UnusableStory(f"{where} holds a null or half a Unicode character. Remove it, and save as UTF-8.")
    if "\r" in value:
        value = re.sub(r"\r+\n?", "\n", value)
    return unicodedata.normalize("NFC", value.strip().lstrip("\ufeff"))
