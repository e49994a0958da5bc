"""The blocks that a job has open. They are opened as work runs low and closed as it ends, so memory stays flat."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import ExitStack

from storygen.generate.journal import BLOCK_SIZE, Block, block_name
from storygen.generate.locks import Lock
from storygen.generate.records import Record
from storygen.generate.store import RunStore
from storygen.generate.summaries import Summary, block_plans, summarise
from storygen.generate.tuple_state import Plan

log = logging.getLogger("storygen")

# Called as a block closes, while it is still locked.
Publish = Callable[[Summary, list[Plan]], None]


class Window:
    def __init__(self, store: RunStore, publish: Publish) -> None:
        self._store = store
        self._publish = publish
        self._open: dict[int, tuple[Block, Lock]] = {}
        self._users: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._open)

    async def blocks(self, numbers: Iterable[int], in_order: bool) -> AsyncIterator[Block]:
        """Open each block, held once. One that another job holds is waited for, or left until last."""
        busy = []
        for number in numbers:
            if in_order:
                yield await self._open_when_free(number)
            elif block := self._try_open(number):
                yield block
            else:
                busy.append(number)
        for number in busy:
            yield await self._open_when_free(number)

    def hold(self, block: Block) -> None:
        self._users[block.number] += 1

    def release(self, block: Block) -> None:
        self._users[block.number] -= 1
        if not self._users[block.number]:
            self._close(block.number)

    async def keep_synced(self) -> None:
        while True:
            await asyncio.sleep(1)
            for block, _ in list(self._open.values()):
                await asyncio.to_thread(block.sync)

    def close(self, last_records: Iterable[Record] = ()) -> None:
        """Close every block, even if closing one fails. `last_records` may belong to blocks closed before."""
        with ExitStack() as closing:
            for number in self._open:
                closing.callback(self._close, number)
            reopened: dict[int, Block] = {number: block for number, (block, _) in self._open.items()}
            for record in last_records:
                number = record.id // BLOCK_SIZE
                if number not in reopened:
                    reopened[number] = self._store.block(number)
                    closing.callback(reopened[number].close)
                reopened[number].append(record)

    def _try_open(self, number: int) -> Block | None:
        lock = self._store.lock(block_name(number))
        if not lock.try_acquire():
            return None
        block = self._store.block(number)
        self._open[number], self._users[number] = (block, lock), 1
        return block

    async def _open_when_free(self, number: int) -> Block:
        waits = 0
        while (block := self._try_open(number)) is None:
            if (waits := waits + 1) == 25:
                log.info(f"Waiting for another job, which is working on block {number} of this run.")
            await asyncio.sleep(0.2)
        return block

    def _close(self, number: int) -> None:
        block, lock = self._open.pop(number)
        del self._users[number]
        try:
            block.close()
            plans = block_plans(self._store, block)
            self._publish(summarise(self._store, block, plans), plans)
        finally:
            lock.release()
