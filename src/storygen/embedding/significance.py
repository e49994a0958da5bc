"""How much an accuracy on a few hundred triples can be trusted."""

from typing import Any

import numpy as np
from scipy.stats import binomtest

from storygen.intervals import wilson_interval


def p_against_chance(correct: int, n: int) -> float:
    """The exact two-sided binomial test against a fair coin."""
    return float(binomtest(correct, n).pvalue) if n else 1.0


def mcnemar(first: np.ndarray, second: np.ndarray) -> tuple[int, int, float]:
    """From two systems' right and wrong answers: how many only each got right, and McNemar's exact p."""
    only_first, only_second = int(np.sum(first & ~second)), int(np.sum(second & ~first))
    return only_first, only_second, p_against_chance(only_first, only_first + only_second)


def scored(accuracy: float, n: int) -> dict[str, Any]:
    """An accuracy with the 95% interval that `n` independent trials give it."""
    return {"accuracy": accuracy, "interval": list(wilson_interval(round(accuracy * n), n))}


def selection_caution(chosen: list[str]) -> str:
    """A sentence for an accuracy on triples that chose these parts of the model. Empty if they chose none."""
    return f"These triples chose the {' and the '.join(chosen)}, so expect less on others." if chosen else ""


def as_percent(score: dict[str, Any]) -> str:
    low, high = score["interval"]
    return f"{score['accuracy']:.2%} ({low:.1%} to {high:.1%})"
