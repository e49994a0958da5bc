"""Finding a pipeline and the files that it names, and applying overrides to it."""

import copy
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from storygen.errors import StorygenError, suggest
from storygen.recipe.bundled import bundled
from storygen.recipe.strict import parse_yaml, read_yaml


def find_pipeline(pipeline: str | Path) -> Path:
    """A file, or a name. For a name, the copy that `storygen init` put in ./pipelines comes first."""
    places = [Path(pipeline).expanduser(), Path("pipelines", f"{pipeline}.yaml"), bundled(f"pipelines/{pipeline}.yaml")]
    for path in places:
        if path.is_file():
            return path
    names = sorted(path.stem for path in bundled("pipelines").glob("*.yaml"))
    raise StorygenError(f"--pipeline {pipeline}: there is no such file or pipeline. {suggest(str(pipeline), names)}")


def find_named_file(pipeline_file: Path, folder: str, name: str, field: str) -> Path:
    """A vocabulary, prompt or training file: the user's own next to the pipeline, else the bundled one."""
    home = pipeline_file.absolute().parent
    places = [home / folder, home.parent / folder, home, Path(), bundled(folder)]
    for place in places:
        if (path := place / Path(name).expanduser()).is_file():
            return path
    raise StorygenError(
        f"{pipeline_file}: {field}: there is no file '{name}'. Put it in {places[1]}, or mend the name."
    )


def read_pipeline(path: Path) -> dict[str, Any]:
    data = read_yaml(path)
    if not isinstance(data, dict):
        raise StorygenError(f"{path}: should be a mapping of `key: value` lines. `storygen init` copies out examples.")
    return data


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """`dotted.key=value` texts as a mapping; values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise StorygenError(f"--set {assignment}: write it as dotted.key=value, such as writer.max_tokens=8192")
        overrides[key.strip()] = parse_yaml(value, f"--set {key}")
    return overrides


def with_overrides(data: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    result = copy.deepcopy(dict(data))
    for key, value in overrides.items():
        *sections, last = key.split(".")
        section = result
        for name in sections:
            if section.get(name) is None:
                section[name] = {}
            section = section[name]
            if not isinstance(section, dict):
                raise StorygenError(f"--set {key}: '{name}' has no keys of its own. Set '{name}' as a whole.")
        section[last] = value
    return result


def value_at(data: Any, dotted_key: str) -> Any:
    for name in dotted_key.split("."):
        data = data.get(name) if isinstance(data, dict) else None
    return data
