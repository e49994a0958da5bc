"""What every backend offers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from storygen.recipe.task import Task


class Tokens(NamedTuple):
    prompt: int = 0
    # Reasoning included.
    completion: int = 0

    def plus(self, other: "Tokens") -> "Tokens":
        return Tokens(self.prompt + other.prompt, self.completion + other.completion)


NO_TOKENS = Tokens()


@dataclass(frozen=True, slots=True)
class Question:
    """A request for a JSON object, outside a run. Only a served model answers one."""

    prompt: str
    schema: dict[str, Any]
    valid: Callable[[dict[str, Any]], bool]
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Reply:
    """A story, scores, a question's answer, or the reason why the model's answer is unusable, such as `truncated`."""

    text: str | None = None
    scores: dict[str, float] | None = None
    error: str | None = None
    detail: str | None = None
    tokens: Tokens = NO_TOKENS
    # The answer as it came, where cleaning changed or refused it.
    raw: str | None = None
    data: dict[str, Any] | None = None
    # The fields that the request went without, because the server refuses them.
    dropped: tuple[str, ...] = ()
    # Whether the tokens are a guess, as the server reported none.
    estimated: bool = False


class Backend(Protocol):
    # How many tasks may be awaited at once.
    slots: int

    async def open(self) -> None:
        """Check the server or load the model."""

    async def answer(self, task: Task | Question) -> Reply:
        """Raises StorygenError only for a fault that is not the task's, which must stop the job."""

    async def close(self) -> None: ...
