"""Writing a recipe out whole, so that it no longer depends on the files that it was read from."""

from pathlib import Path
from typing import Any

import yaml

from storygen.files import write_text
from storygen.recipe.recipe import SIDES, Recipe
from storygen.recipe.sampler import digest


def save_recipe(recipe: Recipe, folder: Path) -> None:
    settings = recipe.pipeline.model_dump(mode="json")
    for side in SIDES:
        if settings[side]["backend"] == "served":
            del settings[side]["embedded"]
    files = {}
    for field, options in recipe.vocabulary.items():
        settings["vocab"][field] = name = f"{field}.yaml"
        files[f"vocab/{name}"] = _yaml([option.model_dump(exclude_none=True) for option in options.values()])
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


def _yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=120)
