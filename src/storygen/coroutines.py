"""Running coroutines from ordinary code."""

import asyncio
import signal
import sys
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def run_to_end(work: Coroutine[Any, Any, Result]) -> Result:
    """Like asyncio.run, but SIGTERM lets `work` clean up as Ctrl-C does, and it can be called in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return _run_here(work)
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner, ThreadPoolExecutor(1) as thread:
        loop = runner.get_loop()
        task = loop.create_task(work)
        try:
            return thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.submit(runner.close).result()


def _run_here(work: Coroutine[Any, Any, Result]) -> Result:
    ours = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    terminated = False

    async def main() -> Result:
        task = asyncio.current_task()

        def terminate() -> None:
            nonlocal terminated
            if task and not terminated:
                terminated = task.cancel()

        if ours and sys.platform != "win32":
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, terminate)
        return await work

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        if terminated:
            raise SystemExit(128 + signal.SIGTERM) from None
        raise


async def until_first_ends(*works: Coroutine[Any, Any, Any]) -> None:
    """Run `works` until one ends, cancel the others, and raise the error that it ended with, if any."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            if task in ended:
                task.result()
    finally:
        running = set(tasks)
        while running:
            for task in running:
                # A library can swallow a cancellation that meets one of its own timeouts.
                task.cancel()
            _, running = await asyncio.wait(running, timeout=5)
        await asyncio.gather(*tasks, return_exceptions=True)
