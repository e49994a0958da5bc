"""When the next request may go, under a rate limit that the server announces or keeps to itself.

An unknown limit shows as refusals in a row. Sending then stops, since refusals may count against the limit, and single
requests test the server until one is taken. What was sent from one such moment to the next gives the limit. Sending
goes on just below it, and speeds up until the limit shows again.
"""

import asyncio
import math
from collections import deque
from collections.abc import Callable

# A run of refusals counts when chance alone would give it this rarely.
_UNLIKELY = 0.003
_LONGEST_WAIT = 60.0


class Throttle:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._turn = asyncio.Lock()
        self.paused_until = self._due = 0.0
        # The model of each recent request, and when it went.
        self._recent: deque[tuple[str, float]] = deque(maxlen=64)
        self._signs_of_two = 0
        self._by_model: dict[str, Throttle] | None = None
        # Requests are numbered as they go.
        self._tickets = 0
        self._refused: set[int] = set()
        self._refused_order: deque[int] = deque()
        self._refusal_seconds = 0.0
        self._stops = 0
        self._stopped_at: float | None = None
        self._test: int | None = None
        self._tested_at = 0.0
        self._round_began, self._round_ticket, self._round_refusals = 0.0, 0, 0
        self._first_round = 0
        self._counted = self._seconds = 0.0
        self._rate = math.inf

    def of(self, model: str) -> "Throttle":
        """A server's models share one limit, until it shows that each has its own."""
        if self._by_model is None:
            return self
        if model not in self._by_model:
            own = self._by_model[model] = Throttle(self._clock)
            if self._stops:
                # It starts at half the pace that was found, since a burst would cost a whole window.
                own._rate, own._counted, own._seconds = self._rate / 2, self._counted / 2, self._seconds
                own._stops, own._first_round = 1, self._first_round // 2
        return self._by_model[model]

    async def turn(self, model: str = "") -> tuple["Throttle", int]:
        """Wait until a request may go. Returns the throttle to tell of its refusal, and its ticket."""
        if self._turn.locked() or self._wait() > 0:
            async with self._turn:
                # What it waits for can change meanwhile.
                while self._by_model is None and (wait := self._wait()) > 0:
                    await asyncio.sleep(min(wait, 0.5))
        return (self, self._send(model)) if self._by_model is None else await self.of(model).turn(model)

    def _wait(self) -> float:
        """Seconds until it is worth asking again; a request may go if they are not above 0."""
        now = self._clock()
        wait = max(self.paused_until, self._due) - now
        if self._stopped_at is None:
            return wait
        if self._test is None or self._test in self._refused:
            gap = max(2 / self._rate or 0.4, 0.4 * (self._tested_at - self._stopped_at))
            return max(wait, self._tested_at + min(gap, _LONGEST_WAIT) - now)
        # An answer can take minutes, but a refusal would have come by now.
        if (unsure := self._tested_at + 2 * self._refusal_seconds + 0.01 - now) > 0:
            return unsure
        self._resume(self._test)
        return max(wait, self._due - now)

    def _send(self, model: str) -> int:
        now = self._clock()
        self._tickets += 1
        if self._tickets == 1:
            self._round_began = now
        self._recent.append((model, now))
        if self._stopped_at is not None:
            self._test, self._tested_at = self._tickets, now
        elif self._rate < math.inf:
            self._due = max(self._due, now - 0.02) + self._gap()
        return self._tickets

    def pause(self, seconds: float) -> None:
        self.paused_until = max(self.paused_until, self._clock() + seconds)

    def refused(self, ticket: int, seconds: float) -> None:
        """The server turned that request away for its rate, that long after it went."""
        self._refused.add(ticket)
        self._refused_order.append(ticket)
        if len(self._refused_order) > 20_000:
            self._refused.discard(self._refused_order.popleft())
        # The last refusals of a burst are slow only because they queue.
        if self._stopped_at is None or ticket == self._test:
            self._refusal_seconds = max(seconds, 0.5 * self._refusal_seconds)
        if self._by_model is None and self._others_pass(ticket):
            self._by_model = {}
        if ticket > self._round_ticket:
            self._round_refusals += 1
            if self._stopped_at is None and self._run_around(ticket) >= self._telling_run():
                self._stopped_at = self._tested_at = self._clock()
                self._test = None

    def _others_pass(self, ticket: int) -> bool:
        """Whether requests for another model keep being taken between two refusals of this one's."""
        if self._tickets - ticket >= len(self._recent):
            return False
        (model, sent_at), *earlier = list(self._recent)[ticket - self._tickets - 1 :: -1]
        passed = 0
        for back, (other, other_sent_at) in enumerate(earlier, 1):
            refused = ticket - back in self._refused
            if other == model or refused:
                # Both being refused in a row speaks for one limit.
                self._signs_of_two += refused * (passed if other == model else -2)
                break
            # In a burst, its refusal may still be on the way.
            passed += other_sent_at < sent_at - self._refusal_seconds / 2
        self._signs_of_two = max(self._signs_of_two, -3)
        return self._signs_of_two >= 3

    def _run_around(self, ticket: int) -> int:
        first = last = ticket
        while first - 1 in self._refused and first - 1 > self._round_ticket:
            first -= 1
        while last + 1 in self._refused:
            last += 1
        return last - first + 1

    def _telling_run(self) -> int:
        """Longer at an overloaded server, which refuses requests at random however slowly they come."""
        taken = [ticket for ticket in range(max(1, self._tickets - 200), self._tickets) if ticket not in self._refused]
        strays = sum(ticket - 1 in self._refused and ticket - 2 not in self._refused for ticket in taken)
        share = strays / (len(taken) + 5)
        return 2 if share < 0.05 else math.ceil(math.log(_UNLIKELY) / math.log(min(0.6, 2 * share)))

    def _resume(self, test: int) -> None:
        taken = test - 1 - self._round_ticket - self._round_refusals
        if self._stops:
            counted = max(1, taken) + min(self._round_refusals, 3 * taken)
        else:
            # The refusals of an unpaced burst say nothing about the limit.
            counted = self._first_round = taken
        if counted:
            # A round of a few requests says little, so those before it count in part.
            memory = 0.3 * bool(self._stops)
            self._counted = counted + memory * self._counted
            self._seconds = max(self._tested_at - self._round_began, 1e-3) + memory * self._seconds
            self._rate = 0.97 * self._counted / self._seconds
            self._due = self._tested_at + 1 / self._rate
            self._stops += 1
        self._round_began, self._round_ticket, self._round_refusals = self._tested_at, test - 1, 0
        self._stopped_at = None

    def _gap(self) -> float:
        """The rate grows slowly at first and then fast. The more often the limit has shown, the later that is."""
        patience = min(400, max(2 * self._first_round, 15 * self._stops**1.5 - 15))
        growth = ((self._tickets - self._round_ticket) / patience) ** 2
        if growth > 8:
            self._rate, self._stops = math.inf, 0
        return math.exp(-growth) / self._rate
