"""What a run will cost, projected from its first tuples."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from storygen.backends.spending import cost_of
from storygen.generate.journal import block_name, blocks_for, file_stamps
from storygen.generate.records import PARDON, decode
from storygen.generate.store import RunStore
from storygen.intervals import wilson_interval
from storygen.progress import money
from storygen.runs.status import command_line

log = logging.getLogger("storygen")

# A longer silence is an outage, not work.
_LONGEST_GAP_SECONDS = 300


@dataclass(frozen=True)
class Estimate:
    """Totals for `n` anchors, the pilot's included."""

    n: int
    pilot: int
    yield_rate: float
    # A 95% interval.
    yield_interval: tuple[float, float]
    tuples: int
    requests: int
    tokens: dict[str, int]
    hours: float
    # None without prices, or where a server with token prices reports no usage.
    cost: float | None
    next_command: str = ""


def project(
    store: RunStore, n: int, pilot: int, hourly_price: float | None, priced: Sequence[str], serve: bool
) -> Estimate:
    """The tokens of the `priced` sides are paid for."""
    blocks = map(store.block, blocks_for(pilot))
    histories = [history for block in blocks for history in block.histories.values() if history.id < pilot]
    accepted = sum(store.planner.plan(history).verdict == "accepted" for history in histories)
    records = [record for history in histories for record in history.records]
    scale = n / pilot
    used: Counter[str] = Counter()
    for record in records:
        used[f"{record.side}_prompt"] += record.prompt_tokens
        used[f"{record.side}_completion"] += record.completion_tokens
    tokens = {name: round(count * scale) for name, count in used.items()}
    hours = len(records) * scale * _seconds_per_request(store, pilot) / 3600
    costs = [] if hourly_price is None else [hours * hourly_price]
    for side in priced:
        costs.append(cost_of(store.recipe, side, tokens.get(f"{side}_prompt", 0), tokens.get(f"{side}_completion", 0)))
    if any(record.estimated and record.side in priced for record in records):
        log.warning(
            f"The cost is unknown, as the server reports no usage. From the texts' lengths it would be about "
            f"{money(sum(costs))}, but hidden reasoning can multiply that: look at the provider's bill for the pilot."
        )
        costs = []
    return Estimate(
        n=n,
        pilot=pilot,
        yield_rate=accepted / pilot,
        yield_interval=wilson_interval(accepted, pilot),
        tuples=round(accepted * scale),
        requests=round(len(records) * scale),
        tokens=tokens,
        hours=hours,
        cost=sum(costs) if costs else None,
        next_command=command_line(store, f"run --n {n}", serve),
    )


def _seconds_per_request(store: RunStore, pilot: int) -> float:
    """The pace of each stretch of work, between 10% and 80% of its requests: its start and tail leave servers idle."""
    seconds, requests = 0.0, 0
    for times in _stretches(store, pilot):
        middle = times[len(times) // 10 : len(times) * 8 // 10 + 1]
        if gaps := [later - earlier for earlier, later in pairwise(middle) if later - earlier < _LONGEST_GAP_SECONDS]:
            seconds += len(times) * sum(gaps) / len(gaps)
            requests += len(times)
    return seconds / requests if requests else 0.0


def _stretches(store: RunStore, pilot: int) -> list[list[float]]:
    """The answers' times, split where no journal file was open: there a model was loading, or no job ran."""
    blocks = blocks_for(pilot)
    files = [store.journal / block_name(block) / name for block in blocks for name in file_stamps(store.journal, block)]
    stretches: list[list[float]] = []
    for times in sorted(filter(None, (_times(file, pilot) for file in files))):
        if stretches and times[0] <= stretches[-1][-1]:
            times = sorted(stretches.pop() + times)
        stretches.append(times)
    return stretches


def _times(file: Path, pilot: int) -> list[float]:
    records = filter(None, map(decode, file.read_bytes().splitlines()))
    return sorted(record.time for record in records if record.id < pilot and record.step != PARDON and not record.batch)
