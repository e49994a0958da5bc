"""Sandboxed Jinja prompts. Stories go in as values, so nothing in them is ever run as a template."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from storygen.errors import StorygenError, suggest
from storygen.files import read_text

MAX_BYTES = 100_000

_JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


@dataclass(frozen=True)
class Prompt:
    path: Path
    source: str
    template: Template

    @classmethod
    def read(cls, path: Path) -> "Prompt":
        source = read_text(path, MAX_BYTES)
        try:
            return cls(path, source, _JINJA.from_string(source))
        except TemplateSyntaxError as error:
            raise StorygenError(f"{path}, line {error.lineno}: {error.message} Mend the Jinja template.") from None
        except (RecursionError, SyntaxError):
            raise StorygenError(f"{path}: the template is nested too deeply. Flatten it.") from None

    def check(self, values: dict[str, Any], required: tuple[str, ...]) -> None:
        """Find faults before any request is paid for, in branches that `values` do not reach too."""
        used = meta.find_undeclared_variables(_JINJA.parse(self.source))
        for name in sorted(used - set(values) - set(_JINJA.globals)):
            raise StorygenError(f"{self.path}: '{name}' is undefined. {suggest(name, values)}")
        for name in required:
            if name not in used:
                raise StorygenError(f"{self.path}: never shows the model the {name}. Add {{{{ {name} }}}} to it.")
        if not self.render(values):
            raise StorygenError(f"{self.path}: gives an empty prompt. Write one; `storygen init` copies out examples.")

    def render(self, values: dict[str, Any]) -> str:
        try:
            return self.template.render(values).strip()
        except Exception as error:  # a template's expressions can raise anything
            raise StorygenError(f"{self.path}: {error}. Mend the template; it may use: {', '.join(values)}.") from None
