"""What an audit has to say, and how sure it must be to say it."""

from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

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
    if not total:
        return 0.0
    share = count / total
    spread = z * sqrt(share * (1 - share) / total + z**2 / (4 * total**2))
    return (share + z**2 / (2 * total) - spread) / (1 + z**2 / total)


def share_of(count: float, total: int) -> float:
    return round(count / total, 4) if total else 0.0


def tuples(count: int) -> str:
    return f"{count:,} tuple{'' if count == 1 else 's'}"
