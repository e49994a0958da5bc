"""The judge's scores, over every story that it has seen."""

from collections import Counter, defaultdict

from storygen.audit.findings import Finding, Result
from storygen.dataset.spool import Row
from storygen.recipe.roles import PIVOT_SCORES, ROLES, STORY_SCORES


class Scores:
    def __init__(self) -> None:
        self._counts: dict[str, Counter[int]] = defaultdict(Counter)
        self._sums: dict[tuple[str, str], float] = defaultdict(float)
        self._judged: Counter[tuple[str, str]] = Counter()
        self._lowest: Counter[int] = Counter()
        self._range = (5.0, 1.0)

    def add(self, row: Row, accepted: bool) -> None:
        given = scores_of(row)
        for role, name, score in given:
            self._counts[name][int(score + 0.5)] += 1
            self._sums[name, role] += score
            self._judged[name, role] += 1
        if values := [score for _, _, score in given]:
            self._range = (min(self._range[0], *values), max(self._range[1], *values))
            self._lowest[int(min(values))] += accepted

    def result(self) -> Result:
        if not self._counts:
            return Result(None, [])
        by_name = {}
        for name in filter(self._counts.__contains__, STORY_SCORES + PIVOT_SCORES):
            roles = [role for role in ROLES if self._judged[name, role]]
            by_name[name] = {
                "mean": round(sum(self._sums[name, role] for role in roles) / self._counts[name].total(), 3),
                "counts": [self._counts[name][score] for score in range(1, 6)],
                "by_role": {role: round(self._sums[name, role] / self._judged[name, role], 3) for role in roles},
            }
        kept = {str(floor): sum(n for low, n in self._lowest.items() if low >= floor) for floor in range(1, 6)}
        findings = []
        if self._range[0] == self._range[1] and self._judged["coherence", "anchor"] >= 50:
            findings.append(
                Finding(
                    "constant_scores",
                    f"Every score is {self._range[0]:g}, so the judge may be passing whatever it is shown.",
                    "Measure it on wrong options and scrambled stories with `storygen calibrate`.",
                    is_note=True,
                )
            )
        return Result({"by_name": by_name, "tuples_with_lowest_at_least": kept}, findings)


def scores_of(row: Row) -> list[tuple[str, str, float]]:
    """Role, name and value of each score that a tuple has."""
    return [
        (role, name, score)
        for role, own in (row["scores"] or {}).items()
        for name, score in (own or {}).items()
        if score is not None
    ]
