"""Strict YAML: every fault is reported with its file, its field and a remedy."""

import copy
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from storygen.errors import StorygenError, suggest
from storygen.inputs.text import read_text

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_NODES = 50_000

# libyaml is ten times as fast, and every command reads the vocabularies.
_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Strict(BaseModel):
    """Settings that refuse unknown keys and never guess at a type."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, protected_namespaces=())


Model = TypeVar("Model", bound=BaseModel)


class _Loader(_SafeLoader):
    """Refuses repeated keys, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads `1e-5` as text; people mean a number.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def parse_yaml(text: str, source: str) -> Any:
    return copy.deepcopy(_parsed(text, source))


@lru_cache(maxsize=64)
def _parsed(text: str, source: str) -> Any:
    try:
        _refuse_deep(text, source)
        data = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source}, line {mark.line + 1}" if mark else source
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        if (typed := _as_typed(text)) != text:
            return parse_yaml(typed, source)
        if "nesting depth" in problem:  # libyaml's own limit, which it meets while looking ahead
            raise _too_deep(source) from None
        raise StorygenError(
            f"{where}: invalid YAML: {problem}. Indent with spaces, and quote text that holds ':' or '#'."
        ) from None
    _refuse_huge(data, source)
    return data


def _as_typed(text: str) -> str:
    """Without what pasting adds: a code fence, and no-break spaces. Line numbers stay."""
    return re.sub(r"^```\w*[ \t]*$", "", text, flags=re.M).replace("\u00a0", " ")


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path, MAX_BYTES), str(path))


def _refuse_deep(text: str, source: str) -> None:
    depth = 0
    for event in yaml.parse(text, _SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _too_deep(source)


def _too_deep(source: str) -> StorygenError:
    return StorygenError(f"{source}: is nested more than {MAX_DEPTH} levels deep. Flatten it.")


def _refuse_huge(data: Any, source: str) -> None:
    """Aliases can make a short file expand without end."""
    unseen = [data]
    for _ in range(MAX_NODES):
        if not unseen:
            return
        node = unseen.pop()
        if isinstance(node, dict | list):
            unseen.extend(node.values() if isinstance(node, dict) else node)
    raise StorygenError(f"{source}: expands to more than {MAX_NODES:,} values. Remove the repeated aliases.")


def validate(model: type[Model], data: Any, source: str, overridden: Mapping[str, Any] | None = None) -> Model:
    """Build `model` from `data`. A fault under one of the `overridden` dotted keys is not blamed on the file."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = [_explain(model, fault, source, overridden or {}) for fault in error.errors()[:5]]
        raise StorygenError("\n".join(faults)) from None


def _explain(model: type[BaseModel], fault: ErrorDetails, source: str, overridden: Mapping[str, Any]) -> str:
    field = ".".join(str(part) for part in fault["loc"])
    if field and any(f"{field}.".startswith(f"{key}.") or key.startswith(f"{field}.") for key in overridden):
        source = "command line"
    where = f"{source}: {field}" if field else source
    if fault["type"] == "extra_forbidden":
        return f"{where}: unknown key. {suggest(str(fault['loc'][-1]), _keys_at(model, fault['loc'][:-1]))}"
    if fault["type"] == "missing":
        return f"{where}: is missing. Add it."
    if fault["type"] == "value_error":
        return f"{where}: {fault['msg'].removeprefix('Value error, ')}"
    wanted = "should be a mapping of `key: value` lines" if fault["type"] == "model_type" else fault["msg"]
    quoted = isinstance(fault["input"], str) and re.fullmatch(r"[-+]?[\d.]+|true|false", fault["input"])
    remedy = "Remove the quotes." if quoted and fault["type"].endswith("_type") else "Change the value."
    return f"{where}: {wanted.removeprefix('Input ')}, not {repr(fault['input'])[:60]}. {remedy}"


def _keys_at(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    for part in location:
        if part in model.model_fields:
            annotation = model.model_fields[str(part)].annotation
            kinds = [annotation, *get_args(annotation)]
            model = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), model)
    return list(model.model_fields)
