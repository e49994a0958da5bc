"""Which options, and which combinations of them, make a run's tuples fail."""

from collections import Counter
from itertools import combinations
from typing import Any

from storygen.audit.findings import Finding, Result, at_least, share_of
from storygen.audit.options import option_name
from storygen.audit.rows import is_retelling
from storygen.dataset.spool import Row
from storygen.recipe.roles import ASPECTS, FIELDS, PIVOTS, ROLES
from storygen.recipe.vocabulary import Vocabulary

# Half of the paper's yield.
LOW_YIELD = 0.25
_LISTED = 15

# A kind of count, then its fields and options.
Key = tuple[str, ...]


class Yields:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._tried: Counter[Key] = Counter()
        self._failed: Counter[Key] = Counter()

    def add(self, row: Row) -> None:
        if row["verdict"] == "pending":
            return
        failed_role = row["reason"].partition(":")[0] if row["reason"] else None
        # A given story has no options, so those of its retelling stand for the tuple.
        anchor = row["configs"]["positive" if is_retelling(row) else "anchor"]
        keys: list[Key] = [("all",), *(("anchor", field, anchor[field]) for field in FIELDS)]
        keys += [("pair", one, anchor[one], other, anchor[other]) for one, other in combinations(ASPECTS, 2)]
        self._count(keys, failed_role is not None)
        # Judging stops at a tuple's first failure, so the negatives after it say nothing about their options.
        for role in ROLES[: ROLES.index(failed_role) + 1] if failed_role else filter(row.get, ROLES):
            if aspect := PIVOTS.get(role):
                new = row["configs"][role][aspect]
                self._count([("new", aspect, new), ("pivot", aspect, anchor[aspect], aspect, new)], role == failed_role)

    def _count(self, keys: list[Key], failed: bool) -> None:
        keys = [key for key in keys if all(key)]
        self._tried.update(keys)
        if failed:
            self._failed.update(keys)

    def result(self) -> Result:
        decided = self._tried["all",]
        if not decided:
            return Result(None, [])
        by_option = {field: self._by_option(field) for field in FIELDS}
        overall = self._passed(("all",))
        measures = {
            "overall": share_of(overall, decided),
            "by_option": by_option,
            "worst_pairs": self._worst("pair"),
            "worst_pivots": self._worst("pivot"),
        }
        findings = []
        if 1 - at_least(decided - overall, decided) < LOW_YIELD:
            findings.append(
                Finding(
                    "low_yield",
                    f"Only {overall / decided:.0%} of the {decided:,} decided tuples are accepted; the paper kept 50%.",
                    "Read rejected tuples with the commonest reason. If they are bad, mend that prompt or raise "
                    "retries.drafts; if they are good, check the judge with `storygen calibrate`.",
                )
            )
        if weak := self._weak_options():
            findings.append(
                Finding(
                    "low_yield_options",
                    f"Some options pass less than half as often as the others: {', '.join(weak[:6])}.",
                    "Reword their descriptions in vocab/ for the next run, or take them out.",
                )
            )
        return Result(measures, findings)

    def _passed(self, key: Key) -> int:
        return self._tried[key] - self._failed[key]

    def _by_option(self, field: str) -> list[dict[str, Any]]:
        rows = [
            {
                "option": option,
                "name": option_name(self._vocabulary, field, option),
                "decided": self._tried["anchor", field, option],
                "accepted": self._passed(("anchor", field, option)),
                "negatives": self._tried["new", field, option],
                "negatives_passed": self._passed(("new", field, option)),
            }
            for option in self._vocabulary[field]
            if self._tried["anchor", field, option] or self._tried["new", field, option]
        ]
        return sorted(rows, key=_yield_of)

    def _worst(self, kind: str) -> list[dict[str, Any]]:
        """Ranked by how sure it is that they fail, which puts 9 of 10 above 2 of 2."""
        keys = [key for key, failed in self._failed.items() if key[0] == kind and failed > 1]
        keys.sort(key=lambda key: (-at_least(self._failed[key], self._tried[key], 1.96), key))
        return [
            {
                "fields": [key[1], key[3]],
                "options": [key[2], key[4]],
                "names": [option_name(self._vocabulary, *key[1:3]), option_name(self._vocabulary, *key[3:5])],
                "tried": self._tried[key],
                "failed": self._failed[key],
            }
            for key in keys[:_LISTED]
        ]

    def _weak_options(self) -> list[str]:
        tried: Counter[Key] = Counter()
        passed: Counter[Key] = Counter()
        keys = sorted(key for key in self._tried if key[0] in ("anchor", "new"))
        for key in keys:
            tried[key[:2]] += self._tried[key]
            passed[key[:2]] += self._passed(key)
        weak = []
        for key in keys:
            others = at_least(passed[key[:2]] - self._passed(key), tried[key[:2]] - self._tried[key], 1)
            if 1 - at_least(self._failed[key], self._tried[key], 3.0) < others / 2:
                kind = key[1] if key[0] == "anchor" else f"a negative's new {key[1]}"
                weak.append(f"{key[2]} as {kind} ({self._passed(key):,} of {self._tried[key]:,})")
        return weak


def _yield_of(row: dict[str, Any]) -> float:
    return row["accepted"] / row["decided"] if row["decided"] else 1.0
