"""Rounds through a Batch API. A ticket is written before each batch is ordered, so none is ever ordered twice."""

import asyncio
import json
import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, AsyncExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from storygen.backends.batch_api import ENDED, BatchApi, Refused, Unsure
from storygen.coroutines import run_to_end
from storygen.errors import StorygenError
from storygen.files import write_text
from storygen.generate.batch_rounds import FORMAT, ResultsRefused, Rounds
from storygen.generate.locks import Lock
from storygen.progress import Progress

log = logging.getLogger("storygen")

# How long an order whose reply was lost may take to appear in the server's list.
SETTLING_SECONDS = 10.0
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 60.0
_FRUITLESS_ROUNDS = 4


class _Ticket(NamedTuple):
    side: str
    url: str
    requests: int
    file: str
    time: float
    # None until the server has confirmed the order.
    batch: str | None = None
    format: int = FORMAT


def order_until_done(rounds: Rounds, display: Callable[[Progress], AbstractContextManager[object]]) -> None:
    lock = Lock(rounds.folder / "lock")
    if not lock.try_acquire():
        raise StorygenError(f"{rounds.folder}: another job is ordering these batches. One does it all: wait for it.")
    try:
        run_to_end(_Orders(rounds, display).run())
    finally:
        lock.release()


class _Orders:
    def __init__(self, rounds: Rounds, display: Callable[[Progress], AbstractContextManager[object]]) -> None:
        self._rounds, self._display = rounds, display
        self._apis: dict[str, BatchApi] = {}
        self._closing = AsyncExitStack()
        # Set once a round has been too large for the account's queue.
        self._round_size: int | None = None
        self._last_failure = "the results answered none of the requests"

    async def run(self) -> None:
        rounds, fruitless = self._rounds, 0
        async with self._closing:
            await self._collect()
            while files := rounds.export(rounds.folder, in_all=self._round_size):
                if fruitless >= _FRUITLESS_ROUNDS:
                    raise StorygenError(
                        f"{fruitless} rounds of batches in a row brought no answer ({self._last_failure}). "
                        "The work stays pending: mend the cause and run the same command again."
                    )
                learnt = (rounds.dropped, self._round_size)
                for path, requests in files.items():
                    await self._order(path, requests)
                fruitful = await self._collect() or learnt != (rounds.dropped, self._round_size)
                fruitless = 0 if fruitful else fruitless + 1

    def _api(self, side: str) -> BatchApi:
        if side not in self._apis:
            self._apis[side] = BatchApi(self._rounds.recipe, side)
            self._closing.push_async_callback(self._apis[side].close)
        return self._apis[side]

    async def _order(self, requests_file: Path, requests: int) -> None:
        side, path = requests_file.name.partition("-")[0], requests_file.with_suffix(".ticket")
        api = self._api(side)
        ticket = _Ticket(side, api.url, requests, await api.upload(requests_file), time.time())
        _save(path, ticket)
        try:
            ticket = _save(path, ticket._replace(batch=await api.create(ticket.file, path.stem)))
            log.info(f"Ordered batch {ticket.batch}: {requests:,} requests for the {side}.")
        except Unsure as error:
            self._last_failure = str(error)
        except Refused:
            path.unlink()
            raise
        requests_file.unlink()

    async def _collect(self) -> bool:
        """Wait for every open batch, and import its results. Whether any of them moved the work on."""
        tickets = {}
        for path in sorted(self._rounds.folder.glob("*.ticket")):
            if ticket := await self._confirmed(path):
                tickets[path] = ticket
        if not tickets:
            return False
        progress = Progress("batches", sum(ticket.requests for ticket in tickets.values()), unit="requests")
        progress.spent, progress.cap = self._rounds.customer.allowance().shown()
        done, pause, fruitful = dict.fromkeys(tickets, 0), FIRST_PAUSE_SECONDS, False
        with self._display(progress):
            while tickets:
                for path, ticket in list(tickets.items()):
                    batch = await self._asked(path, ticket, self._api(ticket.side).look(str(ticket.batch)))
                    with suppress(KeyError, TypeError):
                        done[path] = batch["request_counts"]["completed"] + batch["request_counts"]["failed"]
                    if batch["status"] in ENDED:
                        done[path] = tickets.pop(path).requests
                        fruitful |= await self._finish(path, ticket, batch)
                        progress.spent, progress.cap = self._rounds.customer.allowance().shown()
                    progress.done = sum(done.values())
                await asyncio.sleep(pause if tickets else 0)
                pause = min(1.3 * pause, LONGEST_PAUSE_SECONDS)
        return fruitful

    async def _confirmed(self, path: Path) -> _Ticket | None:
        """The ticket with its batch; or None, if the order never reached the server."""
        try:
            ticket = _Ticket(**json.loads(path.read_bytes()))
        except (ValueError, TypeError):
            raise StorygenError(
                f"{path}: is damaged. Import its batch's results by hand, from the provider's site, then delete it."
            ) from None
        while ticket.batch is None:
            settled = not 0 <= time.time() - ticket.time < SETTLING_SECONDS
            if batch := await self._asked(path, ticket, self._api(ticket.side).find(ticket.file, ticket.time)):
                return _save(path, ticket._replace(batch=batch))
            if settled:
                path.unlink()
                return None
            await asyncio.sleep(SETTLING_SECONDS / 20)
        return ticket

    async def _asked(self, path: Path, ticket: _Ticket, call: Any) -> Any:
        try:
            return await call
        except Refused as error:
            raise StorygenError(
                f"{error}\nThe batch was ordered at {ticket.url}. To give it up and order its requests anew, "
                f"delete {path}."
            ) from None

    async def _finish(self, path: Path, ticket: _Ticket, batch: dict[str, Any]) -> bool:
        api, files = self._api(ticket.side), []
        for kind in ("output", "error"):
            if file := batch.get(f"{kind}_file_id"):
                files.append(path.with_name(f"{path.stem}.{kind}.jsonl"))
                await self._asked(path, ticket, api.download(str(file), files[-1]))
        try:
            tally = self._rounds.take(files)
        except ResultsRefused:
            path.unlink()
            raise
        path.unlink()
        for file in files if not (tally.foreign or tally.damaged) else ():
            file.unlink()
        self._last_failure = tally.last_failure or f"batch {ticket.batch} ended as {batch['status']}"
        errors = api.safe(json.dumps(batch.get("errors")))
        if batch["status"] == "failed" and "token_limit_exceeded" in errors and ticket.requests > 1:
            self._round_size = min(self._round_size or ticket.requests, ticket.requests // 2)
            log.warning(f"The batch was too large for the account's queue. Rounds now hold {self._round_size:,}.")
        elif batch["status"] in ("failed", "cancelled"):
            raise StorygenError(
                f"Batch {ticket.batch} {'was cancelled' if batch['status'] == 'cancelled' else f'failed: {errors}'}. "
                "What it finished is saved, and the same command orders the rest again."
            )
        return bool(tally.answers or tally.known or (tally.unusable and not tally.pardoned))


def _save(path: Path, ticket: _Ticket) -> _Ticket:
    write_text(path, json.dumps(ticket._asdict()) + "\n")
    return ticket
