"""What the planner says about a tuple, and which of it each command takes on."""

from dataclasses import dataclass, field
from enum import StrEnum

from storygen.generate.given_story import GivenStory
from storygen.recipe.roles import PAIR, ROLES, Config


class Work(StrEnum):
    """A kind of request. `EARLY` ones come before an earlier story of their tuple has passed."""

    ANCHOR = "anchor"
    ANCHOR_REWRITE = "anchor_rewrite"
    # An eager pipeline's positive, written along with its anchor.
    COMPANION = "companion"
    WRITE = "write"
    EARLY_WRITE = "early_write"
    JUDGE = "judge"
    EARLY_JUDGE = "early_judge"

    @property
    def side(self) -> str:
        return "judge" if self in (Work.JUDGE, Work.EARLY_JUDGE) else "writer"


Scope = frozenset[Work]

ANCHORS = frozenset({Work.ANCHOR, Work.ANCHOR_REWRITE})
EXPAND_GATED = frozenset({Work.ANCHOR_REWRITE, Work.WRITE})
EXPAND = EXPAND_GATED | {Work.EARLY_WRITE}
JUDGE = frozenset({Work.JUDGE, Work.EARLY_JUDGE})
WRITE_GATED = ANCHORS | EXPAND_GATED | {Work.COMPANION}
RUN = WRITE_GATED | {Work.JUDGE}


@dataclass(slots=True)
class Step:
    """A request that is still to be answered."""

    name: str
    key: str
    attempt: int
    # Failed attempts that count towards the limit.
    failures: int


@dataclass(slots=True)
class Draft:
    """One try at a role's story. It has a `fault`, or a `next` step, or else it has passed."""

    role: str
    number: int
    config: Config
    text: str | None = None
    scores: dict[str, float] = field(default_factory=dict)
    fault: str | None = None
    next: Step | None = None
    written_at: float = 0.0
    judged_at: float = 0.0

    @property
    def passed(self) -> bool:
        return self.fault is None and self.next is None


@dataclass(slots=True)
class Request:
    work: Work
    draft: Draft
    step: Step


@dataclass(slots=True)
class Plan:
    id: int
    # accepted, rejected or pending
    verdict: str
    # For a rejected tuple, `role: fault`.
    reason: str | None
    # The draft that stands for each role. Negatives appear once there is a story to edit.
    stories: dict[str, Draft]
    # Every draft that was tried for the present anchor, or is due next.
    drafts: list[Draft]
    requests: list[Request]
    # Where the anchor is the user's own story.
    given: GivenStory | None = None
    outline: str | None = None

    @property
    def has_pair(self) -> bool:
        return all(role in self.stories and self.stories[role].passed for role in PAIR)

    @property
    def is_whole(self) -> bool:
        """Whether all five stories have passed. With `--pairs`, a tuple is accepted before that."""
        return len(self.stories) == len(ROLES) and all(story.passed for story in self.stories.values())

    @property
    def has_anchor(self) -> bool:
        return any(draft.role == "anchor" and draft.text is not None for draft in self.drafts)

    def attempts(self, role: str) -> int:
        return sum(draft.role == role and (draft.text is not None or bool(draft.fault)) for draft in self.drafts)
