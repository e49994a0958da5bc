"""Work done in rounds of batches: what is wanted goes out as files, and their results decide the next round."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple, Protocol

from storygen.backends.base import Question, Reply
from storygen.backends.batch_files import MAX_REQUESTS, Result, Tally, read_results, request_line, write_requests
from storygen.backends.exchange import Exchange, safe
from storygen.backends.spending import Allowance
from storygen.errors import StorygenError
from storygen.files import write_text
from storygen.recipe.recipe import Recipe
from storygen.recipe.task import Task

log = logging.getLogger("storygen")

FORMAT = 1


class ResultsRefused(StorygenError):
    """All that could be kept of some results is kept, and importing them again would end the same way."""


class Wanted(NamedTuple):
    # The same for as long as the request is, and different for any other request or attempt.
    id: str
    side: str
    task: Task | Question


# Counts a result, given its side, its task and whether that attempt is known to have failed. Gives the reply to keep.
Read = Callable[[str, Task | Question, Result, bool], Reply | None]


class Customer(Protocol):
    """A run, or a command's questions."""

    def wanted(self) -> Iterator[Wanted]: ...

    def allowance(self) -> Allowance: ...

    def take(self, results: Iterable[Result], read: Read, tally: Tally) -> None:
        """Keep the results that are new. Taking any of them again, or in another order, must change nothing."""


def refuse_open_batches(folder: Path) -> None:
    if tickets := sorted(folder.glob("*.ticket")):
        raise StorygenError(
            f"{folder}: {len(tickets):,} batches are ordered and not collected, so their requests would be paid for "
            f"twice. Go on with --batch; or, to give them up, delete {tickets[0].name} and any other ticket there."
        )


class Rounds:
    """`folder` keeps what must outlast a command: the fields that the server refuses, and the open batches."""

    def __init__(self, customer: Customer, recipe: Recipe, sides: Iterable[str], folder: Path) -> None:
        self.customer, self.recipe, self.folder = customer, recipe, folder
        if embedded := [side for side in sides if recipe.model(side).backend != "served"]:
            raise StorygenError(
                f"The {embedded[0]} of the pipeline '{recipe.pipeline.name}' runs in process, so it takes no batches. "
                "Use a pipeline with served models, such as --pipeline efficient."
            )
        self._exchanges = {side: Exchange(recipe, side) for side in sides}
        with suppress(OSError, ValueError, KeyError, TypeError):
            self.drop(json.loads((folder / "dropped.json").read_bytes())["fields"])

    @property
    def dropped(self) -> dict[str, list[str]]:
        return {side: sorted(exchange.dropped_fields) for side, exchange in self._exchanges.items()}

    def drop(self, fields: Mapping[str, Iterable[str]]) -> None:
        for side, exchange in self._exchanges.items():
            exchange.dropped_fields.update(fields.get(side, ()))

    def export(
        self, out: Path, label: str = "", per_file: int = MAX_REQUESTS, in_all: int | None = None
    ) -> dict[Path, int]:
        """Raises if something is wanted and none of it can be afforded."""
        if per_file < 1:
            raise StorygenError(f"--max-requests {per_file}: give 1 or more.")
        refuse_open_batches(self.folder)
        allowance = self.customer.allowance()
        affordable = takewhile(lambda one: allowance.admits(one.side, one.task), islice(self.customer.wanted(), in_all))
        lines = (
            (side, request_line(name, self._exchanges[side].request_body(task))) for name, side, task in affordable
        )
        files = write_requests(out, lines, label, per_file)
        if allowance.reached and not files:
            raise allowance.reached
        if allowance.reached:
            log.warning(f"This round holds only the {sum(files.values()):,} requests that --max-cost surely allows.")
        return files

    def take(self, files: list[Path]) -> Tally:
        """An error that dooms every request, such as no credit, is raised once all the answers are kept."""
        tally, dropped = Tally(), self.dropped
        fatal: list[StorygenError] = []

        def read(side: str, task: Task | Question, result: Result, has_failed: bool) -> Reply | None:
            reply = None
            try:
                reply = self._exchanges[side].read_result(task, result.status, result.body)
            except StorygenError as error:
                fatal[:] = [error]
            if has_failed and (reply is None or reply.error):
                tally.known += 1
                return None
            if reply is None:
                tally.failed += 1
                tally.last_failure = f"HTTP {result.status}, {safe(json.dumps(result.body), self.recipe.model(side))}"
            elif reply.error:
                tally.unusable[reply.error] += 1
                tally.last_failure = f"{reply.error}, {reply.detail}"
            else:
                tally.answers += 1
            return reply

        self.customer.take(read_results(files, tally), read, tally)
        if self.dropped != dropped:
            write_text(self.folder / "dropped.json", json.dumps({"format": FORMAT, "fields": self.dropped}))
        if tally.matched or not (tally.foreign or tally.requests or tally.damaged):
            last = f" The last failure: {tally.last_failure}" if tally.last_failure else ""
            log.log(logging.WARNING if tally.foreign or tally.damaged else logging.INFO, f"Imported {tally}.{last}")
        else:
            raise ResultsRefused(
                f"Nothing was imported: {tally}. Give the results of the exported requests, as JSONL with `custom_id` "
                "and `response`, and the --dir or the options that the export had."
            )
        if fatal:
            raise ResultsRefused(str(fatal[0]))
        return tally
