"""A progress bar on stderr, drawn only on a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def tracked(items: Iterable[Item], label: str, total: int) -> Iterable[Item]:
    console = Console(stderr=True)
    return track(items, label, total=total, console=console, transient=True) if console.is_terminal else items
