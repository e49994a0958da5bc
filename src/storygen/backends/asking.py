"""The one loop that asks models many things: it keeps their slots busy, within the budget."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from itertools import count
from typing import Any, Protocol

from storygen.backends.base import Backend, Question, Reply
from storygen.backends.choose import make_backend
from storygen.backends.spending import Budget
from storygen.coroutines import until_first_ends
from storygen.progress import Progress
from storygen.recipe.recipe import Recipe
from storygen.recipe.task import Task


class Errand(Protocol):
    """One request that waits for a slot."""

    def task(self) -> Task | Question | None:
        """What to ask, now that a slot is free. None if it is no longer wanted."""

    def take(self, reply: Reply) -> None:
        """Keep the reply, and queue what follows from it, such as another attempt."""


@asynccontextmanager
async def opened(recipe: Recipe, sides: Iterable[str]) -> AsyncIterator[dict[str, Backend]]:
    backends = {side: make_backend(recipe, side) for side in sides}
    async with AsyncExitStack() as stack:
        # Servers are checked at once, and embedded models take a while to load.
        for side in sorted(backends, key=lambda side: recipe.model(side).backend == "embedded"):
            stack.push_async_callback(backends[side].close)
            await backends[side].open()
        yield backends


class Asking:
    def __init__(self, backends: Mapping[str, Backend], progress: Progress, budget: Budget) -> None:
        self.backends, self.progress, self._budget = backends, progress, budget
        self._queues = {side: asyncio.PriorityQueue[tuple[int, int, Errand]]() for side in backends}
        self._tickets = count()
        # One errand of a side waits for money at a time, so that the last of it goes to those that come first.
        self._turns = {side: asyncio.Lock() if budget.cap is not None else nullcontext() for side in backends}

    def put(self, side: str, place: int, errand: Errand) -> None:
        """The errand with the lowest `place` is asked first."""
        self._queues[side].put_nowait((place, next(self._tickets), errand))

    async def during(self, *works: Coroutine[Any, Any, Any]) -> None:
        """Ask what is queued until one of `works` ends."""
        slots = [self._serve(side) for side, backend in self.backends.items() for _ in range(backend.slots)]
        await until_first_ends(*works, *slots)

    async def emptied(self, side: str) -> None:
        await self._queues[side].join()

    async def _serve(self, side: str) -> None:
        backend, queue, budget, progress = self.backends[side], self._queues[side], self._budget, self.progress
        while True:
            async with self._turns[side]:
                _, _, errand = await queue.get()
                task = errand.task()
                held = await budget.admit(side, task) if task else 0
            if task:
                reply = await backend.answer(task)
                budget.settle(side, held, reply.tokens)
                progress.requests += 1
                progress.tokens += sum(reply.tokens)
                if budget.spent:
                    progress.spent, progress.cap = budget.spent, budget.cap
                errand.take(reply)
            queue.task_done()
