"""How much an accuracy on a few hundred triples can be trusted."""

from statistics import NormalDist
from typing import Any

import numpy as np
from scipy.stats import binomtest


def interval(accuracy: float, n: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    z = NormalDist().inv_cdf(0.975)
    centre, scale = accuracy + z**2 / (2 * n), 1 + z**2 / n
    reach = z * (accuracy * (1 - accuracy) / n + (z / (2 * n)) ** 2) ** 0.5
    return max(0.0, (centre - reach) / scale), min(1.0, (centre + reach) / scale)


def p_against_chance(correct: int, n: int) -> float:
    """The exact two-sided binomial test against a fair coin."""
    return float(binomtest(correct, n).pvalue) if n else 1.0


def mcnemar(first: np.ndarray, second: np.ndarray) -> tuple[int, int, float]:
    """From two systems' right and wrong answers: how many only each got right, and McNemar's exact p."""
    only_first, only_second = int(np.sum(first & ~second)), int(np.sum(second & ~first))
    return only_first, only_second, p_against_chance(only_first, only_first + only_second)


def scored(accuracy: float, n: int) -> dict[str, Any]:
    return {"accuracy": accuracy, "interval": list(interval(accuracy, n))}


def as_percent(score: dict[str, Any]) -> str:
    low, high = score["interval"]
    return f"{score['accuracy']:.2%} ({low:.1%} to {high:.1%})"
