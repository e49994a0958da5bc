"""What an audit has to say, and how sure it must be to say it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from storygen.intervals import wilson_interval

MAX_EXAMPLES = 20


class Finding(NamedTuple):
    code: str
    message: str
    remedy: str
    # Places of tuples that show it.
    examples: Sequence[int] = ()
    # A note is about the method itself, not about a fault of this dataset.
    is_note: bool = False


class Result(NamedTuple):
    measures: Any
    findings: list[Finding]


def at_least(count: float, total: int, z: float = 2.58) -> float:
    """The lower end of a share's Wilson interval, so that a handful of tuples raises no alarm by chance."""
    return wilson_interval(round(count), total, z)[0] if total else 0.0


def share_of(count: float, total: int) -> float:
    return round(count / total, 4) if total else 0.0


def tuples(count: int) -> str:
    return f"{count:,} tuple{'' if count == 1 else 's'}"
