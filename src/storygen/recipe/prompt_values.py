"""Which prompt a task takes, and the values that it is filled with."""

import re
from typing import Any

from storygen.recipe.roles import ASPECTS, FIELDS, Config
from storygen.recipe.sentences import ending
from storygen.recipe.settings import Pipeline
from storygen.recipe.task import Task
from storygen.recipe.vocabulary import Option, Vocabulary
from storygen.recipe.wording import count_words

# The prompts of a run whose anchors are given. It uses no others, and other runs do not use these.
RETELLING_PROMPTS = ("outline", "retelling", "retelling_edit")
_TEXTS = ("story", "anchor", "outline", "positive")
_CLOSING_TAG = re.compile(r"</(?=\s*(?:story|original|outline|draft)\s*>)", re.I)


def options_of(vocabulary: Vocabulary, config: Config) -> dict[str, Option]:
    return {field: vocabulary[field][option] for field, option in zip(FIELDS, config, strict=True) if option}


def prompt_name(pipeline: Pipeline, task: Task) -> str:
    if pipeline.anchors == "given":
        return "outline" if task.role == "anchor" else "retelling_edit" if task.pivot else "retelling"
    return ("pivot_edit" if task.pivot else "story") if task.step == "write" else task.step


def prompt_values(pipeline: Pipeline, vocabulary: Vocabulary, task: Task) -> dict[str, Any]:
    values: dict[str, Any] = {**options_of(vocabulary, task.config), "language": pipeline.language}
    values |= {"hints": task.hints, "failed": task.failed} if task.step == "write" else {"story": task.story}
    if pipeline.anchors == "given":
        values |= _retelling_values(pipeline, vocabulary, task)
        return values | {name: _inert(values[name]) for name in _TEXTS if values.get(name)}
    if task.pivot and task.anchor_config and task.step != "story":
        original = options_of(vocabulary, task.anchor_config)
        kept = {aspect: values[aspect] for aspect in ASPECTS if aspect != task.pivot}
        values |= {"anchor": task.anchor, "aspect": task.pivot, "original": original, "kept": kept}
        values |= {"old": original[task.pivot], "new": values[task.pivot]}
    return values


def _inert(text: str) -> str:
    """A user's story cannot close the tags that mark it as material."""
    return _CLOSING_TAG.sub("&lt;/", text)


def _retelling_values(pipeline: Pipeline, vocabulary: Vocabulary, task: Task) -> dict[str, Any]:
    if task.role == "anchor":
        return {"story": task.story}
    values: dict[str, Any] = {"anchor": task.anchor, "outline": task.outline}
    if not task.pivot:
        fewest, most = pipeline.sampler.retelling_words
        return values | {"words": min(max(count_words(task.anchor or ""), fewest), most)}
    values |= {"positive": task.positive, "aspect": task.pivot, "words": count_words(task.positive or "")}
    values["last_sentence"] = ending(task.positive or "", 0)
    return values | ({"idea": vocabulary[task.pivot][task.idea]} if task.idea else {})
