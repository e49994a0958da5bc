"""What `--data` holds, sorted into tuples, tellings of one plot, and rankings."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from storygen.dataset.sources import Source, files_of, run_folder, source_parts
from storygen.errors import StorygenError
from storygen.inputs.stories import stream_stories
from storygen.inputs.tables.any_file import read_records
from storygen.inputs.tables.record import Record, is_missing, shown, story_text
from storygen.recipe.bundled import bundled

logger = logging.getLogger("storygen")

_TELLINGS = ("text", "retelling", "outline")
# A file is of the first kind of which it has a column.
_KINDS = {
    "tuples": ("anchor", "positive"),
    "rankings": ("nearest", "ids"),
    "retellings": ("retelling", "outline"),
    "stories": ("text", "story", "summary", "plot", "synopsis"),
}
_COLUMNS = [column for columns in _KINDS.values() for column in columns]
_RANK_AGAIN = "Mend the row, or make the file with `storygen rank`."


class Ranking(NamedTuple):
    stories: list[str]
    # By places in `stories`: for a story, those most like it, best first.
    nearest: dict[int, list[int]]


class Material(NamedTuple):
    tuples: Source
    # For each plot, the texts that tell it.
    tellings: list[list[str]]
    rankings: list[Ranking]


def read_material(data: Source, sample_retellings: bool) -> Material:
    """Files of one folder are joined by `id`. If there are no tuples, the sample's stand in."""
    parts = source_parts(data) + [bundled("data/sample/retellings")] * (data is None and sample_retellings)
    tuples: list[str | Path] = []
    folders: dict[Path, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    seen = set()
    for part in parts:
        if run_folder(part):
            tuples.append(part)
            continue
        for path in files_of(part, pairs=True):
            if path.resolve() not in seen:
                seen.add(path.resolve())
                kind = _kind(path)
                (tuples if kind == "tuples" else folders[path.parent.resolve()][kind]).append(path)
    material = Material(tuples or None, [], [])
    for folder, by_kind in folders.items():
        _read_folder(folder, by_kind, material)
    if not tuples:
        logger.info("The data has no tuples, so those of the sample teach the aspects' heads.")
    return material


def _kind(path: Path) -> str:
    """The reader of tuples says what is wrong with a file of no kind."""
    first = next(read_records(path, _COLUMNS), None)
    cells = first.cells if first and path.suffix.lower() != ".txt" else {}
    return next((kind for kind, columns in _KINDS.items() if any(column in cells for column in columns)), "tuples")


def _read_folder(folder: Path, files: dict[str, list[Path]], material: Material) -> None:
    if not files["retellings"] and not files["rankings"]:
        raise StorygenError(
            f"{files['stories'][0]}: has stories, but no 'anchor', and no retellings or rankings are given from its "
            "folder. Have the stories retold with `storygen run --from`, or ranked with `storygen rank --from`."
        )
    plots, joined = _by_id(_stories(files["stories"])), 0
    for _, key, texts in _retellings(files["retellings"]):
        joined += key in plots
        material.tellings.append(list(dict.fromkeys([plots[key], *texts] if key in plots else texts)))
    if files["stories"] and files["retellings"] and not joined:
        logger.warning(f"{files['stories'][0]}: shares no id with {files['retellings'][0].name}, so none is retold.")
    known = None
    for path in files["rankings"]:
        for record in read_records(path, _KINDS["rankings"]):
            if known is None and is_missing(record.get("stories")):
                known = _stories_beside(folder, files)
            material.rankings.append(_ranking(record, known or {}))


def _stories(paths: Iterable[Path]) -> Iterator[tuple[str, str | None, list[str]]]:
    return ((story.where, story.id, [story.text]) for path in paths for story in stream_stories(path))


def _retellings(paths: Iterable[Path]) -> Iterator[tuple[str, str | None, list[str]]]:
    for record in (record for path in paths for record in read_records(path, _TELLINGS)):
        texts = [record.story(column) for column in _TELLINGS if not is_missing(record.get(column))]
        yield record.where, _key(record.get("id")), texts or [record.story("retelling")]


def _by_id(rows: Iterable[tuple[str, str | None, list[str]]]) -> dict[str | None, str]:
    found: dict[str | None, tuple[str, str]] = {}
    for where, key, (text, *_) in rows:
        if key is not None and found.setdefault(key, (where, text))[1] != text:
            raise StorygenError(
                f"{where}: has the id {shown(key)}, and so has another story, at {found[key][0]}. "
                "Give each story its own id, or move one of the files to another folder."
            )
    return {key: text for key, (_, text) in found.items()}


def _stories_beside(folder: Path, given: dict[str, list[Path]]) -> dict[str | None, str]:
    """What a ranking's ids stand for: the stories in its folder, or without any, the retellings there."""
    beside = defaultdict(list)
    for path in [] if given["stories"] else sorted(folder.iterdir()):
        if path.suffix.lower() in (".jsonl", ".json", ".parquet", ".csv", ".tsv") and not path.name.startswith("."):
            with suppress(StorygenError):
                beside[_kind(path)].append(path)
    stories = _by_id(_stories(given["stories"] or beside["stories"]))
    return stories or _by_id(_retellings(given["retellings"] or beside["retellings"]))


def _ranking(record: Record, known: dict[str | None, str]) -> Ranking:
    if not is_missing(version := record.get("format")) and _key(version) != "1":
        raise StorygenError(f"{record.where}: has format {shown(version)}, and only 1 is known. Upgrade storygen.")
    ids = [_key(value) for value in _nested(record, "ids", list)]
    places = {key: place for place, key in enumerate(ids) if key is not None}
    if len(places) < max(3, len(ids)):
        raise StorygenError(f"{record.where}: 'ids' needs three or more ids, each only once. {_RANK_AGAIN}")
    if not is_missing(record.get("stories")):
        stories = [story_text(story, f"{record.where}: one of 'stories'") for story in _nested(record, "stories", list)]
        if len(stories) != len(ids):
            raise StorygenError(f"{record.where}: has {len(ids)} ids but {len(stories)} stories. {_RANK_AGAIN}")
    elif absent := [key for key in ids if key not in known]:
        raise StorygenError(
            f"{record.where}: no story beside this file has the id {shown(absent[0])}. "
            "Put the ranked stories in its folder, with the columns 'id' and 'text'."
        )
    else:
        stories = [known[key] for key in ids]
    nearest = {}
    # Parquet gives every row the keys of all rows, with nulls.
    for key, others in ((key, value) for key, value in _nested(record, "nearest", dict).items() if value is not None):
        named = [
            places.get(_key(value) or "", -1) for value in [key, *(others if isinstance(others, list) else [None])]
        ]
        if -1 in named or len(set(named)) < len(named):
            raise StorygenError(
                f"{record.where}: the nearest of {shown(key)} are {shown(others)}. Give a list of other ids of this "
                "row, each only once."
            )
        nearest[named[0]] = named[1:]
    return Ranking(stories, nearest)


def _nested(record: Record, column: str, kind: type) -> Any:
    value = record.get(column)
    if isinstance(value, str):
        # A table holds nested values as JSON.
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, kind):
        shape = "list" if kind is list else "mapping"
        raise StorygenError(f"{record.where}: '{column}' is {shown(value)}, not a {shape}. {_RANK_AGAIN}")
    return value


def _key(value: Any) -> str | None:
    """7, 7.0 and "7" are one id, as JSON's keys are strings and data frames make floats."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() or None if isinstance(value, str | int | float) and value == value else None
