"""What a review found, as numbers and as lines for the terminal, the page and the card."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from statistics import fmean
from typing import Any

from storygen.audit.findings import MAX_EXAMPLES, Finding, Result, tuples
from storygen.audit.review.agreement import agreement, best_threshold, share
from storygen.audit.review.verdicts import FAILS_AT, Opinions, Verdicts
from storygen.audit.rows import judged_rows
from storygen.dataset.sources import Source
from storygen.dataset.spool import Row
from storygen.generate.store import RunStore
from storygen.recipe.roles import STORY_SCORES

_SHARES = {
    "accepted_that_people_reject": "Accepted rows that people reject",
    "rejected_that_people_accept": "Rejected rows that people accept",
    "closer_is_positive": "Accepted rows whose positive people find closer",
    "negatives_unchanged": "Accepted negatives that people find unchanged",
}


class Review:
    def __init__(self, source: Source, store: RunStore | None) -> None:
        self.verdicts = Verdicts(source)
        self._thresholds = store.recipe.pipeline.gates.thresholds.model_dump() if store else {}
        self._rated: dict[int, tuple[Row, Opinions]] = {}

    def add(self, place: int, row: Row) -> None:
        if opinions := self.verdicts.opinions_of(row):
            self._rated[place] = ({"verdict": row["verdict"], "scores": row["scores"] or {}}, opinions)

    def result(self) -> Result:
        if not self.verdicts.exist:
            return Result(None, [])
        every = [opinions for _, opinions in self._rated.values()]
        accepted, rejected = (
            {place: opinions for place, (row, opinions) in self._rated.items() if row["verdict"] == verdict}
            for verdict in ("accepted", "rejected")
        )
        measures: dict[str, Any] = {
            "reviewers": len({reviewer for opinions in every for reviewer in opinions.rejects}),
            "rows": len(every),
            "accepted_rows": len(accepted),
            "unmatched": len(self.verdicts.unmatched),
            "accepted_that_people_reject": share([one.rejected for one in accepted.values()]),
            "rejected_that_people_accept": share([not one.rejected for one in rejected.values()]),
            "closer_is_positive": share([fmean(one.chose_positive) for one in accepted.values() if one.chose_positive]),
            "negatives_unchanged": share([fmean(one.changed) >= 4 for one in accepted.values() if one.changed]),
            "between_reviewers": {},
            "with_judge": {},
            "thresholds": {},
        }
        for name in STORY_SCORES:
            self._add_score(name, measures)
        choices = [
            {reviewer: "ab".index(slot) + 1 for reviewer, slot in chosen.items()}
            for opinions in every
            for chosen in opinions.choices.values()
        ]
        measures["between_reviewers"]["closer"] = agreement([_pairs(chosen) for chosen in choices], 2)
        return Result(measures, self._findings([place for place, one in accepted.items() if one.rejected]))

    def _add_score(self, name: str, measures: dict[str, Any]) -> None:
        stories = [
            ((row["scores"].get(role) or {}).get(name), ratings)
            for row, opinions in self._rated.values()
            for (role, rated), ratings in opinions.ratings.items()
            if rated == name
        ]
        judged = [(score, list(ratings.values())) for score, ratings in stories if score is not None]
        measures["between_reviewers"][name] = agreement([_pairs(ratings) for _, ratings in stories], 5)
        measures["with_judge"][name] = agreement([[(int(score + 0.5), one) for one in own] for score, own in judged], 5)
        failed = [2 * sum(one <= FAILS_AT for one in own) >= len(own) for _, own in judged]
        measures["thresholds"][name] = best_threshold(
            [score for score, _ in judged], failed, self._thresholds.get(name)
        )

    def _findings(self, places: list[int]) -> list[Finding]:
        findings = []
        if places:
            message = f"People rejected {tuples(len(places))} that the judge accepted."
            remedy = "Leave them out with `storygen export --drop-rejected`, and look at the thresholds that fit."
            findings.append(Finding("rejected_by_people", message, remedy, places[:MAX_EXAMPLES], is_note=True))
        if unmatched := len(self.verdicts.unmatched):
            message = (
                f"{unmatched:,} of the rated items match no row: their stories have changed, or their key is lost."
            )
            remedy = (
                "Their ratings are kept, and not counted. `storygen review export` with the same seed restores a key."
            )
            findings.append(Finding("unmatched_ratings", message, remedy, is_note=True))
        return findings


def review_figures(source: Source, store: RunStore | None) -> dict[str, Any] | None:
    review = Review(source, store)
    for place, row in enumerate(judged_rows(source, store) if review.verdicts.exist else ()):
        review.add(place, row)
    return review.result().measures


def review_lines(figures: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Labels and values. Brackets hold 95% intervals."""
    yield "Reviewers", f"{figures['reviewers']:,}"
    yield "Rows rated", f"{figures['rows']:,}, {figures['accepted_rows']:,} of them accepted"
    if figures["unmatched"]:
        yield "Rated items that match no row", f"{figures['unmatched']:,}"
    yield from ((label, _share(figures[key])) for key, label in _SHARES.items() if figures[key])
    for key, whom in (("between_reviewers", "between reviewers"), ("with_judge", "with the judge")):
        for name, found in figures[key].items():
            if found:
                kappa = (
                    "kappa {:.2f} [{:.2f}, {:.2f}]; ".format(found["kappa"], *found["interval"])
                    if found["interval"]
                    else ""
                )
                yield f"Agreement {whom}: {name}", f"{kappa}the same in {_share(found['same'])}"
    for name, fit in figures["thresholds"].items():
        if fit:
            best = "{:g} [{:g}, {:g}]".format(fit["threshold"], *fit["interval"])
            now = "" if fit["current"] is None else f", now {fit['current']:g}"
            yield f"Threshold that fits best: {name}", f"{best}{now}; agrees in {_share(fit['agreement'])}"


def _pairs(by_reviewer: Mapping[str, int]) -> list[tuple[int, int]]:
    return list(combinations((answer for _, answer in sorted(by_reviewer.items())), 2))


def _share(found: Mapping[str, Any]) -> str:
    return "{:.0%} [{:.0%}, {:.0%}] of {:,}".format(found["share"], *found["interval"], found["n"])
