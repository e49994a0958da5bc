"""The command line that serves a model."""

import re
import shlex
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
