"""Taking a user's stories into a run: `--from` and `--exclude`. Memory does not grow with their number."""

import logging
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING

from storygen.errors import StorygenError
from storygen.generate.given_story import GivenStory
from storygen.generate.journal import BLOCK_SIZE
from storygen.generate.records import EXCLUSION, Record
from storygen.generate.store import RunStore
from storygen.generate.story_copy import PART_SIZE, StoryCopy
from storygen.recipe.sampler import digest
from storygen.recipe.settings import GivenStories
from storygen.recipe.wording import count_words

if TYPE_CHECKING:
    from storygen.inputs.stories import Story

log = logging.getLogger("storygen")

_PROBLEMS = {"not_text": "no_story"}
_NOT_PROSE = re.compile(r"[\W\d_]+")
# No language needs this many characters for a word, so a longer text is no story within the limit.
_CHARACTERS_PER_WORD = 15


@dataclass(frozen=True)
class Intake:
    source: str | Path | None = None
    column: str | None = None
    exclude: Sequence[str | Path] = ()
    # `preview` needs only the first few.
    limit: int | None = None

    def __call__(self, store: RunStore) -> None:
        if store.stories is None:
            if self.exclude or self.column:
                flag = "--exclude" if self.exclude else "--column"
                raise StorygenError(f"{flag} chooses among the stories of --from FILE. Give that too, or leave it out.")
            return
        copy = store.stories
        if self.source is None and not copy.count and self.limit is None:
            copy.check()
            raise StorygenError("This pipeline retells your own stories. Give them with --from FILE.")
        given = [str(Path(path).expanduser().absolute()) for path in self.exclude]
        copy.exclude = list(dict.fromkeys([*(p for p in copy.exclude if not given or Path(p).exists()), *given]))
        is_excluded = _Exclusions(copy.exclude)
        kept_out = {
            place: _identity(story.text) for place, story in (copy.intact() if given else ()) if is_excluded(story.text)
        }
        if self.source is not None:
            # SQLite keeps a nameless database in a temporary file, behind a small cache.
            with closing(sqlite3.connect("")) as database:
                self._take(store, copy, self.source, _Seen(database), is_excluded)
        _withdraw(store, kept_out)

    def _take(
        self, store: RunStore, copy: StoryCopy, source: str | Path, seen: "_Seen", is_excluded: Callable[[str], bool]
    ) -> None:
        # Every run command imports this module, and few need the readers.
        from storygen.inputs.hub_download import hub_id
        from storygen.inputs.stories import stream_stories

        held = sum(seen.hold(story.text) for _, story in copy.intact())
        counts = Counter[str]()
        texts = stream_stories(source, self.column, keep_unusable=True)
        # Stories that were excluded only after they had been taken in must come back to their places.
        mending = bool(copy.gaps()) or (bool(store.blocks()) and not copy.count)
        blocks = map(store.block, store.blocks() if mending else ())
        withdrawn = {history.excluded for block in blocks for history in block.histories.values()}

        def new_stories() -> Iterator[GivenStory]:
            for story in texts:
                reason = _unusable(story, store.recipe.pipeline.stories) or seen.meet(story.text)
                if not reason and is_excluded(story.text) and _identity(story.text) not in withdrawn:
                    reason = "excluded"
                counts[reason or "new"] += 1
                if not reason:
                    yield GivenStory(story.text, story.id, story.title, story.url)

        _fill(store, copy, islice(new_stories(), self.limit), source)
        again, new = counts.pop("held", 0), counts.pop("new", 0)
        skipped = ", ".join(f"{reason} {count:,}" for reason, count in counts.most_common())
        if not new and not again:
            raise StorygenError(
                f"{source}: holds no story that can be used ({skipped}). Choose its column with --column, or change "
                "the limits with --set stories.min_words=N or --set stories.max_words=N."
            )
        name = hub_id(source) or Path(source).expanduser().resolve().name
        if again < held:
            log.warning(f"{source}: lacks {held - again:,} of the stories that the run has. The run keeps them.")
        if new or name in copy.sources or not copy.sources:
            # A file that holds all the earlier stories stands for their sources too.
            copy.sources = (copy.sources if again < held else {}) | {name: dict(counts)}
        log.info(f"Stories: {copy.count:,}, of which {new:,} are new." + (f" Skipped: {skipped}." if skipped else ""))


