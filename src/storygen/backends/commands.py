"""The command line that serves a model, and its environment."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

from storygen.errors import StorygenError
from storygen.recipe.server_settings import ModelSettings


def serve_command(side: str, settings: ModelSettings, url: str) -> list[str]:
    """The `serve` setting as arguments. It is split before it is filled in, and no shell ever sees it."""
    address = urlsplit(url)
    values = {"model": settings.model, "host": address.hostname or "", "port": str(address.port or 80)}
    try:
        words = shlex.split(settings.serve)
    except ValueError as error:
        raise StorygenError(f"{side}.serve: is not a command line ({error}). Check its quotes.") from None
    return [re.sub(r"\{(model|host|port)\}", lambda name: values[name[1]], word) for word in words]


def serve_line(side: str, settings: ModelSettings, url: str) -> str:
    return shlex.join(serve_command(side, settings, url))


def runnable_command(side: str, settings: ModelSettings, url: str) -> list[str]:
    """The `serve` setting, with the whole path of its program."""
    command = serve_command(side, settings, url)
    if not command:
        raise StorygenError(f"{side}.serve: is empty. Set it to the server's command, or give --{side}-url.")
    # storygen's own environment need not be activated.
    places = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])
    program = shutil.which(command[0], path=places)
    if program is None:
        raise StorygenError(
            f"{side}.serve: there is no program '{command[0]}'. Install it (for vLLM, in a clone of storygen: "
            f"pip install '.[vllm]'), or name another with --set {side}.serve='COMMAND'. "
            "With no GPU, use --pipeline local."
        )
    return [program, *command[1:]]


def server_environment(program: str) -> dict[str, str]:
    """vLLM compiles with tools from its own virtual environment, and sends usage statistics unless told not to."""
    path = os.environ.get("PATH", "").split(os.pathsep)
    own = [str(place.parent) for place in (Path(program).absolute(), Path(program).resolve())]
    own = [folder for folder in own if folder not in path and (folder == own[0] or Path(folder, "activate").exists())]
    folders = dict.fromkeys(filter(None, [*own, *path, str(Path(sys.executable).parent)]))
    return {"VLLM_NO_USAGE_STATS": "1", **os.environ, "PATH": os.pathsep.join(folders)}
