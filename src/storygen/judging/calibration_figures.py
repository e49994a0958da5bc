"""From a judge's scores for good and bad cases to AUCs, error rates and thresholds."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

THRESHOLDS = (1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5)


@dataclass(frozen=True)
class ErrorRates:
    """What a gate would do that fails every score at or below `threshold`."""

    threshold: float
    false_accepts: float
    false_rejects: float


def auc(good: Sequence[float], bad: Sequence[float]) -> float:
    """The chance that a good case outscores a bad one, with a tie as half."""
    ordered = sorted(bad)
    return sum(bisect_left(ordered, score) + bisect_right(ordered, score) for score in good) / (
        2 * len(good) * len(bad)
    )


def auc_interval(area: float, good: int, bad: int) -> tuple[float, float]:
    """95%, from Hanley and McNeil's variance. It is taken at each candidate, so an AUC of 1 gets an interval too."""

    def plausible(candidate: float) -> bool:
        spread = (1 - candidate) / (2 - candidate) + candidate / (1 + candidate)
        variance = candidate * (1 - candidate) * (1 + ((good + bad) / 2 - 1) * spread) / (good * bad)
        return abs(candidate - area) <= 1.959964 * sqrt(variance)

    inside = [area, *filter(plausible, (step / 1000 for step in range(1001)))]
    return min(inside), max(inside)


def error_rates(good: Sequence[float], bad: Sequence[float]) -> list[ErrorRates]:
    """A judge that gives only whole numbers gets only whole thresholds."""
    whole = all(score == int(score) for score in (*good, *bad))
    return [
        ErrorRates(
            threshold,
            sum(score > threshold for score in bad) / len(bad),
            sum(score <= threshold for score in good) / len(good),
        )
        for threshold in THRESHOLDS
        if threshold.is_integer() or not whole
    ]


def best_threshold(good: Sequence[float], bad: Sequence[float], current: float | None) -> float | None:
    """The one with the least sum of the two error rates, nearest to `current`. None if none beats chance."""

    def errors(rates: ErrorRates) -> float:
        return round(rates.false_accepts + rates.false_rejects, 9)

    best = min(error_rates(good, bad), key=lambda rates: (errors(rates), abs(rates.threshold - (current or 1))))
    return best.threshold if errors(best) < 1 else None
