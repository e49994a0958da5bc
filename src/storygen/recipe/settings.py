"""What a pipeline file may say.

A run's fingerprints cover the values that differ from the defaults here, so that a new setting leaves stored runs
as they are. For the same reason a released default must never change: change the pipeline files instead.
"""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from storygen.recipe.embedded_settings import EmbeddedJudgeSettings, EmbeddedWriterSettings
from storygen.recipe.roles import FIELDS
from storygen.recipe.server_settings import Limits, ModelSettings, Serving
from storygen.recipe.strict import Strict
from storygen.recipe.vocabulary import option_id

Score = Annotated[float, Field(ge=1, le=5)]


class WriterPrompts(Strict):
    story: str = "story.jinja"
    pivot_edit: str = "pivot_edit.jinja"
    # For given anchors.
    outline: str = "grounded/outline.jinja"
    retelling: str = "grounded/retelling.jinja"
    retelling_edit: str = "grounded/edit.jinja"


class JudgePrompts(Strict):
    story: str = "story_judge.jinja"
    pivot: str = "pivot_judge.jinja"
    # With this prompt a negative is judged in one request instead of two.
    negative: str | None = None
    # For given anchors.
    retelling: str = "grounded/retelling_judge.jinja"
    retelling_edit: str = "grounded/edit_judge.jinja"


class WriterSettings(ModelSettings):
    backend: Literal["served", "embedded"] = "served"
    prompts: WriterPrompts = WriterPrompts()
    embedded: EmbeddedWriterSettings = EmbeddedWriterSettings()


class JudgeSettings(ModelSettings):
    backend: Literal["served", "embedded"] = "served"
    prompts: JudgePrompts = JudgePrompts()
    embedded: EmbeddedJudgeSettings = EmbeddedJudgeSettings()


FileNames = Annotated[
    list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names), Field(min_length=1)
]


class VocabFiles(Strict):
    theme: FileNames = Field(["theme.yaml"])
    course: FileNames = Field(["course.yaml"])
    outcome: FileNames = Field(["outcome.yaml"])
    setting: FileNames = Field(["setting.yaml"])
    narration: FileNames = Field(["narration.yaml"])
    syntax: FileNames = Field(["syntax.yaml"])
    length: FileNames = Field(["length.yaml"])


def _check_pair(pair: dict[str, str]) -> dict[str, str]:
    if len(pair) != 2 or not pair.keys() <= set(FIELDS):
        raise ValueError(
            f"needs an option for each of two fields, as in {{narration: news_report, syntax: dialogue_heavy}}. "
            f"The fields are {', '.join(FIELDS)}."
        )
    return {field: option_id(name) for field, name in pair.items()}


def _check_language(name: str) -> str:
    if not re.fullmatch(r"[^\n]{2,60}", name) or re.fullmatch(r"[A-Za-z]{2}([-_]\w+)?", name):
        raise ValueError("goes into the prompts, so it needs a language's name and not a code. Write German, not de.")
    return name


class SamplerSettings(Strict):
    anchor_length: str = "short"
    positive_lengths: dict[str, Annotated[float, Field(ge=0)]] = Field(
        default_factory=lambda: {"short": 0.6, "medium": 0.2, "long": 0.2}
    )
    # Lists of plain phrases by name, such as {name: names.yaml}. A prompt gets one of each as `hints.name`.
    hints: dict[str, str] = Field(default_factory=dict)
    # A negative draws another option for its aspect after this many failed drafts.
    redraw_after: int | None = Field(None, gt=0)
    # Pairs of options that no story is given together.
    forbidden: list[Annotated[dict[str, str], AfterValidator(_check_pair)]] = Field(default_factory=list)
    # A retelling is asked to be as long as its anchor, within these bounds.
    retelling_words: list[Annotated[int, Field(ge=20)]] = Field([70, 110], min_length=2, max_length=2)

    @model_validator(mode="after")
    def _some_weight(self) -> Self:
        if not any(self.positive_lengths.values()):
            raise ValueError("positive_lengths has no weight above 0. Give one length a weight.")
        if self.retelling_words != sorted(self.retelling_words):
            raise ValueError("retelling_words is the fewest words and then the most. Swap the two.")
        return self


class Thresholds(Strict):
    """A story fails with a score at or below its threshold; null lets every score pass."""

    coherence: Score | None = 2
    theme: Score | None = 2
    course: Score | None = 2
    outcome: Score | None = 2
    pivot_strength: Score | None = 2
    preservation: Score | None = 2
    similarity: Score | None = 2
    pivot_quality: Score | None = 2


class Gates(Strict):
    """What a story must pass. Verdicts are derived from stored texts and scores, so these change freely."""

    thresholds: Thresholds = Thresholds()
    length: bool = False
    option_names: bool = False
    # The share of word triples that a story may have in common with its anchor.
    max_anchor_overlap: float | None = Field(None, gt=0, le=1)
    # An edit with fewer new words is a copy, unless it is to change the outcome and its last sentence is new.
    min_new_words: int | None = Field(None, gt=0)


class GivenStories(Strict):
    """Which of the user's stories become anchors. A change bears only on those that are taken in after it."""

    min_words: int = Field(8, gt=0)
    # The writer's context must hold the story, its prompt and `max_tokens`.
    max_words: int = Field(1500, gt=0)


class Retries(Strict):
    # Requests for one step, while the replies are unusable.
    attempts: int = Field(4, gt=0, le=100)
    # Drafts of one story, while they fail a gate. With 1, a failed story rejects its tuple.
    drafts: int = Field(1, gt=0, le=100)
    # Drafts written at once, which fills an embedded writer's batches.
    drafts_at_once: int = Field(1, gt=0, le=100)
    # Write a story as soon as all that it needs has passed, and judge a tuple's stories side by side.
    eager: bool = False


class Pipeline(Strict):
    name: str = "custom"
    # Raised when a bundled pipeline changes its data. A run of an earlier revision goes on with its own copy.
    revision: int = 1
    seed: int = 0
    # `--from` sets this to `given`.
    anchors: Literal["drawn", "given"] = "drawn"
    stories: GivenStories = GivenStories()
    # Skip the negatives. Those that are written already stay.
    pairs: bool = False
    # Without it, stories are in the language of their prompts, and retellings in that of their anchors.
    language: Annotated[str, AfterValidator(_check_language)] | None = None
    vocab: VocabFiles = VocabFiles()
    sampler: SamplerSettings = SamplerSettings()
    writer: WriterSettings
    judge: JudgeSettings
    gates: Gates = Gates()
    retries: Retries = Retries()
    limits: Limits = Limits()
    serving: Serving = Serving()
    # Only in a run's own copy: see `fingerprint.vocabulary_marks`.
    begun_with: dict[str, dict[str, str]] = Field(default_factory=dict)
