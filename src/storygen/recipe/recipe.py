"""A pipeline with everything that it names, read and checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from storygen.errors import StorygenError, suggest
from storygen.recipe.bundled import bundled
from storygen.recipe.pipeline_files import find_named_file, find_pipeline, read_pipeline, with_overrides
from storygen.recipe.prompt_values import RETELLING_PROMPTS, options_of, prompt_name, prompt_values
from storygen.recipe.prompts import Prompt
from storygen.recipe.roles import PIVOTS, ROLES, Config
from storygen.recipe.sampler import Sampler
from storygen.recipe.settings import JudgeSettings, Pipeline, WriterSettings
from storygen.recipe.strict import read_yaml, validate
from storygen.recipe.task import Failure, Task
from storygen.recipe.vocabulary import Option, Vocabulary, read_options

SIDES = ("writer", "judge")

_USES_LANGUAGE = re.compile(r"\{\{[^}]*\blanguage\b")
# Added to a prompt that does not name the language itself.
_IN_LANGUAGE = {
    "writer": "Write the story in {}.",
    "judge": "The story had to be in {}. Where you score coherence, give 1 if it is in another language.",
}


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
        return Sampler(self.pipeline.seed, self.pipeline.sampler, self.vocabulary, self.hints, self.given)

    @property
    def given(self) -> bool:
        """Whether the anchors are the user's own stories."""
        return self.pipeline.anchors == "given"

    @property
    def any_script(self) -> bool:
        """Whether words are counted with an eye to scripts without spaces, which released runs did not do."""
        return self.given or self.pipeline.language is not None

    def model(self, side: str) -> WriterSettings | JudgeSettings:
        return self.pipeline.writer if side == "writer" else self.pipeline.judge

    def options(self, config: Config) -> dict[str, Option]:
        return options_of(self.vocabulary, config)

    def judging_steps(self, role: str) -> tuple[str, ...]:
        if role not in PIVOTS:
            return () if self.given and role == "anchor" else ("story",)
        return ("negative",) if self.given or self.pipeline.judge.prompts.negative else ("story", "pivot")

    def prompts_of(self, side: str) -> dict[str, Prompt]:
        """Those that a run uses. An embedded judge compares a retelling with its anchor unprompted."""
        if self.given and side == "judge" and self.pipeline.judge.backend == "embedded":
            return {}
        return {
            key: prompt
            for key, prompt in self.prompts.items()
            if key.startswith(side) and key.endswith(RETELLING_PROMPTS) == self.given
        }

    def prompt(self, task: Task) -> str:
        template, language = self._template(task), self.pipeline.language
        text = template.render(prompt_values(self.pipeline, self.vocabulary, task))
        if language and self.model(task.side).backend == "served" and not _USES_LANGUAGE.search(template.source):
            text += "\n\n" + _IN_LANGUAGE[task.side].format(language)
        return text

    def _template(self, task: Task) -> Prompt:
        return self.prompts[f"{task.side}.prompts.{prompt_name(self.pipeline, task)}"]

    def check_prompts(self) -> None:
        sampler = self.sampler
        for role in ROLES:
            for step in ("write", *self.judging_steps(role)):
                config, hints = sampler.config(0, role), sampler.hints(0, role, 0)
                task = Task(step, role, config, 0, "A story.", "An anchor.", sampler.anchor(0), hints)
                if self.given:
                    idea = sampler.pivot(0, role, 0) if task.pivot and step == "write" else None
                    task = replace(task, outline="An outline.", positive="A positive.", idea=idea)
                values = prompt_values(self.pipeline, self.vocabulary, task)
                # A retelling may be written from the outline alone, and its edits from the retelling alone.
                shown = ("story", "positive") if self.given and step == "write" else ("story", "anchor")
                # Embedded models are given the stories apart from their prompts.
                served = self.model(task.side).backend == "served"
                self._template(task).check(values, tuple(name for name in shown if name in values and served))
                if step == "write":
                    self._template(task).render(values | {"failed": Failure("A draft.", "A reason.")})

    def english_only(self) -> list[str]:
        """The parts of this recipe that do not follow its `language`."""
        if (self.pipeline.language or "English").lower().endswith("english"):
            return []
        parts = [f"the embedded {side}" for side in SIDES if self.model(side).backend == "embedded"]
        parts += ["gates.option_names (it looks for the names as the vocabulary has them)"] * (
            self.pipeline.gates.option_names and not self.given
        )
        return [*parts, "the phrases by which refusals and preambles are known"]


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
        if name is not None and (settings.anchors == "given" or step not in RETELLING_PROMPTS)
    }
    recipe = Recipe(path, settings, vocabulary, hints, prompts)
    _check_lengths(recipe)
    _check_forbidden(recipe)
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


def _check_forbidden(recipe: Recipe) -> None:
    for pair in recipe.pipeline.sampler.forbidden:
        for field, option in pair.items():
            known = recipe.vocabulary[field]
            # A pair of our own options is no fault where the user has put others in their place.
            if option not in known and option not in read_options(field, *_bundled_files(field)):
                raise StorygenError(
                    f"{recipe.path}: sampler.forbidden: '{option}' is no {field}. {suggest(option, known)}"
                )
    for index in range(20 * bool(recipe.pipeline.sampler.forbidden)):
        recipe.sampler.config(index, "positive")


def _bundled_files(field: str) -> list[Path]:
    return [bundled(f"vocab/{name}.yaml") for name in [field, *["plot_summary"] * (field == "narration")]]


def _check_urls(recipe: Recipe) -> None:
    for side in SIDES:
        model = recipe.model(side)
        if model.backend == "embedded" and model.urls:
            raise StorygenError(
                f"{recipe.path}: {side}.urls: this pipeline's {side} runs in process and uses no server. "
                "Leave the URL out, or use --pipeline paper or --pipeline efficient."
            )
