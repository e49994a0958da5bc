"""How much an accuracy on a few hundred triples can be trusted."""

from typing import Any

import numpy as np
from scipy.stats import binom, binomtest, norm

from storygen.intervals import wilson_interval


def p_against_chance(correct: int, n: int) -> float:
    """The exact two-sided binomial test against a fair coin."""
    return float(binomtest(correct, n).pvalue) if n else 1.0


def mcnemar(first: np.ndarray, second: np.ndarray) -> tuple[int, int, float]:
    """From two systems' right and wrong answers: how many only each got right, and McNemar's exact p."""
    only_first, only_second = int(np.sum(first & ~second)), int(np.sum(second & ~first))
    return only_first, only_second, p_against_chance(only_first, only_first + only_second)


def paired(differences: np.ndarray, clusters: np.ndarray) -> dict[str, Any]:
    """The mean of two systems' differences item by item, its 95% interval, and the two-sided p against none.

    Items with one number in `clusters`, such as a film and its remake, stand or fall together and count as one trial.
    Whole differences get the exact test that flips each cluster's sign, which is McNemar's where every item stands
    alone, and Agresti and Min's interval. Others get the normal approximation.
    """
    sums, sizes = np.bincount(clusters, differences), np.bincount(clusters)
    n = len(differences) + 2
    centre = sums.sum() / n
    whole = differences.dtype.kind == "i"
    # The two added items, half a win and half a loss among them, keep the interval open where the systems never differ.
    error = np.sqrt(np.sum((sums - centre * sizes) ** 2) + 1 + 2 * centre**2) / n
    interval = np.clip([centre - 1.959964 * error, centre + 1.959964 * error], -1, 1)
    p = _p_of_flipped_signs(sums.astype(int)) if whole else 2 * norm.sf(abs(centre) / error)
    return {"difference": float(differences.mean()), "difference_interval": interval.tolist(), "p": float(p)}


def _p_of_flipped_signs(sums: np.ndarray) -> float:
    # The chances of each total of the clusters that come out in the first system's favour.
    chances = np.ones(1)
    for size, count in zip(*np.unique(np.abs(sums[sums != 0]), return_counts=True), strict=True):
        of_this_size = np.zeros(size * count + 1)
        of_this_size[::size] = binom.pmf(np.arange(count + 1), count, 0.5)
        chances = np.convolve(chances, of_this_size)
    return min(1.0, 2 * chances[: min(sums[sums > 0].sum(), -sums[sums < 0].sum()) + 1].sum())


def scored(accuracy: float, n: int) -> dict[str, Any]:
    """An accuracy with the 95% interval that `n` independent trials give it."""
    return {"accuracy": accuracy, "interval": list(wilson_interval(round(accuracy * n), n))}


def selection_caution(chosen: list[str]) -> str:
    """A sentence for an accuracy on triples that chose these parts of the model. Empty if they chose none."""
    return f"These triples chose the {' and the '.join(chosen)}, so expect less on others." if chosen else ""


def as_percent(score: dict[str, Any]) -> str:
    low, high = score["interval"]
    return f"{score['accuracy']:.2%} ({low:.1%} to {high:.1%})"
