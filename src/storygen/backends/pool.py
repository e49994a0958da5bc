"""The replicas of one model: balancing, failover, and waiting out outages."""

import asyncio
import logging
import re
import sys
import time
from collections import OrderedDict
from contextlib import suppress
from typing import Any

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_exponential_jitter

from storygen.backends.replica import HttpFailure, Replica
from storygen.backends.server_check import check_key, check_replica, no_server, refusal
from storygen.errors import StorygenError
from storygen.recipe.server_settings import ModelSettings

log = logging.getLogger("storygen")

# Fields that some servers refuse, and that a request can do without.
_OPTIONAL = ("top_k", "min_p", "repetition_penalty", "thinking_token_budget", "reasoning_effort", "response_format")
# How often a request may fail while the server answers others, before the request is held to blame.
_STRIKES = 4
_BACKOFF = wait_exponential_jitter(multiplier=0.25, max=8, jitter=0.25)


class RequestRefused(Exception):
    """The server works, but not for this request."""

    def __init__(self, reason: str, detail: str) -> None:
        self.reason, self.detail = reason, detail


class Pool:
    def __init__(self, side: str, settings: ModelSettings, outage_seconds: float) -> None:
        self._side = side
        self._settings = settings
        self._outage_seconds = outage_seconds
        self._replicas: list[Replica] = []
        self._unchecked: set[Replica] = set()
        self._homes: OrderedDict[int, Replica] = OrderedDict()
        self._last_success = self._last_probe = self._last_warning = float("-inf")

    async def open(self) -> None:
        check_key(self._side, self._settings)
        urls = list(dict.fromkeys(self._settings.urls))
        _allow_sockets(2 * len(urls) * self._settings.concurrency + 1024)
        self._replicas = [Replica(url, self._settings) for url in urls]
        failures = [failure for failure in await asyncio.gather(*map(self._check, self._replicas)) if failure]
        # A status such as 503 comes from a server that is there, and still loading.
        if len(failures) == len(urls) and not any(failure.status for failure in failures):
            raise no_server(self._side, self._settings, str(failures[0]) if failures else "none is given")
        for failure in failures:
            log.warning(f"The {self._side} at {failure}. It will be used once it answers.")

    async def close(self) -> None:
        for replica in self._replicas:
            await replica.close()

    async def chat(self, body: dict[str, Any], group: int | None = None) -> dict[str, Any]:
        """A completion. Requests of one `group` go to one replica while it is well, so that its cache is reused."""
        try:
            return await self._send(body, group)
        except HttpFailure as failure:
            return await self._persist(body, group, failure)

    async def _check(self, replica: Replica) -> HttpFailure | None:
        try:
            await check_replica(replica, self._side, self._settings)
        except HttpFailure as failure:
            self._unchecked.add(replica)
            replica.avoid_until = time.monotonic() + 2
            return failure
        self._unchecked.discard(replica)
        return None

    def _choose(self, group: int | None) -> Replica:
        if len(self._replicas) == 1:
            return self._replicas[0]
        now = time.monotonic()
        well = [replica for replica in self._replicas if max(replica.avoid_until, replica.paused_until) <= now]
        if group is not None and self._homes.get(group) in well:
            return self._homes[group]
        chosen = min(well or self._replicas, key=lambda replica: (replica.paused_until > now, replica.load))
        if group is not None:
            self._homes[group] = chosen
            if len(self._homes) > 50_000:
                self._homes.popitem(last=False)
        return chosen

    async def _send(self, body: dict[str, Any], group: int | None) -> dict[str, Any]:
        replica = self._choose(group)
        if replica.paused_until - time.monotonic() > self._outage_seconds:
            raise self._gave_up(f"{replica.url} asks for a longer wait than that")
        if replica in self._unchecked and (unwell := await self._check(replica)):
            raise unwell
        while True:
            sent = _without(body, replica.refused_fields)
            try:
                answer = await replica.chat(sent)
            except HttpFailure as failure:
                if failure.may_pass:
                    raise
                if failure.status not in (400, 413, 422):
                    raise refusal(failure, self._side, self._settings) from None
                if not self._learn_refused_fields(replica, sent, failure):
                    raise RequestRefused("bad_request", failure.message) from None
            else:
                self._last_success = time.monotonic()
                return answer

    def _learn_refused_fields(self, replica: Replica, sent: dict[str, Any], failure: HttpFailure) -> bool:
        # vLLM knows all these fields, so its refusal is of a value, which the user must hear about.
        if replica.is_vllm:
            return False
        named = {field for field in _OPTIONAL if field in sent and field in failure.message}
        if "max_tokens" in sent and re.search("(?i)use .?max_completion_tokens", failure.message):
            replica.refused_fields.add("max_tokens")
            return True
        if news := sorted(named - replica.refused_fields):
            log.warning(f"{replica.url} does not take {', '.join(news)}. The {self._side} goes on without.")
        replica.refused_fields |= named
        return bool(named)

    async def _persist(self, body: dict[str, Any], group: int | None, failure: HttpFailure) -> dict[str, Any]:
        """Retry for as long as an outage may last. Only failing while others succeed counts against a request."""
        began = failed_at = time.monotonic()
        strikes = 0

        def out_of_patience(_: RetryCallState) -> bool:
            return time.monotonic() - max(began, self._last_success) > self._outage_seconds

        async def again() -> dict[str, Any]:
            nonlocal failure, failed_at, strikes
            if failure.status in (None, 408, 500):
                if self._last_success < failed_at and failed_at > began:
                    await self._probe()
                strikes += self._last_success > failed_at
            if strikes >= _STRIKES:
                raise RequestRefused("server_error", failure.message)
            self._warn_of_outage(failure, began)
            try:
                return await self._send(body, group)
            except HttpFailure as latest:
                failure, failed_at = latest, time.monotonic()
                raise

        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: isinstance(error, HttpFailure)),
            wait=_BACKOFF,
            stop=out_of_patience,
            reraise=True,
        )
        try:
            await asyncio.sleep(0.05)
            return await retrying(again)
        except HttpFailure:
            raise self._gave_up(str(failure)) from None

    async def _probe(self) -> None:
        """When no other request is running, a trivial one tells a broken server from a request that breaks it."""
        if time.monotonic() - self._last_probe > 0.2 * max(1, sum(replica.load for replica in self._replicas)):
            self._last_probe = time.monotonic()
            body = {"model": self._settings.model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
            with suppress(HttpFailure, RequestRefused):
                await self._send(body, None)

    def _warn_of_outage(self, failure: HttpFailure, began: float) -> None:
        now = time.monotonic()
        if now - max(began, self._last_success) > 2 and now - self._last_warning > 60:
            self._last_warning = now
            log.warning(f"The {self._side} is not answering ({failure}). Waiting up to {self._outage_seconds:g} s.")

    def _gave_up(self, cause: str) -> StorygenError:
        return StorygenError(
            f"The {self._side} gave no answer within limits.outage_seconds={self._outage_seconds:g} ({cause}). "
            "Finished work is saved and the rest is pending: run the same command again when the server is back."
        )


def _without(body: dict[str, Any], fields: set[str]) -> dict[str, Any]:
    if not fields:
        return body
    kept = {field: value for field, value in body.items() if field not in fields}
    # OpenAI's own reasoning models take the limit only under its newer name.
    return kept | {"max_completion_tokens": body["max_tokens"]} if "max_tokens" in fields else kept


def _allow_sockets(wanted: int) -> None:
    """The usual limit of 1,024 open files is too few for several replicas."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
