"""What a pipeline file may say.

A run's fingerprints cover the values that differ from the defaults here, so that a new setting leaves stored runs
as they are. For the same reason a released default must never change: change the pipeline files instead.
"""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from storygen.recipe.embedded_settings import EmbeddedJudgeSettings, EmbeddedWriterSettings
from storygen.recipe.server_settings import Limits, ModelSettings, Serving
from storygen.recipe.strict import Strict

Score = Annotated[float, Field(ge=1, le=5)]


class WriterPrompts(Strict):
    story: str = "story.jinja"
    pivot_edit: str = "pivot_edit.jinja"


class JudgePrompts(Strict):
    story: str = "story_judge.jinja"
    pivot: str = "pivot_judge.jinja"
    # With this prompt a negative is judged in one request instead of two.
    negative: str | None = None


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


class SamplerSettings(Strict):
    anchor_length: str = "short"
    positive_lengths: dict[str, Annotated[float, Field(ge=0)]] = Field(
        default_factory=lambda: {"short": 0.6, "medium": 0.2, "long": 0.2}
    )
    # Lists of plain phrases by name, such as {name: names.yaml}. A prompt gets one of each as `hints.name`.
    hints: dict[str, str] = Field(default_factory=dict)
    # A negative draws another option for its aspect after this many failed drafts.
    redraw_after: int | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _some_weight(self) -> Self:
        if not any(self.positive_lengths.values()):
            raise ValueError("positive_lengths has no weight above 0. Give one length a weight.")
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
