"""Many questions to a pipeline's judge, with the answers kept so that a stopped command pays for none twice."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from storygen.backends.served import ServedBackend
from storygen.coroutines import run_to_end, until_all_end
from storygen.errors import StorygenError
from storygen.recipe.overrides import overrides_from
from storygen.recipe.pipeline_files import find_named_file
from storygen.recipe.prompts import Prompt
from storygen.recipe.recipe import load_recipe
from storygen.recipe.sampler import digest
from storygen.tracking import tracked

logger = logging.getLogger("storygen")

Answer = dict[str, Any]
# The values that each field of an answer may take.
Choices = Mapping[str, Sequence[str | int]]


class Questioner:
    """Asks in the words of one template, for a JSON object whose every field is one of a list of choices."""

    def __init__(
        self,
        template: str,
        pipeline: str | Path,
        url: str | Sequence[str] | None,
        model: str | None,
        settings: Mapping[str, Any] | None,
    ) -> None:
        self.recipe = load_recipe(pipeline, overrides_from(settings, judge_url=url, judge_model=model))
        if self.recipe.pipeline.judge.backend != "served":
            raise StorygenError(
                f"--pipeline {pipeline}: its judge runs in process and only scores stories. "
                "Use --pipeline paper, with --judge-url and --judge-model for a served LLM."
            )
        self.prompt = Prompt.read(find_named_file(self.recipe.path, "prompts", template, "prompts"))

    @contextmanager
    def ask(self, prompts: Sequence[str], choices: Choices, out: Path | None) -> Iterator[list[Answer]]:
        """Yield one answer for each prompt. They wait in a file beside `out` until the block has ended well."""
        settings = self.recipe.pipeline
        keys = [digest(settings.judge.model, settings.seed, number, text) for number, text in enumerate(prompts)]
        notes = out.with_name(f"{out.name}.answers") if out else None
        answers = _read_notes(notes, choices) if notes else {}
        waiting = {key: text for key, text in zip(keys, prompts, strict=True) if key not in answers}
        if len(waiting) < len(keys):
            logger.info(f"Resuming: {len(keys) - len(waiting):,} of {len(keys):,} answers are in {notes}.")
        try:
            with ExitStack() as stack:
                file = None
                if notes:
                    notes.parent.mkdir(parents=True, exist_ok=True)
                    file = stack.enter_context(notes.open("a", encoding="utf-8"))
                if waiting:
                    run_to_end(self._ask_all(waiting, choices, answers, file))
        finally:
            if notes and not answers:
                notes.unlink(missing_ok=True)
        yield [answers[key] for key in keys]
        if notes:
            notes.unlink()

    async def _ask_all(
        self,
        waiting: dict[str, str],
        choices: Choices,
        answers: dict[str, Answer],
        notes: IO[str] | None,
    ) -> None:
        backend, schema = ServedBackend(self.recipe, "judge"), _schema(choices)

        async def work(queue: Iterator[str]) -> None:
            for key in queue:
                seed = int(key, 16) % 2**31
                answers[key] = await backend.ask_json(waiting[key], schema, seed, lambda a: _valid(a, choices))
                if notes:
                    # The line break comes first, so that a line torn by a kill spoils no other.
                    print("\n" + json.dumps([key, answers[key]]), end="", file=notes, flush=True)

        try:
            await backend.open()
            queue = iter(tracked(waiting, "Asking", len(waiting)))
            await until_all_end(*(work(queue) for _ in range(min(backend.slots, len(waiting)))))
        finally:
            await backend.close()


def _schema(choices: Choices) -> dict[str, Any]:
    properties = {
        field: {"type": "string" if isinstance(values[0], str) else "integer", "enum": list(values)}
        for field, values in choices.items()
    }
    return {"type": "object", "properties": properties, "required": list(choices), "additionalProperties": False}


def _valid(answer: Answer, choices: Choices) -> bool:
    return all(type(answer.get(field)) in (str, int) and answer[field] in values for field, values in choices.items())


def _read_notes(path: Path, choices: Choices) -> dict[str, Answer]:
    """Damaged lines are skipped, so their questions are asked again."""
    answers = {}
    for line in path.read_bytes().splitlines() if path.exists() else []:
        try:
            key, answer = json.loads(line)
            if _valid(answer, choices):
                answers[key] = answer
        except (ValueError, TypeError, AttributeError):
            continue
    return answers
