"""How many requests a server may hold at once, so that none of them times out in its queue."""

import asyncio
from collections import deque

# The share of the timeout that a request should take at most. The rest is for those that take longer than usual.
_SHARE = 1 / 3
_MEMORY = 0.97


class InFlight:
    """By Little's law, a request's time is the number in flight times the gap between answers."""

    def __init__(self, most: int, timeout: float) -> None:
        self._most, self._timeout = most, timeout
        self._clock = asyncio.get_running_loop().time
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._held = self._sent = 0
        self._busy_seconds = self._answers = self._counted_until = 0.0
        self.limit = 1
        # Until the first answer, the server is taken for a slow one that answers one request at a time.
        self.expect(120)

    def expect(self, seconds_between_answers: float) -> None:
        if not self._answers:
            self.limit = max(1, min(self._most, int(self._timeout / seconds_between_answers)))

    async def __aenter__(self) -> None:
        if self._held < self.limit and not self._waiting:
            self._held += 1
            return
        place = asyncio.get_running_loop().create_future()
        self._waiting.append(place)
        try:
            await place
        except asyncio.CancelledError:
            self._held -= not place.cancelled()
            self._admit()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._held -= 1
        self._admit()

    def began(self) -> None:
        self._count_time()
        self._sent += 1

    def ended(self, answered: bool, timed_out: bool) -> None:
        self._count_time()
        self._sent -= 1
        if answered:
            self._answers, self._busy_seconds = self._answers * _MEMORY + 1, self._busy_seconds * _MEMORY
        elif timed_out:
            self._answers /= 2
        else:
            return
        # A few answers may have been quick by chance.
        rate = self._answers**2 / (self._answers + 3) / max(self._busy_seconds, 1e-6)
        self.limit = max(1, min(self._most, int(rate * self._timeout * _SHARE)))

    def _count_time(self) -> None:
        now = self._clock()
        self._busy_seconds += (now - self._counted_until) * bool(self._sent)
        self._counted_until = now

    def _admit(self) -> None:
        while self._waiting and self._held < self.limit:
            if not (place := self._waiting.popleft()).done():
                self._held += 1
                place.set_result(None)
