"""Which of a model's replicas to trust, and which to send the next request to."""

import logging
import time
from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass

from storygen.backends.failures import HttpFailure
from storygen.backends.replica import Replica

log = logging.getLogger("storygen")

# Answers in a row that another replica did better, after which a replica is set aside.
_BLAMES = 3
# Ranks: a replica that has asked for a wait, and one that is set aside.
WAITING, _ASIDE = 2, 3


@dataclass(eq=False, slots=True)
class Standing:
    replica: Replica
    # Requests in flight there, or waiting for a slot.
    load: int = 0
    # Whether its latest answer was usable.
    trusted: bool = False
    latest_story: str | None = None
    # The latest failure, if it was one that no retry mends.
    doom: HttpFailure | None = None
    failures: int = 0
    avoid_until: float = 0.0
    blames: int = 0
    times_aside: int = 0
    aside_until: float = 0.0

    def rank(self, now: float) -> int:
        """0 for a replica that is well, and more the less it should be used."""
        if self.aside_until > now:
            return _ASIDE + bool(self.doom)
        return WAITING if self.replica.paused_until > now else int(self.avoid_until > now)

    def failed(self) -> None:
        if time.monotonic() >= self.avoid_until:
            self.failures += 1
            self.avoid_until = time.monotonic() + 2 ** min(self.failures, 5) / 4

    def blame(self, side: str, cause: str) -> None:
        self.blames += 1
        if self.blames >= _BLAMES:
            self.set_aside(side, cause)

    def set_aside(self, side: str, cause: str) -> None:
        if time.monotonic() >= self.aside_until:
            if not self.times_aside:
                log.warning(f"The {side} at {self.replica.url} is set aside, and the others do its work ({cause}).")
            self.aside_until = time.monotonic() + 20 * 2 ** min(self.times_aside, 4)
            self.times_aside += 1


class Replicas(list[Standing]):
    def __init__(self) -> None:
        self._homes: OrderedDict[int, Standing] = OrderedDict()

    def choose(self, group: int | None, tried: Collection[Standing] = ()) -> Standing:
        """Requests of one `group` go to one replica while it is well, so that its cache is reused."""
        if len(self) == 1:
            return self[0]
        now = time.monotonic()
        home = None if group is None else self._homes.get(group)
        if home and home not in tried and not home.rank(now):
            return home
        chosen = min(
            self, key=lambda one: (one.rank(now) + 2.5 * (one in tried), one.load / one.replica.in_flight.limit)
        )
        if group is not None:
            self._homes[group] = chosen
            if len(self._homes) > 50_000:
                self._homes.popitem(last=False)
        return chosen

    def others(self, tried: Collection[Standing], worst_rank: int = 0) -> list[Standing]:
        now = time.monotonic()
        return [one for one in self if one not in tried and one.rank(now) <= worst_rank]
