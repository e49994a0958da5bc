"""Progress on stderr: a bar on a terminal, and plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

_SECONDS_BETWEEN_LINES = 15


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


@contextmanager
def show_progress(progress: Progress) -> Iterator[None]:
    started = time.monotonic()

    def line() -> str:
        return describe(progress, time.monotonic() - started)

    def bar() -> Group:
        return Group(ProgressBar(max(progress.total, progress.done), progress.done), Text("\n" + line()))

    console = Console(stderr=True)
    if console.is_terminal and not console.is_dumb_terminal:
        with Live(get_renderable=bar, console=console, refresh_per_second=2, redirect_stdout=False):
            yield
    else:
        with repeating(lambda: print(line(), file=sys.stderr, flush=True), _SECONDS_BETWEEN_LINES):
            yield


@contextmanager
def repeating(report: Callable[[], object], seconds: float) -> Iterator[None]:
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
        report()


def describe(progress: Progress, seconds: float) -> str:
    seconds = max(seconds, 1e-3)
    total = max(progress.total, progress.done)
    left = timedelta(seconds=round(seconds * (total - progress.done) / progress.done)) if progress.done else "?"
    parts = [
        f"{progress.label}: {progress.done:,}/{total:,} tuples",
        f"{progress.requests / seconds:.1f} requests/s",
        f"{progress.tokens:,} tokens ({progress.tokens / seconds:,.0f}/s)",
        f"{timedelta(seconds=round(seconds))} gone",
        f"{left} left",
    ]
    if progress.accepted:
        parts.append(f"yield {progress.accepted / (progress.accepted + progress.rejected):.0%}")
    elif progress.rejected:
        parts.append(f"{progress.rejected:,} rejected")
    return ", ".join(parts)
