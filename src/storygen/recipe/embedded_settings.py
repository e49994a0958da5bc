"""Settings of the models that run in this process."""

from storygen.recipe.strict import Strict


class EmbeddedWriterSettings(Strict):
    """`writer.embedded`: how a small causal model is made to write. All of it shapes the data."""


class EmbeddedJudgeSettings(Strict):
    """`judge.embedded`: how an entailment model's logits become scores. All of it shapes the data."""
