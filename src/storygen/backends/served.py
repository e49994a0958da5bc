"""A writer or judge behind an OpenAI-compatible API."""

from functools import partial

from storygen.backends.base import Question, Reply
from storygen.backends.exchange import Exchange
from storygen.backends.pool import Pool
from storygen.recipe.recipe import Recipe
from storygen.recipe.task import Task


class ServedBackend:
    def __init__(self, recipe: Recipe, side: str) -> None:
        settings = recipe.model(side)
        self.slots = settings.concurrency * max(1, len(set(settings.urls)))
        self.exchange = Exchange(recipe, side)
        self._pool = Pool(side, settings, recipe.pipeline.limits.outage_seconds, self.exchange.fields)

    async def open(self) -> None:
        try:
            await self._pool.open(self.exchange.body("", 0))
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        await self._pool.close()

    async def answer(self, task: Task | Question) -> Reply:
        body = self.exchange.full_body(task)
        group = task.tuple_id if isinstance(task, Task) and task.pivot else None
        return await self._pool.ask(body, partial(self.exchange.read, task, body), group)
