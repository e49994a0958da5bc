"""A fixed list of things to ask a judge: each is tried until it has a usable answer or no attempts left."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from storygen.backends.asking import Asking, opened
from storygen.backends.base import Question, Reply
from storygen.backends.batch_files import Paths, Result, Tally, result_files
from storygen.backends.spending import BATCH_PRICE, Allowance, Budget, cost_of
from storygen.coroutines import run_to_end
from storygen.errors import StorygenError
from storygen.generate.batch_orders import order_until_done
from storygen.generate.batch_rounds import Read, Rounds, Wanted, refuse_open_batches
from storygen.generate.ledger import budget_for
from storygen.judging.answers_file import Note, append_note, read_notes
from storygen.progress import Progress, money, show_progress
from storygen.recipe.recipe import Recipe
from storygen.recipe.task import Task

log = logging.getLogger("storygen")

Answer = dict[str, Any]
# A judge that leaves this many questions unanswered before it answers one will not answer the rest.
_HOPELESS = 16


class Batch(NamedTuple):
    """Answers from batch `results` files; what is left goes to files in the folder `export`, or to the Batch `api`."""

    export: str | Path | None = None
    results: Paths = ()
    api: bool = False


class Exported(StorygenError):
    """The open questions are in batch files, so there is no result yet."""

    def __init__(self, files: dict[Path, int]) -> None:
        super().__init__("Have these files answered, then run the same command with --batch-import RESULTS.")
        self.files = files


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
        self._batch = batch if batch and any(batch) else None
        if self._batch and not out:
            raise StorygenError("Batches need --out, beside which their answers are kept.")
        if self._batch and self._batch.api and self._batch.export:
            raise StorygenError("--batch sends the batches itself. Leave out either it or --batch-export.")
        self._recipe, self._items = recipe, {item.key: item for item in items}
        # For the ledger and the open batches.
        self._folder = out.with_name(f"{out.name}.pending") if out else None
        self._spent, self._completions, self._replies = 0.0, 0, 0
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
        progress.done = sum(item.answer is not None for item in items)
        if progress.done:
            log.info(f"Resuming: {progress.done:,} of {len(items):,} answers are in {self._notes}.")
        if self._batch and self._folder:
            self._ask_in_batches(self._batch, Rounds(self, self._recipe, ["judge"], self._folder), shown)
        elif progress.done < len(items):
            if self._folder:
                refuse_open_batches(self._folder)
            with budget_for(self._recipe, ["judge"], self._folder, lambda: self._spent) as budget:
                run_to_end(self._ask(budget, shown))
        if self._spent:
            log.info(f"Spent: {money(self._spent)}.")
        if self.unanswered.total() == len(items) > 0:
            raise self.too_few_answers()
        if self.unusable:
            log.info(f"Unusable replies: {_listed(self.unusable)}.")
        if self.unanswered:
            again = "With a higher retries.attempts, the" if self._batch else "The"
            log.warning(
                f"{self.unanswered.total():,} of {len(items):,} questions got no usable reply "
                f"({_listed(self.unanswered)}); the last was {self._last_failure.detail}. "
                + (f"{again} same command asks only those again, while you keep {self._notes}." if self._notes else "")
            )
        yield [item.answer for item in items]
        if self._notes and self._folder and not self.unanswered:
            self._notes.unlink(missing_ok=True)
            for name in ("ledger.json", "ledger.lock", "lock", "dropped.json"):
                (self._folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                self._folder.rmdir()

    def too_few_answers(self) -> StorygenError:
        failure = self._last_failure
        return StorygenError(
            f"The judge gave no usable reply to {self.unanswered.total():,} questions, which leaves too few answers; "
            f"the last was {failure.error} ({failure.detail}). Raise judge.max_tokens or use another model."
            + (" To ask again in batches, raise retries.attempts too." if self._batch else "")
        )

    def wanted(self) -> Iterator[Wanted]:
        for item in filter(self._is_open, self._items.values()):
            yield Wanted(f"{self._progress.label}-{item.key}-{item.attempt}", "judge", item.ask(item.attempt))

    def allowance(self) -> Allowance:
        means = {"judge": self._completions / self._replies} if self._completions else {}
        return Allowance(self._recipe, self._spent, means)

    def take(self, results: Iterable[Result], read: Read, tally: Tally) -> None:
        for result in results:
            name = re.fullmatch(r"\w+-(\w+)-([0-9]{1,6})", result.id)
            if not name or not (item := self._items.get(name[1])):
                tally.foreign += 1
            elif item.answer is not None:
                tally.known += 1
            else:
                attempt = int(name[2])
                has_failed = any(failure.attempt == attempt for failure in item.failures)
                if reply := read("judge", item.ask(attempt), result, has_failed):
                    self._keep(item, attempt, reply, batch=True)

    def _is_open(self, item: Item) -> bool:
        return item.answer is None and item.attempt < item.first_attempt + self._recipe.pipeline.retries.attempts

    def _ask_in_batches(self, batch: Batch, rounds: Rounds, shown: bool) -> None:
        if batch.results:
            rounds.take(result_files(batch.results))
        if batch.api:
            order_until_done(rounds, show_progress if shown else nullcontext)
        elif batch.export and (files := rounds.export(Path(batch.export).expanduser())):
            raise Exported(files)
        if left := sum(map(self._is_open, self._items.values())):
            raise StorygenError(
                f"{left:,} of {len(self._items):,} questions are still open; the answers so far are in {self._notes}. "
                "Import more results, or write the next round with --batch-export FOLDER."
            )
        self.unanswered.update(str(item.failures[-1].error) for item in self._items.values() if item.answer is None)

    async def _ask(self, budget: Budget, shown: bool) -> None:
        def take(item: Item, reply: Reply) -> None:
            self._keep(item, item.attempt, reply)
            if self._is_open(item):
                return asking.put("judge", 0, _Errand(item, take))
            self._progress.done += 1
            self.unanswered.update([reply.error] if reply.error else [])
            # Refusals come back fastest, so those of over-long stories say nothing yet about the rest.
            if self._progress.done == self.unanswered.total() >= _HOPELESS + backends["judge"].slots:
                raise self.too_few_answers()

        async with opened(self._recipe, ["judge"]) as backends:
            asking = Asking(backends, self._progress, budget)
            for item in (item for item in self._items.values() if item.answer is None):
                item.first_attempt = item.attempt
                asking.put("judge", 1, _Errand(item, take))
            with show_progress(self._progress) if shown else nullcontext():
                await asking.during(asking.emptied("judge"))

    def _keep(self, item: Item, attempt: int, reply: Reply, batch: bool = False) -> None:
        note = Note(item.key, reply.data or reply.scores, attempt, *reply.tokens, reply.error, reply.detail, batch)
        if self._notes:
            append_note(self._notes, note)
        self._add(note)

    def _add(self, note: Note) -> None:
        if not (item := self._items.get(note.key)):
            return
        cost = cost_of(self._recipe, "judge", note.prompt_tokens, note.completion_tokens)
        self._spent += cost * BATCH_PRICE if note.batch else cost
        self._completions += note.completion_tokens
        self._replies += bool(note.completion_tokens)
        if note.error:
            item.failures.append(note)
            self.unusable[note.error] += 1
            self._last_failure = note
        elif note.answer is not None and item.valid(note.answer):
            item.answer = item.answer or note.answer


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.most_common())
