"""One thing to ask of a model."""

from dataclasses import dataclass, field
from typing import NamedTuple

from storygen.recipe.roles import PIVOTS, Config


class Failure(NamedTuple):
    """The draft before a rewrite, and why it failed."""

    story: str
    reason: str


@dataclass(frozen=True, slots=True)
class Task:
    """`step` is `write`, or one of the judging steps `story`, `pivot` and `negative`.

    What is written for a given anchor is its outline.
    """

    step: str
    role: str
    config: Config
    seed: int = 0
    # The text to judge, or to outline.
    story: str | None = None
    # Only negatives and retellings have these two.
    anchor: str | None = None
    anchor_config: Config | None = None
    hints: dict[str, str] = field(default_factory=dict)
    tuple_id: int = 0
    failed: Failure | None = None
    # Only where the anchor is given. Its negatives edit the positive, and a drawn option is their `idea` of a change.
    outline: str | None = None
    positive: str | None = None
    idea: str | None = None

    @property
    def side(self) -> str:
        return "writer" if self.step == "write" else "judge"

    @property
    def pivot(self) -> str | None:
        """The aspect that a negative changes."""
        return PIVOTS.get(self.role)

    @property
    def edited(self) -> str | None:
        """The story that a negative is an edit of."""
        return (self.positive or self.anchor) if self.pivot else None
