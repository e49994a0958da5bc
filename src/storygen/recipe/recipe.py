"""A pipeline with everything that it names, read and checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from storygen.errors import StorygenError, suggest
from storygen.recipe.pipeline_files import find_named_file, find_pipeline, read_pipeline, with_overrides
from storygen.recipe.prompts import Prompt
from storygen.recipe.roles import ASPECTS, FIELDS, PIVOTS, Config
from storygen.recipe.sampler import Sampler
from storygen.recipe.settings import JudgeSettings, Pipeline, WriterSettings
from storygen.recipe.strict import read_yaml, validate
from storygen.recipe.task import Task
from storygen.recipe.vocabulary import Option, Vocabulary, read_options

SIDES = ("writer", "judge")


@dataclass(frozen=True)
class Recipe:
    path: Path
    pipeline: Pipeline
    vocabulary: Vocabulary
    hints: Mapping[str, list[str]]
    # By setting, such as `judge.prompts.story`.
    prompts: Mapping[str, Prompt]

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self.pipeline.seed, self.pipeline.sampler, self.vocabulary, self.hints)

    def model(self, side: str) -> WriterSettings | JudgeSettings:
        return self.pipeline.writer if side == "writer" else self.pipeline.judge

    def options(self, config: Config) -> dict[str, Option]:
        return {field: self.vocabulary[field][option] for field, option in zip(FIELDS, config, strict=True)}

    def judging_steps(self, role: str) -> tuple[str, ...]:
        if role not in PIVOTS:
            return ("story",)
        return ("negative",) if self.pipeline.judge.prompts.negative else ("story", "pivot")

    def prompt(self, task: Task) -> str:
        return self._template(task).render(self._values(task))

    def _template(self, task: Task) -> Prompt:
        name = ("pivot_edit" if task.pivot else "story") if task.step == "write" else task.step
        return self.prompts[f"{task.side}.prompts.{name}"]

    def _values(self, task: Task) -> dict[str, Any]:
        values: dict[str, Any] = dict(self.options(task.config))
        if task.step == "write":
            values["hints"] = task.hints
        else:
            values["story"] = task.story
        if task.pivot and task.anchor_config and task.step != "story":
            original = self.options(task.anchor_config)
            kept = {aspect: values[aspect] for aspect in ASPECTS if aspect != task.pivot}
            values |= {"anchor": task.anchor, "aspect": task.pivot, "original": original, "kept": kept}
            values |= {"old": original[task.pivot], "new": values[task.pivot]}
        return values

    def check_prompts(self) -> None:
        sampler = self.sampler
        for role in ("anchor", *PIVOTS):
            for step in ("write", *self.judging_steps(role)):
                config, hints = sampler.config(0, role), sampler.hints(0, role, 0)
                task = Task(step, role, config, 0, "A story.", "An anchor.", sampler.anchor(0), hints)
                values = self._values(task)
                # Embedded models are given the stories apart from their prompts.
                served = self.model(task.side).backend == "served"
                required = tuple(name for name in ("story", "anchor") if name in values and served)
                self._template(task).check(values, required)


def load_recipe(pipeline: str | Path, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read a pipeline by name or path, with `overrides` by dotted key."""
    path = find_pipeline(pipeline)
    data = read_pipeline(path)
    # `train` reads and checks this section; a run has no use for it.
    data.pop("training", None)
    settings = validate(Pipeline, with_overrides(data, overrides or {}), str(path), overrides)
    vocabulary = {
        field: read_options(field, *(find_named_file(path, "vocab", name, f"vocab.{field}") for name in names))
        for field, names in settings.vocab
    }
    hints = {
        hint: _read_phrases(find_named_file(path, "vocab", name, f"sampler.hints.{hint}"))
        for hint, name in settings.sampler.hints.items()
    }
    prompts = {
        f"{side}.prompts.{step}": Prompt.read(find_named_file(path, "prompts", name, f"{side}.prompts.{step}"))
        for side in SIDES
        for step, name in getattr(settings, side).prompts
        if name is not None
    }
    recipe = Recipe(path, settings, vocabulary, hints, prompts)
    _check_lengths(recipe)
    _check_urls(recipe)
    recipe.check_prompts()
    return recipe


def _read_phrases(path: Path) -> list[str]:
    phrases = read_yaml(path)
    if not isinstance(phrases, list) or not phrases or not all(isinstance(phrase, str) for phrase in phrases):
        raise StorygenError(f"{path}: needs a list of phrases, one `- phrase` to a line. Quote any that hold ':'.")
    return phrases


def _check_lengths(recipe: Recipe) -> None:
    sampler, known = recipe.pipeline.sampler, recipe.vocabulary["length"]
    for field, lengths in (("anchor_length", [sampler.anchor_length]), ("positive_lengths", sampler.positive_lengths)):
        for length in lengths:
            if length not in known:
                raise StorygenError(
                    f"{recipe.path}: sampler.{field}: '{length}' is no length. {suggest(length, known)}"
                )


def _check_urls(recipe: Recipe) -> None:
    for side in SIDES:
        model = recipe.model(side)
        if model.backend == "embedded" and model.urls:
            raise StorygenError(
                f"{recipe.path}: {side}.urls: this pipeline's {side} runs in process and uses no server. "
                "Leave the URL out, or use --pipeline paper or --pipeline efficient."
            )
