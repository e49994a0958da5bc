"""Stories and triples, given as a file or as Python values."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from storygen.errors import StorygenError
from storygen.inputs.stories import Story, Triple, read_stories, read_triples, story_of, stream_stories
from storygen.inputs.tables.record import column_key, make_record

Stories = str | Path | Sequence[str]
# Each triple is (anchor, a, b), or (anchor, a, b, a_is_closer).
Triples = str | Path | Sequence[Sequence[str | bool | None]]


def check_stories(stories: Sequence[str]) -> None:
    if isinstance(stories, str) or len(stories) == 0:
        raise StorygenError("There are no stories to embed. Give a list of one or more texts.")
    for number, story in enumerate(stories, 1):
        if not isinstance(story, str) or not story.strip():
            raise StorygenError(f"Story {number} is empty or is not text. Fill it in or remove it.")


def as_stories(stories: Stories, column: str | None = None) -> list[str]:
    if isinstance(stories, str | Path):
        return read_stories(stories, column)
    check_stories(stories)
    return list(stories)


def as_corpus(stories: Stories | Sequence[Mapping[str, Any]], column: str | None = None) -> list[Story]:
    """Stories with their other columns. In a list, each is a text or a mapping that has one."""
    if isinstance(stories, str | Path):
        return list(stream_stories(stories, column))
    if len(stories) == 0:
        check_stories([])
    key = column_key(column or "text")
    rows = (story.items() if isinstance(story, Mapping) else [(key, story)] for story in stories)
    return [story_of(make_record(f"Story {number}", row), key) for number, row in enumerate(rows, 1)]


def as_triples(triples: Triples, labelled: bool) -> list[Triple]:
    if isinstance(triples, str | Path):
        return read_triples(triples, labelled)
    if len(triples) == 0:
        raise StorygenError("There are no triples. Give a file, or a list of one or more.")
    return [_triple(number, values, labelled) for number, values in enumerate(triples, 1)]


def _triple(number: int, values: Sequence[str | bool | None], labelled: bool) -> Triple:
    texts = [text for text in values[:3] if isinstance(text, str) and text.strip()]
    label = values[3] if len(values) > 3 else None
    if len(texts) < 3 or len(values) > 4 or label not in ((True, False) if labelled else (True, False, None)):
        raise StorygenError(f"Triple {number} should be three stories and then True if the second is the closer one.")
    return Triple(texts[0], texts[1], texts[2], None if label is None else bool(label))
