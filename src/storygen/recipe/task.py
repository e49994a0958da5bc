"""One thing to ask of a model."""

from dataclasses import dataclass, field

from storygen.recipe.roles import PIVOTS, Config


@dataclass(frozen=True, slots=True)
class Task:
    """`step` is `write`, or one of the judging steps `story`, `pivot` and `negative`."""

    step: str
    role: str
    config: Config
    seed: int = 0
    # The text to judge.
    story: str | None = None
    # Only negatives have these two.
    anchor: str | None = None
    anchor_config: Config | None = None
    hints: dict[str, str] = field(default_factory=dict)
    tuple_id: int = 0

    @property
    def side(self) -> str:
        return "writer" if self.step == "write" else "judge"

    @property
    def pivot(self) -> str | None:
        """The aspect that a negative changes."""
        return PIVOTS.get(self.role)
