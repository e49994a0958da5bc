"""Labelling any stories with the vocabulary's options, through an LLM."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from storygen.dataset.submission import check_out, write_lines
from storygen.inputs.given import Stories, as_stories
from storygen.inputs.stories import read_every_story
from storygen.judging.questioner import Batch, Questioner, choice_question
from storygen.recipe.roles import ASPECTS, NO_OPTION

log = logging.getLogger("storygen")


def annotate(
    stories: Stories,
    *,
    out: str | Path | None = None,
    column: str | None = None,
    judge_url: str | Sequence[str] | None = None,
    judge_model: str | None = None,
    pipeline: str | Path = "paper",
    settings: Mapping[str, Any] | None = None,
    batch: Batch | None = None,
) -> list[dict[str, str]]:
    """Each distinct story with the theme, course and outcome that the pipeline's judge picks, or `none`.

    A file may hold stories or triples. `settings` changes the pipeline by dotted key, as in `{"judge.concurrency": 8}`.
    A story that gets no usable answer is left out, with a warning.
    """
    path = None if out is None else check_out(out, (".jsonl",), stories)
    whole_file = isinstance(stories, str | Path) and column is None
    texts = read_every_story(str(stories)) if whole_file else list(dict.fromkeys(as_stories(stories, column)))
    judge = Questioner("annotate.jinja", pipeline, judge_url, judge_model, settings, batch)
    options = {aspect: judge.recipe.vocabulary[aspect] for aspect in ASPECTS}
    judge.prompt.check({"story": texts[0], "options": options}, ("story", "options"))
    choices = {aspect: [*options[aspect], NO_OPTION] for aspect in ASPECTS}
    questions = [choice_question(judge.prompt.render({"story": text, "options": options}), choices) for text in texts]
    with judge.ask(questions, path) as answers:
        labelled = list(zip(texts, answers, strict=True))
        rows = [{"text": text, **{name: answer[name] for name in ASPECTS}} for text, answer in labelled if answer]
        if left_out := [repr(text[:40]) for text, answer in labelled if not answer]:
            log.warning(f"Left out {len(left_out):,} of {len(texts):,} stories, beginning {', '.join(left_out[:5])}.")
        if path:
            write_lines(path, rows)
    return rows
