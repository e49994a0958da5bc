"""A simulation of storygen's pacing against rate limits and slow servers, on a virtual clock and with no sockets."""

import asyncio
import random
import selectors
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

from storygen.backends.in_flight import InFlight
from storygen.backends.throttle import Throttle

CONCURRENCY = 256
ROUND_TRIP = 0.004

# Whether a request that arrives at that time is taken.
Limit = Callable[[float], bool]


class VirtualLoop(asyncio.SelectorEventLoop):
    """Skips ahead where another loop would sleep."""

    def __init__(self) -> None:
        self.now = 0.0
        selector = selectors.SelectSelector()
        selector.select = self._skip
        super().__init__(selector)

    def time(self) -> float:
        return self.now

    def _skip(self, timeout: float | None = None) -> list[Any]:
        self.now += max(timeout or 0, 1e-6)
        return []


def simulate(work: Coroutine[Any, Any, Any]) -> Any:
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(work)


def sliding(count: int, seconds: float) -> Limit:
    arrivals: deque[float] = deque()

    def takes(now: float) -> bool:
        while arrivals and arrivals[0] <= now - seconds:
            arrivals.popleft()
        arrivals.append(now)
        return len(arrivals) <= count

    return takes


def fixed(count: int, seconds: float) -> Limit:
    arrivals: dict[float, int] = {}

    def takes(now: float) -> bool:
        arrivals[now // seconds] = arrivals.get(now // seconds, 0) + 1
        return arrivals[now // seconds] <= count

    return takes


def bucket(count: int, seconds: float) -> Limit:
    """Refusals run up a debt, of at most one bucket."""
    level, last = float(count), 0.0

    def takes(now: float) -> bool:
        nonlocal level, last
        level, last = max(-count, min(count, level + (now - last) * count / seconds) - 1), now
        return level >= 0

    return takes


async def taken_within(seconds: float, limits: list[Limit], latency: float, first_wave: int) -> int:
    """How many requests one server takes. Each of its models has one of the `limits`, which may be the same."""
    clock, chance, taken = asyncio.get_running_loop().time, random.Random(0), 0
    in_flight, throttles = InFlight(CONCURRENCY, 1800), Throttle(clock)
    in_flight.expect(1800 / first_wave)

    async def work(model: int) -> None:
        nonlocal taken
        while True:
            async with in_flight:
                throttle, ticket = await throttles.turn(str(model))
                in_flight.began()
                takes = limits[model](clock())
                taken += takes
                await asyncio.sleep(ROUND_TRIP + takes * latency * chance.lognormvariate(0, 0.8))
                in_flight.ended(takes, False)
                if not takes:
                    throttle.refused(ticket, ROUND_TRIP)
            await asyncio.sleep(0 if takes else 0.05)

    workers = [asyncio.create_task(work(chance.randrange(len(limits)))) for _ in range(CONCURRENCY)]
    await asyncio.wait(workers, timeout=seconds)
    return taken


async def timeouts(requests: int, seconds_each: float, timeout: float, adapts: bool) -> int:
    """On a server that answers one request at a time."""
    chance, server, todo, lost = random.Random(0), asyncio.Lock(), iter(range(requests)), 0
    in_flight = InFlight(CONCURRENCY, timeout)

    async def work() -> None:
        nonlocal lost
        for _ in todo:
            async with in_flight if adapts else asyncio.Lock():
                in_flight.began()
                try:
                    async with asyncio.timeout(timeout), server:
                        await asyncio.sleep(seconds_each * chance.lognormvariate(0, 0.5))
                    in_flight.ended(True, False)
                except TimeoutError:
                    lost += 1
                    in_flight.ended(False, True)

    await asyncio.gather(*(work() for _ in range(CONCURRENCY)))
    return lost


def main() -> None:
    # The kind of limit, its requests and seconds, and the server's median latency.
    shared = [(fixed, 50, 1, 0.2), (bucket, 10, 1, 0.05), (sliding, 20, 1, 0.1), (sliding, 30, 60, 3)]
    own = [*shared[:2], (bucket, 30, 60, 3), (sliding, 10, 1, 0.05), shared[3]]
    for name, cases, count_of_limits, first_wave in (("One limit", shared, 1, 256), ("A limit each", own, 2, 15)):
        for kind, count, seconds, latency in cases:
            limits = [kind(count, seconds) for _ in range(count_of_limits)] * (2 // count_of_limits)
            taken = simulate(taken_within(20 * seconds, limits, latency, first_wave))
            print(f"{name}, {kind.__name__}, {count} in {seconds} s: {taken / (20 * count * count_of_limits):.0%} used")
    for each, timeout in ((30, 1800), (90, 1800), (0.1, 2)):
        lost = [simulate(timeouts(2000, each, timeout, adapts)) for adapts in (True, False)]
        print(
            f"One at a time, {each} s each, timeout {timeout} s: {lost[0]} of 2,000 time out; {lost[1]} at a fixed 256"
        )


if __name__ == "__main__":
    main()