def _unusable(story: "Story", limits: GivenStories) -> str | None:
    if story.problem:
        return _PROBLEMS.get(story.problem, story.problem)
    words = count_words(story.text)
    if words > limits.max_words or len(story.text) > _CHARACTERS_PER_WORD * limits.max_words:
        return "too_long"
    # Only what is plain at no cost: the writer is asked about the rest. Marks make up half of some scripts.
    start = story.text[:200]
    return "no_story" if words < limits.min_words or 4 * len(_NOT_PROSE.sub("", start)) < len(start) else None


def _fill(store: RunStore, copy: StoryCopy, stories: Iterator[GivenStory], source: str | Path) -> None:
    """New stories go first where the copy has lost some, and then to its end."""
    begun = set(store.blocks())
    for gap in [*copy.gaps(), range(copy.count, 2**62)]:
        first = gap.start
        while part := list(islice(stories, min(PART_SIZE - first % PART_SIZE, gap.stop - first))):
            for number, own in groupby(enumerate(part, first), lambda placed: placed[0] // BLOCK_SIZE):
                block = store.block(number) if number in begun else None
                if block and any(store.planner.has_other_anchor(block.history(place), story) for place, story in own):
                    raise StorygenError(
                        f"{source}: does not hold the stories that {copy.folder} has lost, in the same order. "
                        "Give the file that they came from, with the same --column and --exclude."
                    )
            copy.add(first, part)
            first += len(part)


def _withdraw(store: RunStore, identities: dict[int, str]) -> None:
    """A story keeps its id for good, so the journal says that it is out."""
    for number, own in groupby(identities, lambda tuple_id: tuple_id // BLOCK_SIZE):
        block = store.block(number)
        with closing(block):
            for tuple_id in own:
                if not block.history(tuple_id).excluded:
                    block.append(Record(tuple_id, "anchor", EXCLUSION, 0, 0, identities[tuple_id], time.time()))


class _Seen:
    """Case and spacing do not make a story another."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute
        self._execute("CREATE TABLE seen (story INTEGER PRIMARY KEY, met INTEGER)")

    def hold(self, text: str) -> int:
        """Note a story that the run has already."""
        return self._execute("INSERT OR IGNORE INTO seen VALUES (?, 0)", (_number(text),)).rowcount

    def meet(self, text: str) -> str | None:
        """None for a new story, `held` on first meeting one that the run has, and else `repeated`."""
        story = (_number(text),)
        if self._execute("INSERT OR IGNORE INTO seen VALUES (?, 1)", story).rowcount:
            return None
        return (
            "held"
            if self._execute("UPDATE seen SET met = 1 WHERE story = ? AND NOT met", story).rowcount
            else "repeated"
        )


def _identity(text: str) -> str:
    return digest(" ".join(text.casefold().split()))


def _number(text: str) -> int:
    return int(_identity(text), 16) - 2**63


class _Exclusions:
    """Whether a text shares much of its wording with a story of the files, which are read when first needed."""

    def __init__(self, files: list[str]) -> None:
        self._files = files
        self._matches: Callable[[str], object] | None = None

    def __call__(self, text: str) -> bool:
        if not self._files:
            return False
        if self._matches is None:
            from storygen.audit.evaluation_overlap import EvaluationOverlap
            from storygen.audit.words import Words

            for file in self._files:
                if not Path(file).exists():
                    raise StorygenError(f"{file}: is to be excluded, but is not there. Give its place with --exclude.")
            overlap = EvaluationOverlap(self._files)
            self._matches = lambda story: overlap.matches({"anchor": Words(story)})
        return bool(self._matches(text))
