"""What a run will cost, projected from its first tuples."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from storygen.generate.journal import blocks_for
from storygen.generate.records import Record
from storygen.generate.store import RunStore
from storygen.intervals import wilson_interval

# A longer silence is a pause between commands or a model swap, not work.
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
    # None without prices.
    cost: float | None


def project(
    store: RunStore, n: int, pilot: int, hourly_price: float | None, token_prices: dict[str, tuple[float, float]]
) -> Estimate:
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
    hours = len(records) * scale * _seconds_per_request(records) / 3600
    costs = [] if hourly_price is None else [hours * hourly_price]
    for side, (prompt, completion) in token_prices.items():
        costs.append(
            (tokens.get(f"{side}_prompt", 0) * prompt + tokens.get(f"{side}_completion", 0) * completion) / 1e6
        )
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
    )


def _seconds_per_request(records: list[Record]) -> float:
    """The pace between 10% and 80% of the pilot's requests. Its start and its tail leave the servers idle."""
    times = sorted(record.time for record in records)
    middle = times[len(times) // 10 : len(times) * 8 // 10 + 1]
    gaps = [later - earlier for earlier, later in pairwise(middle) if later - earlier < _LONGEST_GAP_SECONDS]
    return sum(gaps) / len(gaps) if gaps else 0.0
