"""The fixed names of a five-tuple: its roles, config fields and scores."""

from typing import NamedTuple

ASPECTS = ("theme", "course", "outcome")
STYLES = ("setting", "narration", "syntax", "length")
FIELDS = ASPECTS + STYLES
# What `annotate` gives a story that no option fits.
NO_OPTION = "none"

# Each negative's role, and the one aspect that it changes.
PIVOTS = {f"negative_{aspect}": aspect for aspect in ASPECTS}
# The stories that are written each on its own. The negatives repeat the anchor's wording.
PAIR = ("anchor", "positive")
ROLES = (*PAIR, *PIVOTS)

STORY_SCORES = ("coherence", *ASPECTS)
PIVOT_SCORES = ("pivot_strength", "preservation", "similarity", "pivot_quality")

# The scores that each judging step gives. `negative` is the other two in one request.
STEP_SCORES = {"story": STORY_SCORES, "pivot": PIVOT_SCORES, "negative": STORY_SCORES + PIVOT_SCORES}


class Config(NamedTuple):
    """The option ids that one story is written to. Where none was drawn, the id is empty."""

    theme: str
    course: str
    outcome: str
    setting: str
    narration: str
    syntax: str
    length: str

    def by_field(self) -> dict[str, str | None]:
        return {field: option or None for field, option in zip(FIELDS, self, strict=True)}


# A given story's.
NO_CONFIG = Config(*[""] * len(FIELDS))
