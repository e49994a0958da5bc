"""Gathering awaited requests into batches, which one thread works through.

All embedded models share that thread. Each uses every core, so two at once would only slow each other down.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Request = TypeVar("Request")
Result = TypeVar("Result")


class _Worker:
    """Not a ThreadPoolExecutor, whose threads would keep an interrupted program alive until a download ends."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._busy = False
        self._last_busy = 0.0
        threading.Thread(target=self._work, name="storygen-models", daemon=True).start()

    def submit(self, call: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._calls.put((call, future))
        return future

    def idle_seconds(self) -> float:
        return 0.0 if self._busy or not self._calls.empty() else time.monotonic() - self._last_busy

    def _work(self) -> None:
        while True:
            self._call(*self._calls.get())

    def _call(self, call: Callable[[], Any], future: Future[Any]) -> None:
        if not future.set_running_or_notify_cancel():
            return
        self._busy = True
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
        self._last_busy = time.monotonic()
        self._busy = False


_worker = cache(_Worker)


async def on_model_thread(call: Callable[[], Result]) -> Result:
    return await asyncio.wrap_future(_worker().submit(call))


class _Abandoned(Exception):
    """Nobody waits for the running batch any longer."""


class Batcher(Generic[Request, Result]):
    """`work` takes a batch and yields (position, result) in any order.

    A batch starts once the thread has been idle for `patience` seconds, and the batch is full or no request has come
    for as long. So a less patient batcher goes first, and the requests that its results lead to join the batch.
    """

    def __init__(
        self, work: Callable[[list[Request]], Iterator[tuple[int, Result]]], size: int, patience: float
    ) -> None:
        self._work = work
        self._size = size
        self._patience = patience
        self._waiting: list[tuple[Request, asyncio.Future[Result]]] = []
        self._running: list[asyncio.Future[Result]] = []
        self._last_arrival = 0.0
        self._server: asyncio.Task[None] | None = None

    async def submit(self, request: Request) -> Result:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, future))
        self._last_arrival = time.monotonic()
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await future

    def stop_if_abandoned(self) -> None:
        """For `work` to call often. Ends the batch if all its requests have been cancelled."""
        if self._running and all(future.done() for future in self._running):
            raise _Abandoned

    async def close(self) -> None:
        for future in [*self._running, *(future for _, future in self._waiting)]:
            future.cancel()
        if self._server:
            # Python may abort if it exits while the thread is inside torch.
            await self._server
            self._server = None

    async def _serve(self) -> None:
        while waiting := [entry for entry in self._waiting if not entry[1].done()]:
            settled = len(waiting) >= self._size or time.monotonic() - self._last_arrival >= self._patience
            if settled and _worker().idle_seconds() >= self._patience:
                self._waiting = waiting[self._size :]
                await self._run(waiting[: self._size])
            else:
                await asyncio.sleep(min(self._patience, 0.05))
        self._waiting = []

    async def _run(self, batch: list[tuple[Request, asyncio.Future[Result]]]) -> None:
        loop = asyncio.get_running_loop()
        futures = self._running = [future for _, future in batch]

        def deliver(position: int, result: Result) -> None:
            if not futures[position].done():
                futures[position].set_result(result)

        def work() -> None:
            with suppress(_Abandoned):
                for position, result in self._work([request for request, _ in batch]):
                    loop.call_soon_threadsafe(deliver, position, result)

        try:
            await on_model_thread(work)
        except Exception as error:
            for future in futures:
                if not future.done():
                    future.set_exception(error)
