"""Settings of the models that run in this process."""

import math
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from storygen.recipe.strict import Strict

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Kept(Strict):
    """The share of its anchor that each negative begins with, in whole sentences. With 0 it is written afresh."""

    theme: Share = 0.1
    course: Share = 0.3
    outcome: Share = 0.6


class EmbeddedWriterSettings(Strict):
    """`writer.embedded`: how a small causal model is made to write. All of it shapes the data."""

    system: str | None = None
    keep: Kept = Kept()
    # The longest run of tokens that a story may take from an option's cue or description; null allows any.
    max_copied_tokens: int | None = Field(None, gt=0)
    # Taken off the logits of the words of an option's wording, for a clause after one of them. Not in negatives.
    echo_penalty: float = Field(0, ge=0, le=100)
    # Phrases that the model may not complete, in this spelling and case.
    avoid: list[Phrase] = Field(default_factory=list)


class Scale(Strict):
    """A logistic curve from 1 to 5, through the measurements that score 2 and 4."""

    two: float
    four: float

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.four <= self.two:
            raise ValueError("`four` must be above `two`. Change one of them.")
        return self

    def score(self, measurement: float) -> float:
        steps = (2 * measurement - self.two - self.four) / (self.four - self.two)
        return round(3 + 2 * math.tanh(steps * math.atanh(0.5)), 4)


class Scales(Strict):
    coherence: Scale = Scale(two=2, four=8)
    theme: Scale = Scale(two=1.5, four=6)
    course: Scale = Scale(two=2, four=6.5)
    outcome: Scale = Scale(two=1.5, four=5)
    pivot_strength: Scale = Scale(two=2.5, four=8)
    preservation: Scale = Scale(two=-6, four=-1)
    similarity: Scale = Scale(two=0.15, four=0.5)
    pivot_quality: Scale = Scale(two=0, four=4)
    # For given anchors, on cosines.
    likeness: Scale = Scale(two=0.2, four=0.35)
    lost_likeness: Scale = Scale(two=-0.05, four=0.1)
    distance: Scale = Scale(two=0.05, four=0.3)


class EmbeddedJudgeSettings(Strict):
    """`judge.embedded`: how an entailment model's logits become scores. All of it shapes the data."""

    # An entailment model hardly notices the order of sentences, so a small causal model measures coherence.
    coherence_model: Phrase = "HuggingFaceTB/SmolLM2-135M-Instruct"
    shuffles: int = Field(2, gt=0, le=100)
    # The outcome is judged on this last share of a story.
    ending: float = Field(0.4, gt=0, le=1)
    # Some statements ring true of any story. Each loses this share of its mean log-odds on the neutral stories.
    neutral_stories: list[Phrase] = Field(default_factory=list)
    neutral_weight: float = Field(0.65, ge=0, le=1)
    # The entailment model and a sentence encoder make different mistakes, so an aspect's score draws on both.
    topic_model: Phrase = "sentence-transformers/all-MiniLM-L6-v2"
    topic_weight: float = Field(1, ge=0)
    scales: Scales = Scales()
