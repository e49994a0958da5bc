"""A finished request, and its line in the journal."""

import json
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

# Not a request: it strikes a step's earlier failures off, when they turn out not to be the story's fault.
PARDON = "pardon"
# Nor is this: it takes a given story out of the run, for which its key stands.
EXCLUSION = "exclusion"

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_SEAL_LENGTH = len(b',"crc":"00000000"}')


class Record(NamedTuple):
    id: int
    role: str
    step: str
    draft: int
    attempt: int
    # A hash of all that the request was made from, the texts of the story and its anchor included.
    key: str
    time: float
    prompt_tokens: int = 0
    completion_tokens: int = 0
    text: str | None = None
    scores: dict[str, float] | None = None
    error: str | None = None
    detail: str | None = None
    # The token limit that a failed request had.
    limit: int | None = None
    # The reply as it came, where cleaning changed it.
    raw: str | None = None
    # The fields that the request went without, because the server refuses them.
    dropped: Sequence[str] | None = None
    # Whether the server reported no usage, so that the tokens are a guess.
    estimated: bool | None = None
    # Whether it was answered in a batch, at half price.
    batch: bool | None = None

    @property
    def side(self) -> str:
        return "writer" if self.step == "write" else "judge"


def encode(record: Record) -> bytes:
    """One line of JSON, whose last key is a checksum of the bytes before it."""
    fields = {name: value for name, value in zip(Record._fields, record, strict=True) if value is not None}
    start = _ENCODER.encode(fields).encode("utf-8", "replace")[:-1]
    return start + _seal(start) + b"\n"


def decode(line: bytes) -> Record | None:
    """None for a line that is not as it was written."""
    line = line.strip()
    start = line[:-_SEAL_LENGTH]
    if not start or line[-_SEAL_LENGTH:] != _seal(start):
        return None
    return Record(**json.loads(start + b"}"))


def _seal(start: bytes) -> bytes:
    return b',"crc":"%08x"}' % zlib.crc32(start)


class History:
    """All the records of one tuple. The order in which they are added makes no difference."""

    __slots__ = ("answers", "drafts", "excluded", "failures", "id", "pardons", "records")

    def __init__(self, tuple_id: int) -> None:
        self.id = tuple_id
        self.records: list[Record] = []
        self.answers: dict[str, Record] = {}
        self.failures: dict[str, list[Record]] = {}
        self.pardons: dict[str, int] = {}
        self.excluded: str | None = None
        # How many drafts of each role have been tried.
        self.drafts: defaultdict[str, int] = defaultdict(int)

    def add(self, record: Record) -> None:
        if record.step == PARDON:
            self.pardons[record.key] = max(record.attempt, self.pardons.get(record.key, 0))
            return
        if record.step == EXCLUSION:
            self.excluded = record.key
            return
        self.records.append(record)
        self.drafts[record.role] = max(record.draft + 1, self.drafts[record.role])
        if record.error:
            self.failures.setdefault(record.key, []).append(record)
            return
        # Where two jobs answered one request, every reader must pick the same answer.
        rival = self.answers.get(record.key)
        if rival is None or (record.time, encode(record)) < (rival.time, encode(rival)):
            self.answers[record.key] = record
