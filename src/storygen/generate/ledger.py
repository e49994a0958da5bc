"""One cap for jobs that run side by side: each posts what it has spent and claimed in a file that all of them read.

The journal stays the truth. Whenever a job starts alone, the sums begin again from it.
"""

import json
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from storygen.backends.spending import Budget, Entry, cap_reached, require_prices
from storygen.errors import StorygenError
from storygen.files import write_text
from storygen.generate.locks import Lock
from storygen.recipe.recipe import Recipe

FORMAT = 1
_EARLIER = "earlier"


@contextmanager
def budget_for(
    recipe: Recipe, sides: Sequence[str], folder: Path | None, spent: Callable[[], float]
) -> Iterator[Budget]:
    """`spent` counts all the recorded answers. The ledger is kept in `folder`, if there is a cap."""
    require_prices(recipe, sides)
    if (cap := recipe.pipeline.limits.max_cost) is None or folder is None:
        before = spent()

        def post_alone(decide: Callable[[Entry], Entry]) -> None:
            decide(Entry(before))

        yield Budget(recipe, before, post_alone)
        return
    ledger = _Ledger(folder)
    try:
        others = ledger.join(spent)
        # Before any server is started for it.
        if others.spent + others.lost >= cap and any(any(recipe.model(side).prices or ()) for side in sides):
            raise cap_reached(cap, others.spent, others.lost)
        budget = Budget(recipe, others.spent, ledger.post)
        try:
            yield budget
        except StorygenError:
            budget.refused()
            raise
        finally:
            with suppress(OSError):
                budget.close()
    finally:
        ledger.leave()


class _Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder, self._name = folder, uuid.uuid4().hex
        self._guard, self._alive = Lock(folder / "ledger.lock"), Lock(folder / self._name)

    def join(self, spent: Callable[[], float]) -> Entry:
        self._alive.try_acquire()
        with self._guard:
            entries, running = self._read()
            if not running:
                entries = {_EARLIER: Entry(spent(), lost=_sum(entries).lost)}
            self._write(entries | {self._name: Entry()})
        return _sum(entries)

    def post(self, decide: Callable[[Entry], Entry]) -> None:
        with self._guard:
            entries, _ = self._read()
            self._write(entries | {self._name: decide(_sum(entries))})

    def leave(self) -> None:
        self._alive.release()
        (self._folder / self._name).unlink(missing_ok=True)

    def _read(self) -> tuple[dict[str, Entry], bool]:
        """The entries of the other jobs, and whether any of them still runs."""
        try:
            stored = json.loads((self._folder / "ledger.json").read_bytes())["jobs"]
            entries = {name: Entry(*map(float, entry)) for name, entry in stored.items() if name.isalnum()}
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return {}, False
        entries.pop(self._name, None)
        running = False
        for name in entries.keys() - {_EARLIER}:
            if (alive := Lock(self._folder / name)).try_acquire():
                alive.release()
                (self._folder / name).unlink(missing_ok=True)
                entries[name] = Entry(entries[name].spent, lost=entries[name].lost + entries[name].flying)
            else:
                running = True
        return entries, running

    def _write(self, entries: dict[str, Entry]) -> None:
        write_text(self._folder / "ledger.json", json.dumps({"format": FORMAT, "jobs": entries}))


def _sum(entries: dict[str, Entry]) -> Entry:
    return Entry(*map(sum, zip(*entries.values(), strict=True)))
