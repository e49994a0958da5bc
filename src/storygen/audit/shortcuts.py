"""How well word overlap or length alone tells the roles apart."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from storygen.audit.findings import MAX_EXAMPLES, Finding, Result, at_least
from storygen.audit.words import Words, jaccard
from storygen.recipe.roles import PIVOTS, ROLES

# The paper's design has the positive longer in 40% of tuples, which alone picks it in about 70%.
LENGTH_LIMIT = 0.8
OVERLAP_LIMIT = 0.65
# A retelling keeps the few words that its plot cannot do without, which an edit of it may lose.
RETOLD_OVERLAP_LIMIT = 0.7
_CANDIDATES = ROLES[1:]


class Shortcuts:
    def __init__(self) -> None:
        self._overlaps: list[list[float]] = []
        self._lengths: list[list[int]] = []
        self._places: list[int] = []
        self._retold = False

    def add(self, place: int, stories: Mapping[str, Words], retold: bool) -> None:
        self._places.append(place)
        self._retold |= retold
        anchor = set(stories["anchor"].words)
        self._overlaps.append([jaccard(anchor, set(stories[role].words)) for role in _CANDIDATES])
        self._lengths.append([len(stories[role]) for role in ROLES])

    def result(self) -> Result:
        if not (places := self._places):
            return Result(None, [])
        overlaps, lengths = np.array(self._overlaps), np.array(self._lengths)
        by_overlap, by_length = _wins(overlaps), _wins(lengths[:, 1:])
        overlap, length = _accuracy(by_overlap), _accuracy(by_length)
        measures = {
            "overlap": {"accuracy": overlap, "pairs": _rounded(by_overlap), "mean": _means(overlaps, _CANDIDATES)},
            "length": {"accuracy": length, "pairs": _rounded(by_length), "mean": _means(lengths, ROLES)},
        }
        findings = []
        count = len(places)
        if at_least(overlap * count, count) > (RETOLD_OVERLAP_LIMIT if self._retold else OVERLAP_LIMIT):
            worst = np.argsort(overlaps[:, 1:].mean(axis=1) - overlaps[:, 0])[:MAX_EXAMPLES]
            findings.append(
                Finding(
                    "overlap_shortcut",
                    f"Choosing the story that shares more words with the anchor finds the positive in {overlap:.0%} "
                    "of triples, so a model need not read the plot.",
                    "Use `storygen export --format track-a --balanced`. For the next run, have the positive's prompt "
                    "ask for other names, another setting and none of the anchor's words.",
                    [places[number] for number in worst],
                )
            )
        elif at_least((1 - overlap) * count, count) > OVERLAP_LIMIT:
            findings.append(
                Finding(
                    "negatives_share_wording",
                    f"Choosing the story that shares fewer words with the anchor finds the positive in "
                    f"{1 - overlap:.0%} of triples."
                    + ("" if self._retold else " That comes with the method: negatives are edits of the anchor."),
                    "A model can learn this rule in place of the plot. Use `storygen export --format track-a "
                    "--balanced`, and choose checkpoints on labelled real triples with `storygen train --dev FILE`.",
                    is_note=True,
                )
            )
        (first, second), wins = max(by_length.items(), key=lambda pair: abs(pair[1] - 0.5))
        longer, shorter = (first, second) if wins > 0.5 else (second, first)
        if at_least(max(wins, 1 - wins) * count, count) > LENGTH_LIMIT:
            gaps = lengths[:, ROLES.index(shorter)] - lengths[:, ROLES.index(longer)]
            findings.append(
                Finding(
                    "length_shortcut",
                    f"The {longer} is longer than the {shorter} in {max(wins, 1 - wins):.0%} of tuples, "
                    "so length alone tells them apart.",
                    "Set gates.length=true, give `short` more weight in sampler.positive_lengths, "
                    "or have the pivot-edit prompt keep the anchor's length.",
                    [places[number] for number in np.argsort(gaps)[:MAX_EXAMPLES]],
                )
            )
        return Result(measures, findings)


def _wins(values: NDArray[np.number]) -> dict[tuple[str, str], float]:
    """For each two roles, the share of tuples in which the first has the higher value. A tie counts half."""
    return {
        (first, second): float((np.sign(values[:, one] - values[:, other]).mean() + 1) / 2)
        for (one, first), (other, second) in combinations(enumerate(_CANDIDATES), 2)
    }


def _accuracy(wins: Mapping[tuple[str, str], float]) -> float:
    return round(sum(wins["positive", negative] for negative in PIVOTS) / len(PIVOTS), 4)


def _rounded(wins: Mapping[tuple[str, str], float]) -> list[dict[str, str | float]]:
    return [{"first": first, "second": second, "share": round(share, 4)} for (first, second), share in wins.items()]


def _means(values: NDArray[np.number], roles: tuple[str, ...]) -> dict[str, float]:
    return {role: round(float(mean), 3) for role, mean in zip(roles, values.mean(axis=0), strict=True)}
