"""Writing a recipe out whole, so that it no longer depends on the files that it was read from."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from storygen.errors import StorygenError
from storygen.files import write_text
from storygen.recipe.fingerprint import vocabulary_marks
from storygen.recipe.pipeline_files import find_pipeline, read_pipeline
from storygen.recipe.recipe import SIDES, Recipe, load_recipe
from storygen.recipe.sampler import digest


def save_recipe(recipe: Recipe, folder: Path) -> None:
    settings = recipe.pipeline.model_dump(mode="json")
    settings["begun_with"] = vocabulary_marks(recipe)
    for side in SIDES:
        if settings[side]["backend"] == "served":
            del settings[side]["embedded"]
    files = {}
    for field, options in recipe.vocabulary.items():
        settings["vocab"][field] = name = f"{field}.yaml"
        files[f"vocab/{name}"] = _yaml([option.model_dump(exclude_defaults=True) for option in options.values()])
    for hint, phrases in recipe.hints.items():
        settings["sampler"]["hints"][hint] = name = f"hints_{hint if hint.isidentifier() else digest(hint)}.yaml"
        files[f"vocab/{name}"] = _yaml(phrases)
    for key, prompt in recipe.prompts.items():
        side, _, step = key.split(".")
        settings[side]["prompts"][step] = name = f"{step}.jinja" if side == "writer" else f"{step}_judge.jinja"
        files[f"prompts/{name}"] = prompt.source
    files["pipeline.yaml"] = _yaml(settings)
    for name, text in files.items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != text.encode():
            write_text(path, text)


def continuing(recipe: Recipe, folder: Path) -> Recipe:
    """`recipe` as the successor of the one saved in `folder`, if any, whose journal keys it keeps where it can."""
    saved = folder / "pipeline.yaml"
    if saved.is_file() and not (recipe.path == saved and recipe.pipeline.begun_with):
        # Without a readable copy, the run's fingerprints still refuse any change.
        with suppress(StorygenError):
            marks = vocabulary_marks(load_recipe(saved))
            return replace(recipe, pipeline=recipe.pipeline.model_copy(update={"begun_with": marks}))
    return recipe


def is_later_revision(pipeline: str | Path, first: dict[str, Any]) -> bool:
    """Whether `pipeline` is the one whose file held the values `first`, as a later storygen has changed it."""
    now = read_pipeline(find_pipeline(pipeline))
    old, new = first.get("revision", 1), now.get("revision", 1)
    return now.get("name") == first.get("name") and isinstance(new, int) and new > old


def _yaml(value: Any) -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump(value, Dumper=dumper, sort_keys=False, allow_unicode=True, width=120)
