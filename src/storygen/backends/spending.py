"""Money: what requests cost, and holding back those that could pass the cap."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from storygen.backends.base import Question, Tokens
from storygen.errors import StorygenError
from storygen.progress import money
from storygen.recipe.recipe import Recipe
from storygen.recipe.task import Task

BATCH_PRICE = 0.5
# Requests in flight may end at this multiple of the cap, if every one of them runs to its token limit.
CEILING = 1.04
# A job claims this share of the cap beyond its need, so that it need not ask before each request.
_STEP = 0.0025
# The tokens of a chat template.
_WRAPPING = 100
# The tokens that a model's first reply is taken to have.
_SHORT_REPLY = 200


def cap_reached(cap: float, spent: float, lost: float = 0) -> StorygenError:
    stopped = f", and about {money(lost)} on requests that were in flight when a job was stopped" if lost else ""
    return StorygenError(
        f"Stopped at the spending cap, --max-cost {money(cap)}: {money(spent)} is spent{stopped}, which leaves too "
        "little for the next request. Finished work is saved: to go on, run the command again with a higher --max-cost."
    )


class Entry(NamedTuple):
    """The money of one job, or of several together."""

    spent: float = 0
    # What its requests in flight are likely to cost.
    flying: float = 0
    # What it may yet spend, on top of `spent`, without asking.
    claim: float = 0
    # What stopped jobs had in flight, which is billed but in no journal.
    lost: float = 0


# Shows a function the sum of all other jobs, and publishes the entry that it returns, as one step.
Post = Callable[[Callable[[Entry], Entry]], None]


def cost_of(recipe: Recipe, side: str, prompt: float, completion: float) -> float:
    prices = recipe.model(side).prices or (0, 0)
    return (prompt * prices[0] + completion * prices[1]) / 1e6


def require_prices(recipe: Recipe, sides: Iterable[str]) -> None:
    unpriced = [side for side in sides if recipe.model(side).backend == "served" and not recipe.model(side).prices]
    if unpriced and recipe.pipeline.limits.max_cost is not None:
        flags = " and ".join(f"--{side}-prices IN OUT" for side in unpriced)
        raise StorygenError(f"--max-cost needs {flags}, for a million tokens. For a model that is free, give 0 0.")


def prompt_bytes(recipe: Recipe, task: Task | Question) -> int:
    """No prompt has more tokens than this."""
    text = task.prompt + json.dumps(task.schema) if isinstance(task, Question) else recipe.prompt(task)
    return len(text.encode("utf-8", "replace")) + _WRAPPING


class Budget:
    """A request starts only if the cap would hold should it, and all in flight, run to their token limits."""

    def __init__(self, recipe: Recipe, before: float, post: Post) -> None:
        self.cap = recipe.pipeline.limits.max_cost
        self._recipe, self._post, self._others = recipe, post, Entry(before)
        self._own = self._held = 0.0
        self._posted, self._posted_at = Entry(), float("-inf")
        self._flying: Counter[str] = Counter()
        self._answered: Counter[str] = Counter()
        # By side: the cost of an average request, guessed until one is answered, and of the dearest.
        self._usual: dict[str, float] = {}
        self._dearest: dict[str, float] = {}
        self._settled = asyncio.Event()

    @property
    def spent(self) -> float:
        return self._others.spent + self._own

    async def admit(self, side: str, task: Task | Question) -> float:
        """Wait until the request can be afforded, and hold its price. At the cap, raises once none is in flight."""
        if self.cap is None:
            return 0
        size, limit = prompt_bytes(self._recipe, task), self._recipe.model(side).max_tokens
        most = max(cost_of(self._recipe, side, size, limit), self._dearest.get(side, 0))
        alone = self._dearest.get(side) or cost_of(self._recipe, side, size / 4, min(limit, _SHORT_REPLY))
        self._usual.setdefault(side, most / 4)
        # Alone, a request need only be likely to fit; otherwise a small cap would buy nothing.
        while most and not self._fits(self.cap, most if self._flying.total() else alone):
            if not self._flying.total() and not self._others.claim:
                raise cap_reached(self.cap, self.spent, self._others.lost)
            self._settled.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._settled.wait(), 0.2)
        self._held += most
        self._flying[side] += 1
        return most

    def settle(self, side: str, held: float, tokens: Tokens) -> None:
        cost = cost_of(self._recipe, side, *tokens)
        self._own += cost
        if self.cap is not None:
            self._flying[side] -= 1
            self._held = self._held - held if self._flying.total() else 0
            if cost:
                self._answered[side] += 1
                self._usual[side] += (cost - self._usual[side]) / self._answered[side]
                self._dearest[side] = max(cost, self._dearest.get(side, 0))
            self._settled.set()
            if not self._flying.total():
                # An idle job may be waiting for another, which must not wait for its claim in turn.
                self.close()

    def close(self) -> None:
        """Give back what was claimed."""
        if self.cap is not None:
            self._posted = Entry(self._own, self._likely())
            self._post(lambda _: self._posted)

    def refused(self) -> None:
        """The job ended in an error. A model that never answered it will not bill what was in flight."""
        self._flying = Counter({side: count for side, count in self._flying.items() if self._answered[side]})

    def _likely(self) -> float:
        return sum(count * self._usual[side] for side, count in self._flying.items())

    def _fits(self, cap: float, amount: float) -> bool:
        need, likely = self._held + amount, self._likely()

        def room(others: Entry) -> float:
            gone = others.spent + others.lost + self._own
            return cap * CEILING - gone - others.claim if gone + others.flying + likely < cap else 0

        def claim(others: Entry) -> Entry:
            left = room(others)
            self._others, self._posted_at = others, time.monotonic()
            self._posted = Entry(self._own, likely, min(left, need + cap * _STEP) if need <= left else self._held)
            return self._posted

        unposted = self._own - self._posted.spent
        stale = unposted > cap * _STEP or time.monotonic() - self._posted_at > 0.5 or not self._flying.total()
        if stale or self._posted.claim - unposted < need <= room(self._others):
            self._post(claim)
        return need <= min(room(self._others), self._posted.claim - (self._own - self._posted.spent))


class Allowance:
    """What the cap leaves for one round of batches, whose requests are all in flight at once."""

    def __init__(self, recipe: Recipe, spent: float, completions: Mapping[str, float]) -> None:
        """`completions` has the mean length of each side's replies so far."""
        self._recipe, self._spent, self._completions, self._held = recipe, spent, completions, 0.0
        self._cap = recipe.pipeline.limits.max_cost
        self.reached: StorygenError | None = None

    def shown(self) -> tuple[float | None, float | None]:
        """The money spent and the cap, for a display of progress."""
        return self._spent or None, self._cap

    def admits(self, side: str, task: Task | Question) -> bool:
        if self._cap is None:
            return True
        require_prices(self._recipe, [side])
        # Counting a generous token limit in full would make rounds, which take hours, needlessly small.
        size, limit = prompt_bytes(self._recipe, task), self._recipe.model(side).max_tokens
        mean = self._completions.get(side)
        most = BATCH_PRICE * cost_of(self._recipe, side, size, min(limit, 4 * (mean or limit)))
        alone = BATCH_PRICE * cost_of(self._recipe, side, size / 4, mean or min(limit, _SHORT_REPLY))
        need = self._held + most if self._held else alone
        if most and (self._spent >= self._cap or self._spent + need > self._cap * CEILING):
            self.reached = cap_reached(self._cap, self._spent)
            return False
        self._held += most
        return True
