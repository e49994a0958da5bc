"""Settings of a model and of the servers that it is reached at. As in settings.py, a released default never changes."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue

from storygen.recipe.strict import Strict


def _check_url(url: str) -> str:
    example = "such as http://127.0.0.1:8000/v1"
    try:
        parts = urlsplit(url.strip())
        parts.port  # noqa: B018 (raises on a port that is no number)
    except ValueError:
        raise ValueError(f"is not a URL. Give one {example}") from None
    if parts.username or parts.password or parts.query or parts.fragment:
        raise ValueError("holds a login or a query, and URLs are stored with the run. Put the key in OPENAI_API_KEY.")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"'{url}' is not an http(s) URL. Give the API's base, which mostly ends in /v1, {example}")
    return url.strip().rstrip("/").removesuffix("/chat/completions")


def _check_prices(prices: list[float]) -> list[float]:
    if len(prices) != 2 or min(prices) < 0:
        raise ValueError("should be the prices of a million tokens in and out, neither below 0, such as [0.15, 0.6]")
    return prices


class Sampling(Strict):
    """What is left out is the model's or the server's own default."""

    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    top_k: int | None = Field(None, ge=0)
    min_p: float | None = Field(None, ge=0, le=1)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    repetition_penalty: float | None = Field(None, gt=0)
    reasoning_effort: Literal["low", "medium", "high"] | None = None
    thinking_token_budget: int | None = Field(None, gt=0)


class ModelSettings(Strict):
    model: str = Field(min_length=1)
    sampling: Sampling = Sampling()
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)
    # From here on, nothing shapes the data.
    urls: list[Annotated[str, AfterValidator(_check_url)]] = Field(default_factory=list)
    api_key_env: str = Field("OPENAI_API_KEY", pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    concurrency: int = Field(256, gt=0, le=16384)
    max_tokens: int = Field(4096, gt=0)
    timeout: float = Field(1800, gt=0)
    requests_per_minute: float | None = Field(None, gt=0)
    tokens_per_minute: float | None = Field(None, gt=0)
    thinks: bool = False
    serve: str = ""
    prices: Annotated[list[float], AfterValidator(_check_prices)] | None = None


class Limits(Strict):
    outage_seconds: float = Field(900, ge=0)
    # A job stops when more than this share fails, of `trial` tuples in a row or a quarter as many steps.
    # With 1 it never stops.
    max_failure_rate: float = Field(0.98, gt=0, le=1)
    trial: int = Field(200, gt=0)
    # The most that the whole run may spend, in the currency of the prices.
    max_cost: float | None = Field(None, ge=0)


class Serving(Strict):
    """How `--serve` runs the `serve` commands."""

    # Whether writer and judge take turns; by default they do unless there are two GPUs or more.
    swap: bool | None = None
    gpus_per_server: int = Field(1, gt=0)
    startup_seconds: float = Field(3600, gt=0)
    restarts: int = Field(5, ge=0)
    # Whether the driver, GPUs, disk and arguments are checked before a server starts.
    check: bool = True
