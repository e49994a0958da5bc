"""Sandboxed Jinja prompts. Stories go in as values, so nothing in them is ever run as a template."""

from collections.abc import Iterable, Iterator, Sized
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from storygen.errors import StorygenError, suggest
from storygen.inputs.text import read_text

MAX_BYTES = 100_000
# Turns of loops, calls and repeated characters in one rendering.
MAX_STEPS = 100_000

_steps = ContextVar[int]("steps")
_safe_attributes: dict[tuple[type, str], bool] = {}


def _spend(steps: float = 1) -> None:
    _steps.set(spent := _steps.get(0) + int(steps))
    if spent > MAX_STEPS:
        raise OverflowError(f"it takes over {MAX_STEPS:,} steps, so it may loop for ever")


def _counted(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _spend()
        yield item


class _BoundedJinja(ImmutableSandboxedEnvironment):
    """The sandbox keeps a template from doing harm, but not from running for ever."""

    intercepted_binops = frozenset({"*", "**"})

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """The answer depends on the type alone, and working it out takes most of a rendering."""
        if (key := (type(obj), attr)) not in _safe_attributes:
            _safe_attributes[key] = super().is_safe_attribute(obj, attr, value)
        return _safe_attributes[key]

    def call(self, *arguments: Any, **keywords: Any) -> Any:
        _spend()
        return super().call(*arguments, **keywords)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**":
            _spend(abs(right) * max(1, int(left).bit_length()))
        elif isinstance(left, Sized) != isinstance(right, Sized):
            _spend(max(0, len(left) * right if isinstance(left, Sized) else len(right) * left))
        return super().call_binop(context, operator, left, right)

    def bounded(self, source: str) -> Template:
        tree = self.parse(source)
        for loop in tree.find_all(nodes.For):
            loop.iter = nodes.Filter(loop.iter, "counted", [], [], None, None, lineno=loop.lineno, environment=self)
        template = self.from_string(tree)
        # Each rendering copies them, which is slow from a ChainMap.
        template.globals = dict(template.globals)
        return template


_JINJA = _BoundedJinja(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_JINJA.filters["counted"] = _counted
# A command reads its recipe several times, and compiling is half of that work.
_compiled = lru_cache(maxsize=64)(_JINJA.bounded)


@lru_cache(maxsize=64)
def _names_in(source: str) -> set[str]:
    return meta.find_undeclared_variables(_JINJA.parse(source))


@dataclass(frozen=True)
class Prompt:
    path: Path
    source: str
    template: Template

    @classmethod
    def read(cls, path: Path) -> "Prompt":
        source = read_text(path, MAX_BYTES)
        try:
            return cls(path, source, _compiled(source))
        except TemplateSyntaxError as error:
            raise StorygenError(f"{path}, line {error.lineno}: {error.message} Mend the Jinja template.") from None
        except (RecursionError, SyntaxError):
            raise StorygenError(f"{path}: the template is nested too deeply. Flatten it.") from None

    def check(self, values: dict[str, Any], required: tuple[str, ...]) -> None:
        """Find faults before any request is paid for, in branches that `values` do not reach too."""
        used = _names_in(self.source)
        for name in sorted(used - set(values) - set(_JINJA.globals)):
            raise StorygenError(f"{self.path}: '{name}' is undefined. {suggest(name, values)}")
        for name in required:
            if name not in used:
                raise StorygenError(f"{self.path}: never shows the model the {name}. Add {{{{ {name} }}}} to it.")
        if not self.render(values):
            raise StorygenError(f"{self.path}: gives an empty prompt. Write one; `storygen init` copies out examples.")

    def render(self, values: dict[str, Any]) -> str:
        _steps.set(0)
        try:
            return self.template.render(values).strip()
        except Exception as error:  # a template's expressions can raise anything
            raise StorygenError(f"{self.path}: {error}. Mend the template; it may use: {', '.join(values)}.") from None
