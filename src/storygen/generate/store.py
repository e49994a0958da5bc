"""A run directory and the recipe that it remembers."""

import json
import logging
import shutil
import time
import uuid
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from storygen.errors import StorygenError
from storygen.files import write_text
from storygen.generate.journal import Block, stored_blocks
from storygen.generate.locks import Lock
from storygen.generate.planner import Planner
from storygen.generate.records import History
from storygen.generate.story_copy import StoryCopy
from storygen.recipe.fingerprint import Fingerprints, differences, shape
from storygen.recipe.pipeline_files import find_pipeline, read_pipeline, value_at
from storygen.recipe.recipe import SIDES, Recipe, load_recipe
from storygen.recipe.snapshot import continuing, is_later_revision, save_recipe

log = logging.getLogger("storygen")

RUN_FORMAT = 2
# What storygen itself puts in a run before its first record.
_OWN_ENTRIES = {"recipe", "run.json", "locks", "logs", "cache"}
_PIPELINE = "recipe/pipeline.yaml"


class Target(NamedTuple):
    """What the run was last asked for: `n` anchors, or a number of accepted `tuples`."""

    n: int = 0
    tuples: int = 0
    command: str = "anchors"


class RunStore:
    def __init__(self, directory: Path, recipe: Recipe, origin: dict[str, Any]) -> None:
        self.directory = directory
        self.journal = directory / "journal"
        self.recipe = recipe
        # The pipeline file's own values, and the overrides given since.
        self._origin = origin
        # None where the anchors are drawn.
        self.stories = StoryCopy(directory, self.exists(directory)) if recipe.given else None

    @staticmethod
    def exists(directory: str | Path) -> bool:
        folder = Path(directory).expanduser()
        return (folder / "run.json").is_file() or ((folder / _PIPELINE).is_file() and (folder / "journal").is_dir())

    @classmethod
    def require(cls, directory: str | Path) -> None:
        if not cls.exists(directory):
            raise StorygenError(
                f"{directory}: is not a run (it has no run.json). "
                "Check --dir, or start a run with `storygen anchors --n N` or `storygen run --n N`."
            )

    @classmethod
    def open(cls, directory: str | Path) -> "RunStore":
        """An existing run, as it is."""
        cls.require(directory)
        return cls.prepare(directory)

    @classmethod
    def prepare(
        cls,
        directory: str | Path,
        pipeline: str | Path | None = None,
        overrides: Mapping[str, Any] | None = None,
        redo: bool = False,
        take_in: Callable[["RunStore"], None] | None = None,
    ) -> "RunStore":
        """A new or existing run under the recipe asked for, if that fits its data. Nothing is written yet.

        `take_in` adds the user's stories. It comes before they are checked, as it may restore lost ones.
        """
        directory, overrides = Path(directory).expanduser(), dict(overrides or {})
        _refuse_foreign(directory)
        header = _read_header(directory)
        if header is None and cls.exists(directory):
            log.warning(f"{directory}: has lost run.json, so the recipe in its recipe/ is taken for its own.")
            header = cls(directory, load_recipe(directory / _PIPELINE), {"file": {}, "overrides": {}})._header()
        given = overrides.get("anchors") == "given"
        if header and given and "anchors" not in header["shape"]["writer"]:
            raise StorygenError(f"{directory}: is a run whose anchors are drawn. Give --from another --dir.")
        if header and pipeline is not None and is_later_revision(pipeline, header["origin"]["file"]):
            log.info(f"{pipeline} has been revised since this run began, so the run goes on with its own copy.")
            pipeline = None
        if header and pipeline is None:
            if not (directory / _PIPELINE).is_file():
                raise StorygenError(f"{directory}: has lost {_PIPELINE}. Name its recipe with --pipeline.")
            origin = header["origin"] | {"overrides": _merged(header["origin"]["overrides"], overrides)}
            recipe = load_recipe(directory / _PIPELINE, overrides)
        else:
            path = find_pipeline(("grounded" if given else "paper") if pipeline is None else pipeline)
            values = read_pipeline(path)
            values.pop("training", None)
            overrides = _merged(_still_standing(header["origin"], values) if header else {}, overrides)
            origin, recipe = {"file": values, "overrides": overrides}, load_recipe(path, overrides)
        store = cls(directory, continuing(recipe, directory / "recipe"), origin)
        store._refuse_changes(header, redo)
        if take_in:
            take_in(store)
        if store.stories:
            store.stories.check()
        store._refuse_anothers_journal()
        changed = header and pipeline is None and header["fingerprint"] != store.fingerprint
        if header and changed and header["fingerprint"] != Fingerprints.of(load_recipe(directory / _PIPELINE)).recipe:
            log.warning(f"{directory}: {_PIPELINE} is not as the run last used it, so its verdicts may differ.")
        return store

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.recipe, self.stories.story if self.stories else None)

    @property
    def fingerprint(self) -> str:
        return self.planner.fingerprints.recipe

    def blocks(self) -> list[int]:
        return stored_blocks(self.journal)

    def block(self, number: int) -> Block:
        return Block(self.journal, number)

    def lock(self, name: str) -> Lock:
        return Lock(self.directory / "locks" / name)

    @property
    def target(self) -> Target:
        try:
            return Target(**json.loads((self.directory / "target.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return Target()

    def set_target(self, target: Target) -> None:
        if target != self.target:
            write_text(self.directory / "target.json", json.dumps(target._asdict()) + "\n")

    def save(self, redo: bool = False) -> None:
        """Make this recipe the run's own."""
        header = self._header()
        with self.lock("recipe"):
            # Another job may have started the run meanwhile.
            stored = _read_header(self.directory)
            self._refuse_changes(stored, redo)
            if self._would_replace_recipe():
                shutil.copytree(self.directory / "recipe", self.place_aside("recipe"))
            save_recipe(self.recipe, self.directory / "recipe")
            if header != stored:
                write_text(self.directory / "run.json", json.dumps(header, indent=1, default=str) + "\n")
            if self.stories:
                self.stories.save(self.place_aside)

    def is_saved(self) -> bool:
        """Whether the run's recipe gives the same dataset as this one."""
        header = _read_header(self.directory)
        return header is not None and header["fingerprint"] == self.fingerprint

    def place_aside(self, name: str) -> Path:
        """A new path for what is about to be replaced and could not be derived again."""
        folder = self.directory / "set-aside" / f"{time.strftime('%Y%m%dT%H%M%S')}-{uuid.uuid4().hex[:6]}"
        folder.mkdir(parents=True)
        return folder / name

    def _header(self) -> dict[str, Any]:
        shapes = {side: shape(self.recipe, side) for side in SIDES}
        return {"format": RUN_FORMAT, "fingerprint": self.fingerprint, "shape": shapes, "origin": self._origin}

    def _would_replace_recipe(self) -> bool:
        """Whether recipe/ holds another writer or judge, which the journal's old answers may go back to."""
        if not self.blocks() or not (self.directory / "recipe").is_dir():
            return False
        try:
            stored = load_recipe(self.directory / _PIPELINE)
        except StorygenError:
            return True
        return any(shape(stored, side) != shape(self.recipe, side) for side in SIDES)

    def _refuse_anothers_journal(self) -> None:
        """run.json and recipe/ can be lost or mixed up, but a record's key shows which recipe asked for it."""
        fits = []
        for history in (history for number in self.blocks()[:1] for history in self.block(number).histories.values()):
            for first in self.planner.plan(History(history.id)).requests[:1]:
                place = (first.draft.role, first.step.name, first.draft.number)
                stories = (r for r in history.answers.values() if r.text and (r.role, r.step, r.draft) == place)
                fits += [record.key == first.step.key for record in stories]
            if any(fits):
                return
        if fits:
            raise StorygenError(
                f"{self.directory}: the stories in its journal were written under another recipe than this one. "
                "Copy run.json, recipe/ and journal/ from the same run, or name its recipe with --pipeline."
            )

    def _refuse_changes(self, header: dict[str, Any] | None, redo: bool) -> None:
        """A setting is fixed once it has shaped an answer, so a mistyped model can still be put right."""
        if header is None:
            return
        writer, judge = (differences(header["shape"][side], shape(self.recipe, side)) for side in SIDES)
        if writer and self._has_answers(b'"text":'):
            raise StorygenError(
                f"{self.directory}: its stories were written under another recipe. Changed: {'; '.join(writer)}.\n"
                "Undo the change to go on with this run, or start a new one with another --dir."
            )
        if judge and not redo and self._has_answers(b'"scores":'):
            raise StorygenError(
                f"{self.directory}: its stories were scored by another judge. Changed: {'; '.join(judge)}.\n"
                "Undo the change, or run `storygen judge --redo` with it, which keeps every story and scores it again."
            )

    def _has_answers(self, field: bytes) -> bool:
        # Quotes inside stories are escaped, so only a record's own key can match.
        return any(b"," + field in path.read_bytes() for path in self.journal.glob("*/*.jsonl"))


def _read_header(directory: Path) -> dict[str, Any] | None:
    path = directory / "run.json"
    if not path.exists():
        return None
    try:
        header = json.loads(path.read_bytes())
        if header["format"] > RUN_FORMAT:
            raise StorygenError(f"{path}: is in format {header['format']}, from a newer storygen. Upgrade storygen.")
        if header.keys() >= {"fingerprint", "shape", "origin"}:
            return dict(header)
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise StorygenError(
        f"{path}: is damaged, or is not storygen's. Check --dir. If this is a run, delete that file and "
        "repeat the command: its recipe/ and journal/ keep all the work."
    )


def _refuse_foreign(directory: Path) -> None:
    if directory.exists() and not directory.is_dir():
        raise StorygenError(f"{directory}: is a file, not a run. Give --dir a run, or a new or empty folder.")
    names = {path.name for path in directory.glob("*") if not path.name.startswith(".")}
    if names - _OWN_ENTRIES and not RunStore.exists(directory):
        raise StorygenError(
            f"{directory}: is not a run, and holds other files. Give --dir a run, or a new or empty folder."
        )


def _still_standing(origin: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Earlier overrides of the same pipeline, except where its file has been edited since."""
    if origin["file"].get("name") != values.get("name"):
        return {}
    overrides = origin["overrides"].items()
    return {key: value for key, value in overrides if value_at(origin["file"], key) == value_at(values, key)}


def _merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    # Overrides apply in order, so a repeated key must move to the end.
    return {key: value for key, value in earlier.items() if key not in later} | later
