"""Noticing early that nearly everything fails."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field


@dataclass
class Cohort:
    started: int = 0
    ended: int = 0
    reasons: Counter[str] = field(default_factory=Counter)

    def describe(self) -> str:
        commonest = ", ".join(f"{reason} ({count})" for reason, count in self.reasons.most_common(3))
        return f"{self.reasons.total()} of {self.ended} in a row: {commonest}"


class Trial:
    """Groups jobs by when they start. Failures come back fastest, so the order of ending would mislead."""

    def __init__(self, size: int, max_failure_rate: float) -> None:
        self._size = size
        self._max_failure_rate = max_failure_rate
        self._running: dict[Hashable, Cohort] = {}
        self.newest = Cohort()

    def start(self, job: Hashable) -> None:
        if job not in self._running:
            if self.newest.started == self._size:
                self.newest = Cohort()
            self.newest.started += 1
            self._running[job] = self.newest

    def end(self, job: Hashable, failure: str | None) -> Cohort | None:
        """The job's cohort, if that is now complete and has failed."""
        cohort = self._running.pop(job, None)
        if cohort is None:
            return None
        cohort.ended += 1
        cohort.reasons.update([failure] if failure else [])
        return cohort if cohort.ended == self._size and self.has_failed(cohort) else None

    def has_failed(self, cohort: Cohort) -> bool:
        return cohort.reasons.total() > self._max_failure_rate * cohort.ended
