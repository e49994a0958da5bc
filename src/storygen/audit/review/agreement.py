"""Shares, agreement and fitted thresholds, each with a 95% interval."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from storygen.intervals import wilson_interval

# What several people said of one thing, as pairs to compare. Each thing weighs the same, however many pairs it has.
Compared = Sequence[Sequence[tuple[int, int]]]


def share(values: Sequence[float]) -> dict[str, Any] | None:
    if not values:
        return None
    interval = wilson_interval(sum(values), len(values))  # type: ignore[arg-type]
    return {"share": round(sum(values) / len(values), 4), "interval": _rounded(interval), "n": len(values)}


def agreement(compared: Compared, levels: int) -> dict[str, Any] | None:
    """How often two answers are the same, and Cohen's kappa with quadratic weights. Answers count from 1."""
    if not (compared := [pairs for pairs in compared if pairs]):
        return None
    from statsmodels.stats.inter_rater import cohens_kappa

    table = np.zeros((levels, levels))
    for pairs in compared:
        for first, second in pairs:
            table[first - 1, second - 1] += 1 / len(pairs)
    result = {"same": share([sum(first == second for first, second in pairs) / len(pairs) for pairs in compared])}
    # Kappa says nothing of one who always gives the same answer.
    if min(np.count_nonzero(table.sum(axis)) for axis in (0, 1)) < 2:
        return result | {"kappa": None, "interval": None}
    with warnings.catch_warnings(action="ignore"):
        kappa = cohens_kappa(table, wt="quadratic")
    # Rounding can make the variance of a perfect agreement negative.
    interval = np.nan_to_num([kappa.kappa_low, kappa.kappa_upp], nan=kappa.kappa).clip(-1, 1)
    return result | {"kappa": round(float(kappa.kappa), 4), "interval": _rounded(interval)}


def best_threshold(scores: Sequence[float], failed: Sequence[bool], current: float | None) -> dict[str, Any] | None:
    """The threshold at or below which failing a story agrees most often with people. 0 lets every score pass."""
    if len(scores) < 2:
        return None
    from scipy.stats import bootstrap

    given = np.array(scores)
    near = current or 0.0
    # Of thresholds that fit equally well, the one nearest to the present one comes first.
    tried = {0.0, 1.0, 2.0, 3.0, 4.0, near, *(np.ceil(given[given <= 4.9] * 10 - 1e-9) / 10).tolist()}
    thresholds = np.array(sorted(tried, key=lambda threshold: (abs(threshold - near), threshold)))
    right = (given[:, None] <= thresholds) == np.array(failed)[:, None]

    def best(places: Any) -> Any:
        return thresholds[right[places].sum(axis=0).argmax()]

    places = np.arange(len(given))
    with warnings.catch_warnings(action="ignore"):
        drawn = bootstrap((places,), best, n_resamples=400, vectorized=False, method="percentile", rng=0)
    column = right.sum(axis=0).argmax()
    return {
        "threshold": float(thresholds[column]),
        "interval": _rounded(drawn.confidence_interval),
        "agreement": share(right[:, column].tolist()),
        "current": current,
    }


def _rounded(interval: Any) -> list[float]:
    return [round(float(end), 4) for end in interval]
