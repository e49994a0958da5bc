"""Keeping within the requests and tokens a minute that the user has set."""

import asyncio
import time


class Allowance:
    """Requests go evenly spaced, so that no minute holds more than its share."""

    def __init__(self, requests_per_minute: float | None, tokens_per_minute: float | None) -> None:
        self._request_seconds = 60 / requests_per_minute if requests_per_minute else 0.0
        self._token_seconds = 60 / tokens_per_minute if tokens_per_minute else 0.0
        self._requests_due = self._tokens_due = 0.0
        self._turn = asyncio.Lock()

    async def turn(self, tokens: int) -> None:
        """Wait until a request of about that many tokens may go."""
        if not (self._request_seconds or self._token_seconds):
            return
        async with self._turn:
            # A correction can shorten the wait meanwhile.
            while (wait := max(self._requests_due, self._tokens_due) - time.monotonic()) > 0:
                await asyncio.sleep(min(wait, 0.25))
            now = time.monotonic()
            self._requests_due = now + self._request_seconds
            self._tokens_due = max(self._tokens_due, now) + tokens * self._token_seconds

    def correct(self, tokens: int) -> None:
        """Count that many tokens more, or fewer, than were expected."""
        self._tokens_due += tokens * self._token_seconds
