"""One OpenAI-compatible server: its pace, and the fitting of requests to it."""

import asyncio
import time
from typing import Any
from weakref import WeakValueDictionary

from storygen.backends.allowance import Allowance
from storygen.backends.base import NO_TOKENS, Tokens
from storygen.backends.connection import Connection
from storygen.backends.exchange import billed
from storygen.backends.failures import Fault, HttpFailure, failure_in
from storygen.backends.fields import FEWEST_TOKENS, REQUIRED, Fields, prompt_tokens
from storygen.backends.in_flight import InFlight
from storygen.backends.throttle import Throttle
from storygen.recipe.server_settings import ModelSettings

Body = dict[str, Any]

# A server that holds both writer and judge has one queue for the two, and perhaps one rate limit.
_IN_FLIGHT: WeakValueDictionary[tuple[int, str, int, float], InFlight] = WeakValueDictionary()
_THROTTLES: WeakValueDictionary[tuple[int, str, str], Throttle] = WeakValueDictionary()


def tiny(body: Body) -> Body:
    """A request with the same fields that costs next to nothing."""
    return body | {"messages": [{"role": "user", "content": "Say OK."}], "max_tokens": 16}


class Replica:
    def __init__(self, url: str, settings: ModelSettings, fields: Fields) -> None:
        self.url = url
        self.connection = Connection(url, settings)
        place = (id(asyncio.get_running_loop()), url, settings.concurrency, settings.timeout)
        self.in_flight = _IN_FLIGHT.setdefault(place, InFlight(settings.concurrency, settings.timeout))
        self._throttle = _THROTTLES.setdefault((place[0], url, settings.api_key_env), Throttle(time.monotonic))
        self._allowance = Allowance(settings.requests_per_minute, settings.tokens_per_minute)
        # The models that it names, which may be none or not all.
        self.listed: list[str] = []
        # When the latest of the requests that it has answered was sent.
        self.answered_up_to = 0.0
        self._settings, self._fields = settings, fields
        self._usual_completion = settings.max_tokens / 4
        self._unreported = NO_TOKENS
        self._searching = asyncio.Lock()
        self._searched: set[str] = set(REQUIRED)

    @property
    def paused_until(self) -> float:
        return self._throttle.of(self._settings.model).paused_until

    def take_unreported(self) -> Tokens:
        """What was billed for checks and for failed requests since the last call."""
        tokens, self._unreported = self._unreported, NO_TOKENS
        return tokens

    async def chat(self, body: Body) -> tuple[Body, Body]:
        """The request as the server took it, and its completion."""
        limit, lowered, too_large = self._fields.limit(body), 0, None
        while True:
            sent = self._fields.fit(body, limit)
            try:
                completion = await self._post(sent)
            except HttpFailure as failure:
                if failure.fault is not Fault.REQUEST:
                    raise
                if await self._drops_field(body, sent, failure):
                    continue
                if not failure.too_large or limit <= FEWEST_TOKENS:
                    raise
                limit = max(FEWEST_TOKENS, int(limit * (0.7 if lowered < 2 else 0.5)))
                lowered, too_large = lowered + 1, too_large or failure
            else:
                if too_large:
                    self._fields.lower(body, limit, too_large)
                self._fields.accepted.update(sent)
                return sent, completion

    async def check(self, body: Body, seconds: float) -> None:
        """Raises HttpFailure unless a tiny request with these fields, or with fewer, is answered."""
        body = tiny(body)
        while failure := await self._refuses(sent := self._fields.fit(body, body["max_tokens"]), seconds):
            if failure.fault is not Fault.REQUEST or not await self._drops_field(body, sent, failure):
                raise failure
        self._fields.accepted.update(sent)

    async def _drops_field(self, body: Body, sent: Body, failure: HttpFailure) -> bool:
        if self._fields.drop_named(sent, failure):
            return True
        if not failure.too_large:
            async with self._searching:
                if suspects := set(sent) - self._searched - self._fields.accepted:
                    self._searched |= suspects
                    await self._search(tiny(body), suspects)
        return bool(self._fields.dropped & set(sent))

    async def _search(self, body: Body, suspects: set[str]) -> None:
        """Where the refusal names no field, tiny requests find out whether one is the cause."""

        async def refusal(left_out: set[str]) -> HttpFailure | None:
            trial = {name: value for name, value in body.items() if name not in left_out}
            failure = await self._refuses(self._fields.fit(trial, trial["max_tokens"]), 60)
            if failure and failure.may_pass:
                self._searched -= suspects
                raise failure
            return failure

        if await refusal(set()) and not await refusal(suspects):
            refusals = {name: await refusal(suspects - {name}) for name in sorted(suspects)}
            if failure := next(filter(None, refusals.values()), None):
                self._fields.drop({name for name in refusals if refusals[name]}, failure)

    async def _refuses(self, body: Body, seconds: float) -> HttpFailure | None:
        try:
            await self._post(body, min(seconds, self._settings.timeout))
        except HttpFailure as failure:
            return failure
        return None

    async def _post(self, body: Body, check_seconds: float | None = None) -> Body:
        """A check says nothing about how long real requests take, so it is left out of the pace."""
        real = check_seconds is None
        expected = prompt_tokens(body) + int(self._usual_completion if real else 16)
        await self._allowance.turn(expected)
        throttle, ticket = await self._throttle.turn(self._settings.model)
        began = time.monotonic()
        answered = timed_out = False
        if real:
            self.in_flight.began()
        try:
            response = await self.connection.request("/chat/completions", body, check_seconds)
            failure = failure_in(self.connection.name, response.status, response.body, self.connection.safe)
            answered = failure is None
        except HttpFailure as lost:
            timed_out = lost.fault is Fault.TIMEOUT
            raise
        finally:
            if real:
                self.in_flight.ended(answered, timed_out)
        tokens = billed(response.body)
        if failure or sum(tokens):
            self._allowance.correct(sum(tokens) - expected)
        if failure or not real:
            self._unreported = self._unreported.plus(tokens)
        if failure:
            if failure.may_pass:
                self._throttle.of(self._settings.model).pause(response.retry_after)
            if failure.fault is Fault.RATE:
                throttle.refused(ticket, time.monotonic() - began)
            raise failure
        if real:
            self.answered_up_to = max(self.answered_up_to, began)
            self._usual_completion += 0.2 * ((tokens.completion or self._usual_completion) - self._usual_completion)
        completion: Body = response.body
        return completion
