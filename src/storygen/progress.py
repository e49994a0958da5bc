"""Progress on stderr: a bar on a terminal, and plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from math import floor, log10
from typing import TypeVar

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

_SECONDS_BETWEEN_LINES = 15

Item = TypeVar("Item")


@dataclass
class Progress:
    """The counts of the job that is running."""

    label: str = ""
    total: int = 0
    done: int = 0
    accepted: int = 0
    rejected: int = 0
    requests: int = 0
    tokens: int = 0
    unit: str = "tuples"
    # Anything else worth showing, such as a loss.
    note: str = ""
    # The money of the whole run, where there are prices.
    spent: float | None = None
    cap: float | None = None


def money(amount: float) -> str:
    """Two decimals, and for a small amount as many more as give three digits."""
    return f"{amount:,.{max(2, 2 - floor(log10(amount))) if 0 < amount < 1 else 2}f}"


def tracked(items: Iterable[Item], label: str, total: int, unit: str = "batches") -> Iterator[Item]:
    progress = Progress(label, total, unit=unit)
    with show_progress(progress, lasting=False):
        for item in items:
            yield item
            progress.done += 1


@contextmanager
def show_progress(progress: Progress, lasting: bool = True) -> Iterator[None]:
    """`lasting` leaves the last counts on the screen."""
    started, done_before = time.monotonic(), progress.done

    def line() -> str:
        return describe(progress, time.monotonic() - started, done_before)

    def bar() -> Group:
        return Group(ProgressBar(max(progress.total, progress.done), progress.done), Text("\n" + line()))

    console = Console(stderr=True)
    if console.is_terminal and not console.is_dumb_terminal:
        with Live(
            get_renderable=bar, console=console, refresh_per_second=2, redirect_stdout=False, transient=not lasting
        ):
            yield
    else:
        with repeating(lambda: print(line(), file=sys.stderr, flush=True), _SECONDS_BETWEEN_LINES, lasting):
            yield


@contextmanager
def repeating(report: Callable[[], object], seconds: float, at_end: bool = True) -> Iterator[None]:
    """Call `report` from time to time while the block lasts, and once at its end."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            report()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        if at_end:
            report()


def describe(progress: Progress, seconds: float, done_before: int = 0) -> str:
    seconds = max(seconds, 1e-3)
    total, new = max(progress.total, progress.done), progress.done - done_before
    left = timedelta(seconds=round(seconds * (total - progress.done) / new)) if new else "?"
    parts = [f"{progress.label}: {progress.done:,}/{total:,} {progress.unit}", progress.note]
    if progress.requests:
        parts.append(f"{progress.requests / seconds:.1f} requests/s")
        parts.append(f"{progress.tokens:,} tokens ({progress.tokens / seconds:,.0f}/s)")
    if progress.spent is not None:
        parts.append(f"{money(progress.spent)}{'' if progress.cap is None else f' of {money(progress.cap)}'} spent")
    parts += [f"{timedelta(seconds=round(seconds))} gone", f"{left} left"]
    if progress.accepted:
        parts.append(f"yield {progress.accepted / (progress.accepted + progress.rejected):.0%}")
    elif progress.rejected:
        parts.append(f"{progress.rejected:,} rejected")
    return ", ".join(filter(None, parts))
