"""Checking a server and its model before any work."""

import os

from storygen.backends.commands import serve_line
from storygen.backends.replica import HttpFailure, Replica
from storygen.errors import StorygenError
from storygen.recipe.server_settings import ModelSettings


async def check_replica(replica: Replica, side: str, settings: ModelSettings) -> None:
    """Raises HttpFailure if the server may yet come up, and StorygenError if it is the wrong one."""
    try:
        models = await replica.models()
    except HttpFailure as failure:
        if failure.may_pass:
            raise
        raise refusal(failure, side, settings) from None
    served = {str(model.get("id")): model for model in models}
    # Ollama lists a model under its tag.
    model = served.get(settings.model) or served.get(f"{settings.model}:latest")
    if model is None:
        raise StorygenError(
            f"{side}.model: {replica.url} does not serve '{settings.model}'. "
            f"It serves: {', '.join(list(served)[:10]) or 'nothing'}. "
            f"Name one with --{side}-model, or give another --{side}-url."
        )
    replica.is_vllm = model.get("owned_by") == "vllm"
    context = model.get("max_model_len")
    if isinstance(context, int) and settings.max_tokens > context:
        raise StorygenError(
            f"{side}.max_tokens: {settings.max_tokens} is more than the {context} tokens of context at {replica.url}. "
            f"Raise the server's --max-model-len, or add --set {side}.max_tokens={context // 2}"
        )


def check_key(side: str, settings: ModelSettings) -> None:
    key = os.environ.get(settings.api_key_env, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise StorygenError(
            f"{side}.api_key_env: {settings.api_key_env} holds a character that no API key has. Set it again."
        )


def refusal(failure: HttpFailure, side: str, settings: ModelSettings) -> StorygenError:
    """The error for an answer that no retry will change."""
    if failure.status in (401, 403):
        remedy = f"The server refused the API key. Put the right one in the {settings.api_key_env} variable."
    elif failure.status == 402:
        remedy = "The server asks for payment. Check the account."
    else:
        remedy = f"Check that --{side}-url is an OpenAI-compatible server, and that --{side}-model is served there."
    return StorygenError(f"{side}: {failure}\n{remedy}")


def no_server(side: str, settings: ModelSettings, cause: str) -> StorygenError:
    lines = [f"{side}.urls: no server answers ({cause})."]
    if settings.serve and settings.urls:
        lines.append(f"Start one:\n    {serve_line(side, settings, settings.urls[0])}")
    lines.append(f"Or name another with --{side}-url, or let `storygen run --serve` start it.")
    lines.append("With no GPU, use --pipeline local, which needs no server.")
    return StorygenError("\n".join(lines))
