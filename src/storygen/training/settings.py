"""What a pipeline's `training` section may say."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, model_validator

from storygen.dataset.sources import Source
from storygen.errors import StorygenError
from storygen.recipe.bundled import bundled
from storygen.recipe.pipeline_files import find_named_file, find_pipeline, read_pipeline, with_overrides
from storygen.recipe.strict import Strict, read_yaml, validate

# A head that stands for all three aspects at once.
GLOBAL_HEAD = "global"
# A head that no single aspect shapes. It learns from retellings and rankings, and has no loss on tuples.
WHOLE_HEAD: Final = "whole"

Head = Literal["theme", "course", "outcome", "global", "whole"]
Role = Literal["anchor", "positive", "negative_theme", "negative_course", "negative_outcome"]


class DataSettings(Strict):
    # Which of the five stories the steps train on. `focus` uses the negatives in any case.
    roles: list[Role] = Field(["anchor", "positive", "negative_theme", "negative_course", "negative_outcome"])
    # A tuple without scores is kept.
    min_score: float = Field(4, ge=1, le=5)
    max_tokens: int = Field(512, ge=8)
    # The share of tuples that is never trained on, up to `max_held_out` of them.
    held_out: float = Field(0.1, ge=0, lt=1)
    max_held_out: int = Field(500, ge=2)
    # Whether the sample data, which stands in when none is given, includes its retellings and rankings.
    sample_retellings: bool = False

    @model_validator(mode="after")
    def _has_a_pair(self) -> Self:
        if not {"anchor", "positive"} <= set(self.roles) or len(set(self.roles)) < len(self.roles):
            raise ValueError("roles needs anchor and positive, and each role only once. Mend the list.")
        return self


class SamplingSettings(Strict):
    """With `annotations`, tuples are drawn as often as their options occur in the annotated stories."""

    annotations: str | None = None
    # It advances one batch a step round the shuffled tuples, and a batch is drawn from it without replacement.
    window: int = Field(16384, gt=0)
    smoothing: float = Field(0.4, gt=0, le=1)


class LossSettings(Strict):
    temperature: float = Field(0.2, gt=0)
    # Where the sum over positives stands: inside the log, or as a mean outside it.
    positives: Literal["inside", "outside"] = "inside"
    # Which of a step's stories look for their positives.
    queries: Literal["anchors", "all"] = "anchors"
    # A tuple's anchor and negatives share most of their words. What are they to one another? Positives where their
    # labels agree; masked out; or hard negatives for the head whose option differs, and masked for the others.
    near_copies: Literal["positive", "masked", "hard_negative"] = "positive"
    # A head that is left out has the weight 1.
    head_weights: dict[Head, float] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _no_negative_weight(self) -> Self:
        if any(weight < 0 for weight in self.head_weights.values()):
            raise ValueError("head_weights has a weight below 0. Give 0 or more.")
        return self


class RegulariserSettings(Strict):
    # A penalty on what two heads share. Its weight rises from step `start` over `ramp` steps.
    kind: Literal["none", "cka", "xcov", "orthogonality"] = "none"
    weight: float = Field(0.05, ge=0)
    start: int = Field(920, ge=0)
    ramp: int = Field(450, ge=0)

    def weight_at(self, step: int) -> float:
        if step < self.start:
            return 0.0
        return self.weight * (min(1.0, (step - self.start) / self.ramp) if self.ramp else 1.0)


class LoraSettings(Strict):
    """Setting any turns LoRA on, for all linear layers. It usually wants a higher learning rate."""

    rank: int = Field(16, gt=0)
    alpha: int = Field(32, gt=0)
    dropout: float = Field(0.05, ge=0, lt=1)


class EvaluationSettings(Strict):
    every: int = Field(100, gt=0)
    # What picks the checkpoint that is saved.
    choose_by: Literal["best_subset", "all_heads", "last"] = "best_subset"
    # The heads' weights before any are fitted. A head that is left out has the weight 1.
    prior_weights: dict[Head, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)
    # How far the fitted weights are pulled towards those: 0 not at all, 1 all the way.
    shrinkage: float = Field(0, ge=0, le=1)
    # How many tuples the cosine gap is taken from; and the centroids, centres and focus.
    gap_tuples: int = Field(16, gt=0)
    centroid_tuples: int = Field(2000, gt=0)

    @property
    def chosen(self) -> list[str]:
        """What the validation triples have a say in."""
        return ["checkpoint"] * (self.choose_by != "last") + ["weights"] * (self.shrinkage < 1)


class TrainingSettings(Strict):
    backbone: str = Field(min_length=1)
    # A commit, tag or branch of the backbone on the Hugging Face Hub.
    revision: str | None = Field(None, min_length=1)
    # `auto` is the backbone's own. For `lasttoken`, a tokenizer that appends no end token is made to.
    pooling: Literal["auto", "mean", "cls", "lasttoken"] = "auto"
    mask_names: bool = False
    heads: list[Head] = Field(["theme", "course", "outcome"], min_length=1)
    # By default, and at most, the backbone's.
    head_dimension: int | None = Field(None, gt=0)
    # Above 0, the outcome head weights each token by its position to this power.
    ending: float = Field(0, ge=0, le=16)
    # Subtract each head's mean: the batch's while training, then that of the training stories.
    centre: bool = False
    # Fit a regularised discriminant to each aspect's head after training, from options and from negatives.
    focus: bool = False
    # Before the heads. `backbone_dropout` is whether the backbone's own stays on.
    dropout: float = Field(0.0, ge=0, lt=1)
    backbone_dropout: bool = True
    # Train only the heads; or them and so many last layers.
    freeze_backbone: bool = False
    trained_layers: int | None = Field(None, gt=0)
    lora: LoraSettings | None = None
    # How much of the way from the untrained weights to the trained ones the saved model goes.
    update_share: float = Field(1, gt=0, le=1)

    data: DataSettings = DataSettings()
    sampling: SamplingSettings = SamplingSettings()
    loss: LossSettings = LossSettings()
    regulariser: RegulariserSettings = RegulariserSettings()
    evaluation: EvaluationSettings = EvaluationSettings()

    seed: int = Field(0, ge=0, lt=2**32)
    # Over all processes together.
    batch_tuples: int = Field(4, ge=2)
    # Plots in a step of retellings and rankings. A ranked group is never split.
    batch_plots: int = Field(12, ge=2)
    epochs: float = Field(1, gt=0)
    # Takes the place of `epochs`, and is shared between tuples and lessons as an epoch is.
    steps: int | None = Field(None, gt=0)
    # Passes over the labelled triples, if there are any.
    triple_epochs: float = Field(2, gt=0)
    # How many steps the cosine spans, if more than are trained.
    schedule_steps: int | None = Field(None, gt=0)
    # Steps, or below 1 a share of the schedule.
    warmup: float = Field(0.1, ge=0)
    learning_rate: float = Field(2e-5, gt=0)
    head_learning_rate: float = Field(2e-5, gt=0)
    weight_decay: float = Field(0.01, ge=0)
    max_grad_norm: float = Field(1.0, ge=0)

    # These may change when a run is resumed; see RESUMABLE.
    # Weights stay in fp32 in any case, as bf16 would round small updates away.
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    gradient_checkpointing: bool = False
    stories_per_pass: int | None = Field(None, gt=0)
    save_every: int = Field(200, gt=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.heads)) < len(self.heads):
            raise ValueError("training.heads names a head twice. Remove one.")
        if self.lora and self.freeze_backbone:
            raise ValueError("training.lora adapts the backbone, and freeze_backbone forbids that. Unset one.")
        if self.heads == [WHOLE_HEAD]:
            raise ValueError("training.heads has only 'whole', which has no loss of its own. Add another head.")
        if not any(self.loss.head_weights.get(head, 1) for head in self.heads if head != WHOLE_HEAD):
            raise ValueError("training.loss.head_weights is 0 for every head, so nothing would be learnt. Raise one.")
        if self.focus and not self.centre:
            raise ValueError("training.focus works on centred vectors. Set training.centre too, or unset focus.")
        if self.sampling.window < self.batch_tuples:
            raise ValueError("training.sampling.window is smaller than batch_tuples. Widen it.")
        return self

    @property
    def prior_shares(self) -> list[float]:
        weights = [self.evaluation.prior_weights.get(head, 1.0) for head in self.heads]
        return [weight / sum(weights) for weight in weights]


RESUMABLE = {"precision", "gradient_checkpointing", "stories_per_pass", "save_every"}


class _Section(Strict):
    """Gives faults their whole dotted key."""

    training: TrainingSettings


def load_settings(pipeline: str | Path, overrides: Mapping[str, Any] | None = None) -> TrainingSettings:
    """A pipeline's `training` section, with `overrides` by dotted key, such as `training.steps`."""
    changes = dict(overrides or {})
    for key in changes:
        if key.partition(".")[0] != "training":
            raise StorygenError(f"--set {key}: is not a training setting. Did you mean 'training.{key}'?")
    path = find_pipeline(pipeline)
    section = changes.pop("training", None) or read_pipeline(path).get("training")
    if section is None:
        raise StorygenError(f"{path}: has no `training` key. Add one, such as `training: efficient.yaml`.")
    if isinstance(section, str):
        path = _find_training_file(path, section)
        section = read_yaml(path)
    if "training.epochs" in changes:
        # Otherwise the file's own number of steps would silently win.
        changes = {"training.steps": None, "training.schedule_steps": None} | changes
    if "training.backbone" in changes:
        # The file's revision is that of its own backbone.
        changes = {"training.revision": None} | changes
    return validate(_Section, with_overrides({"training": section}, changes), str(path), changes).training


def pipeline_for(pipeline: str | Path | None, data: Source) -> str | Path:
    """The pipeline asked for; else the bundled one that the run in `data` was made with; else `paper`."""
    if pipeline is not None:
        return pipeline
    bundled_names = [path.stem for path in bundled("pipelines").glob("*.yaml")]
    for source in [data] if isinstance(data, str | Path) else data or ():
        remembered = Path(source, "recipe", "pipeline.yaml")
        if remembered.is_file() and (name := read_pipeline(remembered).get("name")) in bundled_names:
            return str(name)
    return "paper"


def _find_training_file(pipeline: Path, name: str) -> Path:
    ours = bundled("pipelines/training") / name
    try:
        found = find_named_file(pipeline, "training", name, "training")
    except StorygenError:
        if not ours.is_file():
            raise
        return ours
    # Pipelines and their training files share names, so a copied pipeline may find itself or its neighbour.
    return ours if ours.is_file() and "writer" in read_pipeline(found) else found
