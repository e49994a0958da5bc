"""Four figures that say whether data can teach a model plots, and the export that suits it."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from storygen.audit.findings import Result, share_of
from storygen.audit.words import Words, jaccard
from storygen.dataset.spool import Row
from storygen.recipe.roles import PAIR

# The texts of these are the user's, and no fault of the writer.
_NOT_TRIED = ("anchor: no_story", "anchor: excluded")


class Targets:
    def __init__(self) -> None:
        self._pairs: Counter[bool] = Counter()
        self._openings: Counter[bytes] = Counter()
        self._overlap = 0.0

    def add_verdict(self, row: Row) -> None:
        if row["verdict"] != "pending" and row["reason"] not in _NOT_TRIED:
            self._pairs[not (row["reason"] or "").startswith(PAIR)] += 1

    def add(self, stories: Mapping[str, Words]) -> None:
        self._overlap += jaccard(set(stories["anchor"].words), set(stories["positive"].words))
        self._openings[b" ".join(stories["positive"].words[:3])] += 1

    def result(self, shortcuts: Mapping[str, Any] | None) -> Result:
        if not (count := self._openings.total()):
            return Result(None, [])
        [(opening, begun)] = self._openings.most_common(1)
        accuracy = shortcuts["overlap"]["accuracy"] if shortcuts else None
        measures = {
            "overlap_tells_positive": None
            if accuracy is None
            else _at_most(round(max(accuracy, 1 - accuracy), 4), 0.7),
            "positive_overlap": _at_most(share_of(self._overlap, count), 0.15),
            "pairs_accepted": None,
            "commonest_opening": _at_most(share_of(begun, count), 0.05) | {"text": opening.decode()[:100]},
        }
        if decided := self._pairs.total():
            passed = share_of(self._pairs[True], decided)
            measures["pairs_accepted"] = {"value": passed, "at_least": 0.8, "met": passed >= 0.8}
        return Result(measures, [])


def _at_most(value: float, limit: float) -> dict[str, Any]:
    return {"value": value, "at_most": limit, "met": value <= limit}


def target_lines(targets: Mapping[str, Any]) -> list[tuple[str, str]]:
    labels = {
        "overlap_tells_positive": ("word overlap tells the positive from a negative", ".0%"),
        "positive_overlap": ("the positive's word overlap with its anchor", ".3f"),
        "pairs_accepted": ("pairs accepted", ".0%"),
        "commonest_opening": (f'positives that begin "{targets["commonest_opening"]["text"]}"', ".1%"),
    }
    lines = []
    for name, (label, form) in labels.items():
        if figure := targets[name]:
            bound = "at_most" if "at_most" in figure else "at_least"
            aim = f"{'meets' if figure['met'] else 'misses'} {bound.replace('_', ' ')} {figure[bound]:{form}}"
            lines.append((label, f"{figure['value']:{form}} ({aim})"))
    return lines


def advised_export(shortcuts: Mapping[str, Any] | None) -> dict[str, str]:
    if shortcuts is None:
        return {"options": "--format pairs", "reason": "the data has no negatives, and so no triples"}
    accuracy = shortcuts["overlap"]["accuracy"]
    if 0.35 <= accuracy <= 0.65:
        return {
            "options": "--format track-a --balanced",
            "reason": "it stays level under other measures of overlap too",
        }
    reason = f"word overlap alone solves {max(accuracy, 1 - accuracy):.0%} of the plain triples"
    return {"options": "--format track-a --balanced", "reason": reason}
