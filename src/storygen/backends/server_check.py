"""Checking a server and its model before any work."""

from typing import Any

from storygen.backends.commands import serve_line
from storygen.backends.failures import Fault, HttpFailure
from storygen.backends.replica import Body, Replica
from storygen.errors import StorygenError
from storygen.recipe.server_settings import ModelSettings


async def check_replica(replica: Replica, side: str, settings: ModelSettings, sample: Body) -> HttpFailure | None:
    """A list of models is only a hint: providers leave out names that work, and list others to a wrong key."""
    models = await _listed_models(replica)
    replica.listed = [name for name in models or () if "*" not in name]
    model = (models or {}).get(settings.model, {})
    if model.get("owned_by") == "vllm":
        # vLLM's list is exact and needs the key. And it works on many requests at once.
        replica.in_flight.expect(7)
        context = model.get("max_model_len")
        if isinstance(context, int) and settings.max_tokens > context:
            raise StorygenError(
                f"{side}.max_tokens: {settings.max_tokens} is more than the {context} tokens of context at "
                f"{replica.url}. Raise the server's --max-model-len, or add --set {side}.max_tokens={context // 2}"
            )
        return None
    try:
        # A server that has shown itself may first have to load the model.
        await replica.check(sample, 20 if models is None else 300)
    except HttpFailure as failure:
        if failure.fault is Fault.REQUEST and replica.listed and not model and settings.model in failure.message:
            failure.fault = Fault.ADDRESS
        if failure.status is None and models is not None:
            return None
        # Some models refuse so low a token limit, which real requests do not have.
        return None if failure.fault in (Fault.REQUEST, Fault.MODERATION) else failure
    return None


async def _listed_models(replica: Replica) -> dict[str, dict[str, Any]] | None:
    """None if no reply comes."""
    try:
        listing = (await replica.connection.request("/models", seconds=10)).body
    except HttpFailure:
        return None
    listing = listing.get("data") if isinstance(listing, dict) else listing
    models = listing if isinstance(listing, list) else []
    return {str(model.get("id")): model for model in models if isinstance(model, dict)}


def no_server(side: str, settings: ModelSettings, cause: str) -> StorygenError:
    lines = [f"{side}.urls: no server answers ({cause})."]
    if settings.serve and settings.urls:
        lines.append(f"Start one:\n    {serve_line(side, settings, settings.urls[0])}")
    lines.append(f"Or name another with --{side}-url, or let `storygen run --serve` start it.")
    lines.append("With no GPU, use --pipeline local, which needs no server.")
    return StorygenError("\n".join(lines))
