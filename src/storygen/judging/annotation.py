"""Labelling any stories with the vocabulary's options, through an LLM."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from storygen.dataset.submission import check_out, write_lines
from storygen.inputs.given import Stories, as_stories
from storygen.inputs.stories import read_every_story
from storygen.judging.questioner import Questioner
from storygen.recipe.roles import ASPECTS, NO_OPTION


def annotate(
    stories: Stories,
    *,
    out: str | Path | None = None,
    column: str | None = None,
    judge_url: str | Sequence[str] | None = None,
    judge_model: str | None = None,
    pipeline: str | Path = "paper",
    settings: Mapping[str, Any] | None = None,
) -> list[dict[str, str]]:
    """Each distinct story with the theme, course and outcome that the pipeline's judge picks, or `none`.

    A file may hold stories or triples. `settings` changes the pipeline by dotted key, as in `{"judge.concurrency": 8}`.
    """
    path = None if out is None else check_out(out, (".jsonl",), stories)
    whole_file = isinstance(stories, str | Path) and column is None
    texts = read_every_story(str(stories)) if whole_file else list(dict.fromkeys(as_stories(stories, column)))
    judge = Questioner("annotate.jinja", pipeline, judge_url, judge_model, settings)
    options = {aspect: judge.recipe.vocabulary[aspect] for aspect in ASPECTS}
    judge.prompt.check({"story": texts[0], "options": options}, ("story", "options"))
    prompts = [judge.prompt.render({"story": text, "options": options}) for text in texts]
    with judge.ask(prompts, {aspect: [*options[aspect], NO_OPTION] for aspect in ASPECTS}, path) as answers:
        rows = [
            {"text": text, **{aspect: answer[aspect] for aspect in ASPECTS}}
            for text, answer in zip(texts, answers, strict=True)
        ]
        if path:
            write_lines(path, rows)
    return rows
