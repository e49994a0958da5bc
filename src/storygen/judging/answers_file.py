"""OUT.answers: the replies to a command's questions, kept so that a stopped command pays for none twice."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

FORMAT = 2


class Note(NamedTuple):
    key: str
    answer: dict[str, Any] | None
    attempt: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    error: str | None = None
    detail: str | None = None
    batch: bool = False


def append_note(path: Path, note: Note) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        # The line break comes first, so that a line torn by a kill spoils no other.
        file.write("\n" + json.dumps({"format": FORMAT, **note._asdict()}))


def read_notes(path: Path) -> Iterator[Note]:
    """Damaged lines are skipped, so their questions are asked again. A line of format 1 is `[key, answer]`."""
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValueError, TypeError, AttributeError, KeyError, RecursionError):
            fields = json.loads(line)
            note = Note(*fields) if isinstance(fields, list) else Note(*(fields[name] for name in Note._fields))
            if isinstance(note.key, str) and isinstance(note.answer, dict | None) and min(note[2:5]) >= 0:
                yield note
