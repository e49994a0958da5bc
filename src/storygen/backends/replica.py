"""One OpenAI-compatible server."""

import asyncio
import json
import os
import time
from collections.abc import Awaitable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from weakref import WeakValueDictionary

import aiohttp
import httpx2
import openai

from storygen.backends.replies import excerpt
from storygen.recipe.server_settings import ModelSettings

# A server that holds both writer and judge has one set of slots for the two.
_SLOTS: WeakValueDictionary[tuple[int, str, int], asyncio.Semaphore] = WeakValueDictionary()


class HttpFailure(Exception):
    """An error status; or none, when no usable reply came at all."""

    def __init__(self, url: str, status: int | None, message: str) -> None:
        super().__init__(f"{url}: {f'HTTP {status}: ' if status else ''}{message}")
        self.status = status
        self.message = message

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status in (408, 409, 425, 429) or self.status >= 500


class Replica:
    def __init__(self, url: str, settings: ModelSettings) -> None:
        self.url = url
        # Requests in flight here, or waiting for a slot.
        self.load = 0
        self.paused_until = 0.0
        self.avoid_until = 0.0
        self.is_vllm = False
        self.refused_fields: set[str] = set()
        self._failures = 0
        self._chat_url = httpx2.URL(f"{url}/chat/completions")
        self._key = os.environ.get(settings.api_key_env, "").strip()
        place = (id(asyncio.get_running_loop()), url, settings.concurrency)
        self._slots = _SLOTS.setdefault(place, asyncio.Semaphore(settings.concurrency))
        # vLLM closes idle connections after 5 s.
        limits = httpx2.Limits(max_connections=settings.concurrency + 2, keepalive_expiry=4)
        self._http = openai.DefaultAioHttpClient(limits=limits)
        self._client = openai.AsyncOpenAI(
            base_url=url, api_key=self._key or "none", max_retries=0, http_client=self._http
        )
        headers = {**self._client.auth_headers, **self._client.default_headers}
        self._headers = httpx2.Headers(
            {name: value for name, value in headers.items() if isinstance(value, str) and "Stainless" not in name}
        )
        self._timeouts = httpx2.Timeout(settings.timeout, connect=15).as_dict()

    async def models(self) -> list[dict[str, Any]]:
        listing = await self._json(self._client.get("/models", cast_to=httpx2.Response, options={"timeout": 15}))
        if not isinstance(listing, dict) or not isinstance(listing.get("data"), list):
            raise HttpFailure(self.url, 200, "the reply is not a list of models")
        return [model for model in listing["data"] if isinstance(model, dict)]

    async def chat(self, body: dict[str, Any]) -> dict[str, Any]:
        self.load += 1
        try:
            async with self._slots:
                while (pause := self.paused_until - time.monotonic()) > 0:
                    await asyncio.sleep(pause)
                answer = await self._json(self._http.send(self._chat_request(body)))
            if not _is_completion(answer):
                raise HttpFailure(self.url, None, f"the reply is not a completion: {self._safe(json.dumps(answer))}")
        except HttpFailure as failure:
            if failure.may_pass and time.monotonic() >= self.avoid_until:
                self._failures += 1
                self.avoid_until = time.monotonic() + min(2 ** min(self._failures, 5) / 4, 8)
            raise
        finally:
            self.load -= 1
        self._failures = 0
        return answer

    async def close(self) -> None:
        await self._client.close()

    def _chat_request(self, body: dict[str, Any]) -> httpx2.Request:
        """Built here, as the client's own `post` spends more on options that we do not use than on the request."""
        content, extensions = json.dumps(body).encode(), {"timeout": self._timeouts}
        return httpx2.Request("POST", self._chat_url, headers=self._headers, content=content, extensions=extensions)

    async def _json(self, request: Awaitable[httpx2.Response]) -> Any:
        try:
            response = await request
        except openai.APIStatusError as error:
            response = error.response
        # The transport passes some of aiohttp's errors on as they are, such as a reply that is not HTTP.
        except (openai.APIConnectionError, httpx2.RequestError, aiohttp.ClientError, OSError) as error:
            cause = str(error.__cause__ or "") or str(error) or type(error).__name__
            raise HttpFailure(self.url, None, self._safe(cause)) from None
        if not response.is_success:
            self.paused_until = max(self.paused_until, time.monotonic() + _retry_after(response.headers))
            raise HttpFailure(self.url, response.status_code, self._safe(_message(response.text)))
        try:
            return json.loads(response.content)
        except (ValueError, RecursionError):
            raise HttpFailure(self.url, None, f"the reply is not JSON: {self._safe(response.text)}") from None

    def _safe(self, text: str) -> str:
        """Some servers repeat the key in their errors."""
        return excerpt(text.replace(self._key, "[key]") if len(self._key) > 3 else text, 400) or "no message"


def _is_completion(answer: Any) -> bool:
    choices = answer.get("choices") if isinstance(answer, dict) else None
    return isinstance(choices, list) and bool(choices) and isinstance(choices[0], dict)


def _message(body: str) -> str:
    """Servers nest an error's text in several ways."""
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return body
    for key in ("error", "detail", "message"):
        if isinstance(found, dict) and key in found:
            found = found[key]
    return found if isinstance(found, str) else json.dumps(found)


def _retry_after(headers: httpx2.Headers) -> float:
    """Seconds, from a header that holds seconds or a date."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0.0
