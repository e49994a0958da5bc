"""The replicas of one model: failover, second opinions, and waiting out outages."""

import asyncio
import logging
import random
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from storygen.backends.base import NO_TOKENS, Reply
from storygen.backends.exchange import refusal
from storygen.backends.failures import Fault, HttpFailure, fatal_error
from storygen.backends.fields import Fields
from storygen.backends.replica import Body, Replica
from storygen.backends.server_check import check_replica, no_server
from storygen.backends.standing import WAITING, Replicas, Standing
from storygen.errors import StorygenError
from storygen.recipe.server_settings import ModelSettings

log = logging.getLogger("storygen")

# From the request as it was sent, and its completion.
Read = Callable[[Body, Body], Reply]

# How often a request may crash while the server answers others, before the request is held to blame.
_STRIKES = 4


class Pool:
    def __init__(self, side: str, settings: ModelSettings, outage_seconds: float, fields: Fields) -> None:
        self._side, self._settings, self._outage_seconds, self._fields = side, settings, outage_seconds, fields
        self._replicas = Replicas()
        self._last_success = self._last_probe = self._last_warning = float("-inf")
        self._failing_since: float | None = None
        # The prompts that have timed out since the last answer.
        self._timed_out: set[str] = set()

    async def open(self, sample: Body) -> None:
        """`sample` has the fields that the requests will have."""
        urls = list(dict.fromkeys(self._settings.urls))
        _allow_sockets(2 * len(urls) * self._settings.concurrency + 1024)
        self._replicas.extend(Standing(Replica(url, self._settings, self._fields)) for url in urls)
        checks = (check_replica(one.replica, self._side, self._settings, sample) for one in self._replicas)
        found = zip(self._replicas, await asyncio.gather(*checks), strict=True)
        failures = {one: failure for one, failure in found if failure}
        # A status such as 503 comes from a server that is there, and still loading.
        if len(failures) == len(urls) and not any(failure.status and failure.may_pass for failure in failures.values()):
            for one, failure in failures.items():
                if failure.status:
                    raise fatal_error(failure, self._side, self._settings, one.replica.listed)
            raise no_server(self._side, self._settings, str(next(iter(failures.values()), "none is given")))
        for one, failure in failures.items():
            if not failure.may_pass:
                self._doom(one, failure)
            elif failure.fault is not Fault.RATE:
                log.warning(f"The {self._side} at {failure}. It will be used once it answers.")
                one.avoid_until = time.monotonic() + 2

    async def close(self) -> None:
        for one in self._replicas:
            await one.replica.connection.close()

    async def ask(self, body: Body, read: Read, group: int | None) -> Reply:
        """An unusable answer is asked of another replica, which shows whether the first is to blame."""
        unusable: dict[Standing, str] = {}
        discarded = NO_TOKENS
        while True:
            one, reply = await self._persist(body, read, group, unusable)
            discarded = discarded.plus(one.replica.take_unreported())
            repeated = reply.text == one.latest_story and len(reply.text or "") > 20
            fault = reply.error or ("the same story again" if repeated else None)
            was_trusted, one.trusted, one.latest_story = one.trusted, not fault, reply.text
            if not fault:
                one.blames = 0
                for other, cause in unusable.items():
                    other.blame(self._side, f"its replies are unusable: {cause}")
                break
            others = self._replicas.others([*unusable, one], WAITING)
            # A sound replica that refuses a story or runs out of tokens speaks for the others too.
            settled = was_trusted and (unusable or fault in ("refused", "truncated", "bad_request"))
            if settled or not others or (repeated and all(other.latest_story == reply.text for other in others)):
                break
            unusable[one], discarded = fault, discarded.plus(reply.tokens)
        return reply if discarded == NO_TOKENS else replace(reply, tokens=reply.tokens.plus(discarded))

    async def _persist(
        self, body: Body, read: Read, group: int | None, tried: dict[Standing, str]
    ) -> tuple[Standing, Reply]:
        """Retry for as long as an outage may last. Only failing while others succeed counts against a request."""
        strikes = retries = 0
        while True:
            one, began, outcome = await self._send(body, group, tried)
            if not isinstance(outcome, HttpFailure):
                self._succeeded(one)
                self._timed_out.clear()
                return one, read(*outcome)
            failure, failed_at = outcome, time.monotonic()
            if failure.fault is Fault.FORBIDDEN and (also := await self._probe(one)):
                failure = also
            if failure.is_fatal or (failure.fault is Fault.FORBIDDEN and failure is not outcome):
                self._doom(one, failure)
                continue
            if not failure.may_pass:
                return one, refusal(failure)
            if failure.fault is Fault.TIMEOUT:
                self._timed_out.add(body["messages"][-1]["content"])
            # It was not merely stuck in the server's queue if a later request was answered, or none was ahead.
            stalled = failure.fault is Fault.TIMEOUT and (
                one.replica.answered_up_to > began or one.replica.in_flight.limit == 1 or not one.load
            )
            self._bear(failure)
            longest = 0.25 if failure.fault is Fault.RATE else 8
            await asyncio.sleep(min(longest, 0.05 * 3 ** min(retries, 5)) * random.uniform(0.8, 1.2))
            retries += 1
            if failure.fault in (Fault.CRASH, Fault.TIMEOUT) and await self._others_succeed(
                one, failed_at, stalled or retries > 1
            ):
                strikes += _STRIKES if stalled and len(self._replicas) == 1 else 1
                if strikes >= _STRIKES:
                    return one, refusal(failure)

    async def _send(
        self, body: Body, group: int | None, tried: dict[Standing, str]
    ) -> tuple[Standing, float, tuple[Body, Body] | HttpFailure]:
        """The replica, when the request went to it, and what came of that."""
        while True:
            one = self._replicas.choose(group, tried)
            one.load += 1
            try:
                async with one.replica.in_flight:
                    began = time.monotonic()
                    # It may have fallen ill while this request waited.
                    if one.rank(began) and self._replicas.others([*tried, one]):
                        continue
                    return one, began, await one.replica.chat(body)
            except HttpFailure as failure:
                if failure.may_pass:
                    one.failed()
                    relieved = any(other.trusted for other in self._replicas.others([one]))
                    if relieved and one.failures >= 4 and failure.fault is not Fault.RATE:
                        one.set_aside(self._side, failure.message)
                return one, began, failure
            finally:
                one.load -= 1

    def _succeeded(self, one: Standing) -> None:
        self._last_success, self._failing_since = time.monotonic(), None
        one.failures, one.doom = 0, None

    def _doom(self, one: Standing, failure: HttpFailure) -> None:
        one.doom = failure
        if all(other.doom for other in self._replicas):
            raise fatal_error(failure, self._side, self._settings, one.replica.listed)
        one.set_aside(self._side, f"HTTP {failure.status}: {failure.message}")

    async def _others_succeed(self, one: Standing, since: float, may_probe: bool) -> bool:
        """When no other request is running, a tiny one tells a broken server from a request that breaks it."""
        due = time.monotonic() - self._last_probe > 0.2 * max(1, sum(other.load for other in self._replicas))
        # Where many prompts time out, the timeout is too short, whatever a tiny request does.
        if self._last_success < since and may_probe and due and len(self._timed_out) < 3:
            self._last_probe = time.monotonic()
            await self._probe(one)
        return self._last_success > since

    async def _probe(self, one: Standing) -> HttpFailure | None:
        try:
            await one.replica.check({"model": self._settings.model}, 60)
        except HttpFailure as failure:
            return failure
        self._succeeded(one)
        return None

    def _bear(self, failure: HttpFailure) -> None:
        """Warn of an outage, and end the job when it has lasted too long."""
        now = time.monotonic()
        self._failing_since = self._failing_since or now
        usable_at = min(one.replica.paused_until for one in self._replicas if not one.doom)
        if max(now - self._failing_since, usable_at - now) > self._outage_seconds:
            wait = f", and it asks for a wait of {usable_at - now:.0f} s" if usable_at > now + 1 else ""
            remedy = f"raise {self._side}.timeout, or " if failure.fault is Fault.TIMEOUT else ""
            raise StorygenError(
                f"The {self._side} gave no answer within limits.outage_seconds={self._outage_seconds:g} "
                f"({failure}{wait}). "
                f"Finished work is saved and the rest is pending: {remedy}run the same command again when the "
                "server is back."
            )
        if (now - self._failing_since > 2 or failure.fault is Fault.TIMEOUT) and now - self._last_warning > 60:
            self._last_warning = now
            log.warning(f"The {self._side} is not answering ({failure}). Waiting up to {self._outage_seconds:g} s.")


def _allow_sockets(wanted: int) -> None:
    """The usual limit of 1,024 open files is too few for several replicas."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
