"""A fixed list of things to ask a judge: each is tried until it has a usable answer or no attempts left."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from storygen.backends.asking import Asking, opened
from storygen.backends.base import Question, Reply
from storygen.coroutines import run_to_end
from storygen.errors import StorygenError
from storygen.judging.answers_file import Note, append_note, read_notes
from storygen.progress import Progress, show_progress
from storygen.recipe.recipe import Recipe
from storygen.recipe.task import Task

log = logging.getLogger("storygen")

Answer = dict[str, Any]
# A judge that leaves this many questions unanswered before it answers one will not answer the rest.
_HOPELESS = 16


class Batch(NamedTuple):
    """Answers from batch `results` files; what is left goes to files in the folder `export`, or to the Batch `api`."""

    export: str | Path | None = None
    results: Sequence[str | Path] = ()
    api: bool = False


@dataclass
class Item:
    key: str
    # What to ask, by attempt.
    ask: Callable[[int], Task | Question]
    valid: Callable[[Answer], bool] = bool
    answer: Answer | None = None
    failures: list[Note] = field(default_factory=list)
    # Failures before this attempt do not count towards the limit.
    first_attempt: int = 0

    @property
    def attempt(self) -> int:
        return max((failure.attempt + 1 for failure in self.failures), default=0)


class _Errand(NamedTuple):
    item: Item
    then: Callable[[Item, Reply], None]

    def task(self) -> Task | Question:
        return self.item.ask(self.item.attempt)

    def take(self, reply: Reply) -> None:
        self.then(self.item, reply)


class Inquiry:
    def __init__(
        self, recipe: Recipe, label: str, items: Sequence[Item], out: Path | None, batch: Batch | None = None
    ) -> None:
        self._recipe, self._items = recipe, {item.key: item for item in items}
        self._notes = out.with_name(f"{out.name}.answers") if out else None
        self._progress = Progress(label, len(items), unit="questions")
        self._last_failure = Note("", None)
        # Replies, and questions that were given up, by reason.
        self.unusable: Counter[str] = Counter()
        self.unanswered: Counter[str] = Counter()
        for note in read_notes(self._notes) if self._notes else ():
            self._add(note)

    @contextmanager
    def answered(self, shown: bool = True) -> Iterator[list[Answer | None]]:
        items, progress = self._items.values(), self._progress
        waiting = [item for item in items if item.answer is None]
        progress.done = len(items) - len(waiting)
        if progress.done:
            log.info(f"Resuming: {progress.done:,} of {len(items):,} answers are in {self._notes}.")
        if waiting:
            run_to_end(self._ask(waiting, shown))
        if self.unanswered.total() == len(items) > 0:
            raise self.too_few_answers()
        if self.unusable:
            log.info(f"Unusable replies: {_listed(self.unusable)}.")
        if self.unanswered:
            log.warning(
                f"{self.unanswered.total():,} of {len(items):,} questions got no usable reply "
                f"({_listed(self.unanswered)}); the last was {self._last_failure.detail}. "
                + (f"The same command asks only those again, while you keep {self._notes}." if self._notes else "")
            )
        yield [item.answer for item in items]
        if self._notes and not self.unanswered:
            self._notes.unlink(missing_ok=True)

    def too_few_answers(self) -> StorygenError:
        failure = self._last_failure
        return StorygenError(
            f"The judge gave no usable reply to {self.unanswered.total():,} questions, which leaves too few answers; "
            f"the last was {failure.error} ({failure.detail}). Raise judge.max_tokens or use another model."
        )

    async def _ask(self, waiting: list[Item], shown: bool) -> None:
        def take(item: Item, reply: Reply) -> None:
            self._keep(item, item.attempt, reply)
            if item.answer is None and item.attempt < item.first_attempt + self._recipe.pipeline.retries.attempts:
                return asking.put("judge", 0, _Errand(item, take))
            self._progress.done += 1
            self.unanswered.update([reply.error] if reply.error else [])
            # Refusals come back fastest, so those of over-long stories say nothing yet about the rest.
            if self._progress.done == self.unanswered.total() >= _HOPELESS + backends["judge"].slots:
                raise self.too_few_answers()

        async with opened(self._recipe, ["judge"]) as backends:
            asking = Asking(backends, self._progress)
            for item in waiting:
                item.first_attempt = item.attempt
                asking.put("judge", 1, _Errand(item, take))
            with show_progress(self._progress) if shown else nullcontext():
                await asking.during(asking.emptied("judge"))

    def _keep(self, item: Item, attempt: int, reply: Reply) -> None:
        note = Note(item.key, reply.data or reply.scores, attempt, *reply.tokens, reply.error, reply.detail)
        if self._notes:
            append_note(self._notes, note)
        self._add(note)

    def _add(self, note: Note) -> None:
        if (item := self._items.get(note.key)) and note.error:
            item.failures.append(note)
            self.unusable[note.error] += 1
            self._last_failure = note
        elif item and note.answer is not None and item.valid(note.answer):
            item.answer = item.answer or note.answer


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.most_common())
