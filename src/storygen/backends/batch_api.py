"""The calls of OpenAI's Batch API."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import aiohttp

from storygen.backends.batch_files import ENDPOINT
from storygen.backends.connection import Connection
from storygen.errors import StorygenError
from storygen.files import replacing
from storygen.recipe.recipe import Recipe

ENDED = ("completed", "failed", "expired", "cancelled")
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=300)
_DAY = 86_400


class Refused(StorygenError):
    """The server has certainly not done what was asked."""


class Unsure(StorygenError):
    """The call failed in a way that may pass, and perhaps after the server had acted on it."""


class BatchApi:
    def __init__(self, recipe: Recipe, side: str) -> None:
        settings = recipe.model(side)
        if not settings.urls:
            raise StorygenError(f"--batch needs the address of a Batch API. Give --{side}-url.")
        self.url, self._side, self._key_name = settings.urls[0], side, settings.api_key_env
        self._patience = recipe.pipeline.limits.outage_seconds
        self._connection = Connection(self.url, settings)
        self._reached = False

    async def close(self) -> None:
        await self._connection.close()

    async def upload(self, path: Path) -> str:
        async def attempt() -> dict[str, Any]:
            with path.open("rb") as file:
                form = aiohttp.FormData({"purpose": "batch"})
                form.add_field("file", file, filename=path.name, content_type="application/jsonl")
                return await self._call("POST", "files", data=form)

        return str((await self._persist(attempt))["id"])

    async def create(self, file_id: str, name: str) -> str:
        """Tried once only, as a second try could start a second batch."""
        order = {"input_file_id": file_id, "endpoint": ENDPOINT, "completion_window": "24h"}
        batch = await self._call("POST", "batches", json=order | {"metadata": {"storygen": name}})
        return str(batch["id"])

    async def find(self, file_id: str, since: float) -> str | None:
        """The batch that was made of a file, if there is one. The list has the newest first."""
        query = {"limit": "100"}
        while True:
            page = await self._persist(lambda: self._call("GET", "batches", "data", params=query))
            batches = page["data"] or []
            if found := [batch for batch in batches if batch.get("input_file_id") == file_id]:
                return str(found[0]["id"])
            if not batches or not page.get("has_more") or (batches[0].get("created_at") or since) < since - _DAY:
                return None
            query["after"] = batches[-1]["id"]

    async def look(self, batch_id: str) -> dict[str, Any]:
        return await self._persist(lambda: self._call("GET", f"batches/{quote(batch_id, safe='')}", "status"))

    async def download(self, file_id: str, path: Path) -> None:
        await self._persist(lambda: self._call("GET", f"files/{quote(file_id, safe='')}/content", into=path))

    def safe(self, text: str) -> str:
        return self._connection.safe(text)

    async def _persist(self, attempt: Callable[[], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
        began, pause = time.monotonic(), 0.1
        while True:
            try:
                return await attempt()
            except Unsure:
                # An address that has never answered is more likely mistyped than down.
                if time.monotonic() - began + pause > (self._patience if self._reached else min(self._patience, 2)):
                    raise
            await asyncio.sleep(pause)
            pause = min(2 * pause, 30)

    async def _call(
        self, method: str, route: str, needed: str = "id", into: Path | None = None, **options: Any
    ) -> dict[str, Any]:
        url = f"{self.url}/{route}"
        try:
            async with self._connection.session.request(method, url, timeout=_TIMEOUT, **options) as response:
                self._reached = True
                if response.status == 200 and into:
                    with replacing(into) as temporary, temporary.open("wb") as file:
                        async for chunk in response.content.iter_any():
                            file.write(chunk)
                    return {}
                status, text = response.status, await response.text(errors="replace")
            if status < 300 and isinstance(answer := json.loads(text), dict) and needed in answer:
                return answer
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            status, text = 0, str(error) or type(error).__name__
        cause = f"{method} {url} failed ({f'HTTP {status}: ' if status else ''}{self.safe(text)})."
        if status < 300 or status >= 500 or status == 408 or (status == 429 and "quota" not in text):
            raise Unsure(f"{cause} Check --{self._side}-url, and run the same command again: no batch is sent twice.")
        if status in (401, 403):
            raise Refused(f"{cause} Check the key in {self._key_name}.")
        if status in (404, 405) and method == "POST":
            raise Refused(f"{cause} This server has no Batch API: leave out --batch, or export the batch files.")
        raise Refused(f"{cause} Mend what the server names, and run the same command again.")
