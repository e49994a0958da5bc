"""Questions in the words of one template, for a pipeline's judge to answer in JSON."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from storygen.backends.base import Question
from storygen.errors import StorygenError
from storygen.judging.inquiry import Answer, Batch, Inquiry, Item
from storygen.recipe.overrides import overrides_from
from storygen.recipe.pipeline_files import find_named_file
from storygen.recipe.prompts import Prompt
from storygen.recipe.recipe import load_recipe
from storygen.recipe.sampler import digest

__all__ = ["Answer", "Batch", "Questioner", "choice_question"]


class Questioner:
    def __init__(
        self,
        template: str,
        pipeline: str | Path,
        url: str | Sequence[str] | None,
        model: str | None,
        settings: Mapping[str, Any] | None,
        batch: Batch | None = None,
    ) -> None:
        self.recipe = load_recipe(pipeline, overrides_from(settings, judge_url=url, judge_model=model))
        if self.recipe.pipeline.judge.backend != "served":
            raise StorygenError(
                f"--pipeline {pipeline}: its judge runs in process and only scores stories. "
                "Use --pipeline paper, with --judge-url and --judge-model for a served LLM."
            )
        self.prompt = Prompt.read(find_named_file(self.recipe.path, "prompts", template, "prompts"))
        self._label, self._batch = Path(template).stem, batch

    @contextmanager
    def ask(self, questions: Sequence[Question], out: Path | None) -> Iterator[list[Answer | None]]:
        """Yield each question's answer, or None. They wait in a file beside `out` until the block has ended well."""
        settings, items = self.recipe.pipeline, []
        for number, question in enumerate(questions):
            key = digest(settings.judge.model, settings.seed, number, question.prompt)
            items.append(Item(key, partial(_attempt, question, key), question.valid))
        inquiry = Inquiry(self.recipe, self._label, items, out, self._batch)
        with inquiry.answered() as answers:
            self.unusable, self.unanswered = inquiry.unusable, inquiry.unanswered
            yield answers


def choice_question(prompt: str, choices: Mapping[str, Sequence[str | int]]) -> Question:
    """A question for a JSON object whose every field is one of its `choices`."""
    properties = {
        field: {"type": "string" if isinstance(values[0], str) else "integer", "enum": list(values)}
        for field, values in choices.items()
    }

    def valid(answer: Answer) -> bool:
        return all(type(answer.get(name)) in (str, int) and answer[name] in values for name, values in choices.items())

    schema = {"type": "object", "properties": properties, "required": list(choices), "additionalProperties": False}
    return Question(prompt, schema, valid)


def _attempt(question: Question, key: str, attempt: int) -> Question:
    return replace(question, seed=int(digest(int(key, 16) % 2**31, attempt), 16) % 2**31)
