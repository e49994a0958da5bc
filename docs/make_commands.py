"""Writes commands.md from the program's own help. Run it after changing a command: python docs/make_commands.py"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from storygen.cli.app import app

PAGE = Path(__file__).with_name("commands.md")
# Options that several commands take are listed once: those that these commands have in common.
SHARED = {"run": ("anchors", "status"), "judge": ("calibrate", "annotate"), "encoding": ("embed", "evaluate")}


def commands_of(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_of(command, f"{name} ")
        else:
            yield prefix + name, command


def item(parameter: Any) -> str:
    is_option = parameter.param_type_name == "option"
    name = ", ".join(parameter.opts + parameter.secondary_opts) if is_option else parameter.name.upper()
    default = parameter.default
    note = " Required." if parameter.required else "" if default in (None, False, "") else f" Default: {default}."
    return f"|`{name}`|{(parameter.help or '') + note}|"


def table(items: list[str]) -> list[str]:
    return ["|Argument|Meaning|", "|---|---|", *items, ""] if items else []


def page() -> str:
    commands = dict(commands_of(get_command(app)))
    items = {name: [item(p) for p in command.params if not p.hidden] for name, command in commands.items()}
    shared = {kind: [line for line in items[one] if line in items[other]] for kind, (one, other) in SHARED.items()}
    lines = ["# Commands", "", "This page is generated from `--help`. Results go to stdout and progress to stderr.", ""]
    for kind, common in shared.items():
        lines += [f"## The {kind} options", "", *table(common)]
    for name, command in commands.items():
        taken = [kind for kind, common in shared.items() if set(common) <= set(items[name])]
        own = [line for line in items[name] if not any(line in shared[kind] for kind in taken)]
        note = f" It takes the {' and '.join(taken)} options." if taken else ""
        lines += [f"## {name}", "", command.help + note, "", *table(own)]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
