"""The one loop that asks models many things: it keeps their slots busy, and counts what they use."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import count
from typing import Any, Protocol

from storygen.backends.base import Backend, Question, Reply
from storygen.backends.choose import make_backend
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
    def __init__(self, backends: Mapping[str, Backend], progress: Progress) -> None:
        self.backends, self.progress = backends, progress
        self._queues = {side: asyncio.PriorityQueue[tuple[int, int, Errand]]() for side in backends}
        self._tickets = count()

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
        backend, queue = self.backends[side], self._queues[side]
        while True:
            _, _, errand = await queue.get()
            if task := errand.task():
                reply = await backend.answer(task)
                self.progress.requests += 1
                self.progress.tokens += sum(reply.tokens)
                errand.take(reply)
            queue.task_done()
