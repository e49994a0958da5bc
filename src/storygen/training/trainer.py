"""sentence-transformers' trainer, fitted to tuples, to two learning rates and to small checkpoints."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer, SentenceTransformerTrainer, SentenceTransformerTrainingArguments
from torch.utils.data import BatchSampler, SequentialSampler
from transformers import PrinterCallback, ProgressCallback, TrainerCallback, TrainerControl, TrainerState
from transformers.integrations import TensorBoardCallback
from transformers.trainer_utils import EvalLoopOutput

from storygen.errors import StorygenError, explain
from storygen.files import share_like_its_folder
from storygen.progress import Progress
from storygen.training.batches import StepCollator
from storygen.training.losses.objective import AspectLoss
from storygen.training.plan import Plan
from storygen.training.processes import Processes
from storygen.training.settings import TrainingSettings
from storygen.training.validation import Validation

logger = logging.getLogger("storygen")

_WEIGHTS = "trained.safetensors"


class AspectTrainer(SentenceTransformerTrainer):
    """Trains on the steps of `plan`, as one long epoch."""

    def __init__(
        self,
        model: SentenceTransformer,
        settings: TrainingSettings,
        args: SentenceTransformerTrainingArguments,
        plan: Plan,
        validation: Validation,
    ) -> None:
        self._objective, self._validation = AspectLoss(model, settings, args.bf16, plan), validation
        if not getattr(model.transformers_model, "supports_gradient_checkpointing", False):
            # `build_model` has checkpointed such a backbone's layers itself.
            args.activation_checkpointing = False
        collator: Any = StepCollator(model, plan, settings, args.device.type)
        super().__init__(
            model=model,
            args=args,
            train_dataset=Dataset.from_dict({"position": plan.order.ravel()}),
            loss=self._objective,
            evaluator=validation,
            data_collator=collator,
        )
        if self.accelerator.ddp_handler:
            # Otherwise DDP keeps a second copy of the gradients.
            self.accelerator.ddp_handler.gradient_as_bucket_view = True
        self._schedule_steps = max(settings.schedule_steps or 0, len(plan.order))
        self._trained = {name for name, parameter in model.named_parameters() if parameter.requires_grad}
        tensorboard = TensorBoardCallback()
        tensorboard.logging_dir = str(Path(str(args.output_dir)).parent / "tensorboard")
        for printing in (PrinterCallback, ProgressCallback):
            self.remove_callback(printing)
        for callback in (tensorboard, *([_SaveEveryPeak()] if args.metric_for_best_model else [])):
            self.add_callback(callback)

    def compute_loss(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        self._objective.step = self.state.global_step
        loss: Any = super().compute_loss(*args, **kwargs)
        if not loss.isfinite():
            raise StorygenError(
                f"The loss stopped being a number at step {self.state.global_step + 1}. "
                "Lower training.learning_rate, or set training.precision=fp32."
            )
        return loss

    def create_scheduler(self, num_training_steps: int, optimizer: torch.optim.Optimizer | None = None) -> Any:
        return super().create_scheduler(self._schedule_steps, optimizer)

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> EvalLoopOutput:
        metrics = {f"eval_{name}": value for name, value in self._validation(self.model).items()}
        return EvalLoopOutput(predictions=np.empty(0), label_ids=None, metrics=metrics, num_samples=0)

    def add_model_card_callback(self, default_args_dict: dict[str, Any]) -> None:
        """storygen writes its own card."""

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        try:
            super()._save_checkpoint(*args, **kwargs)
        except torch.OutOfMemoryError:
            raise
        except (OSError, RuntimeError, SafetensorError) as error:  # torch and safetensors hide the system's error
            cause = (
                explain(error) if isinstance(error, OSError) else f"{str(error)[:200]}. Check the disk's free space."
            )
            raise StorygenError(
                f"{self.args.output_dir}: a checkpoint cannot be written: {cause} The same command then resumes."
            ) from None

    def _save(self, output_dir: Any = None, state_dict: dict[str, torch.Tensor] | None = None) -> None:
        """Only what is trained, and under FSDP from the gathered `state_dict`, which the base class ignores."""
        if self.args.should_save:
            weights = state_dict or self.model.state_dict()
            Path(output_dir).mkdir(parents=True, exist_ok=True)
            save_file({name: weights[name].contiguous() for name in self._trained}, Path(output_dir, _WEIGHTS))
            share_like_its_folder(Path(output_dir, _WEIGHTS))

    def _load_from_checkpoint(self, *args: Any) -> None:
        """`load_trained_weights` has done this already, before FSDP could shard the model."""


def load_trained_weights(model: SentenceTransformer, checkpoint: Path, share: float = 1.0) -> None:
    """Move the model's weights that share of the way to the checkpoint's."""
    try:
        weights = load_file(checkpoint / _WEIGHTS)
    except Exception as error:  # safetensors has error classes of its own
        raise StorygenError(f"{checkpoint}: is damaged ({error}). Start again with --overwrite.") from None
    if weights.keys() != {name for name, parameter in model.named_parameters() if parameter.requires_grad}:
        raise StorygenError(
            f"{checkpoint}: does not fit the backbone, which has changed. Start again with --overwrite."
        )
    if share < 1:
        for name, weight in weights.items():
            weight.lerp_(model.get_parameter(name).detach(), 1 - share)
    model.load_state_dict(weights, strict=False)


def training_arguments(
    settings: TrainingSettings, checkpoints: Path, order: np.ndarray, processes: Processes, bf16: bool
) -> SentenceTransformerTrainingArguments:
    (steps, batch), device = order.shape, processes.device
    every = min(settings.evaluation.every, steps)
    arguments = SentenceTransformerTrainingArguments(
        output_dir=str(checkpoints),
        seed=settings.seed,
        max_steps=steps,
        per_device_train_batch_size=batch // processes.count,
        batch_sampler=_in_order,
        dataloader_drop_last=True,
        dataloader_pin_memory=device.type == "cuda",
        learning_rate=settings.learning_rate,
        learning_rate_mapping={r"^model\.2\.projection$": settings.head_learning_rate},
        lr_scheduler_type="cosine",
        warmup_steps=settings.warmup,
        weight_decay=settings.weight_decay,
        max_grad_norm=settings.max_grad_norm,
        use_cpu=device.type == "cpu",
        bf16=bf16,
        activation_checkpointing=settings.gradient_checkpointing and not settings.freeze_backbone,
        activation_checkpointing_kwargs={"use_reentrant": False},
        eval_strategy="steps",
        eval_steps=every,
        eval_on_start=True,
        metric_for_best_model=None if settings.evaluation.choose_by == "last" else "accuracy",
        save_steps=settings.save_every,
        # The best and the last. The last also holds the whole log, and marks the training as done.
        save_total_limit=2,
        logging_steps=min(5, every),
        report_to="none",
        log_level="error",
        log_level_replica="error",
    )
    if arguments.n_gpu > 1:
        # Otherwise the trainer would use DataParallel, and multiply the batch.
        logger.info(f"Using one of {arguments.n_gpu} GPUs. For all, start with torchrun or `accelerate launch`.")
        arguments._n_gpu = 1
    return arguments


def _in_order(dataset: Dataset, batch_size: int, drop_last: bool, **kwargs: Any) -> Any:
    return BatchSampler(SequentialSampler(dataset), batch_size, drop_last)


class _SaveEveryPeak(TrainerCallback):
    """The trainer saves either at intervals or at peaks; resuming needs the one, and choosing the other."""

    def on_evaluate(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        if state.global_step and (state.best_metric is None or kwargs["metrics"]["eval_accuracy"] > state.best_metric):
            control.should_save = True


class ShownProgress(TrainerCallback):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self._progress.done = state.global_step

    def on_log(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        logs = kwargs["logs"]
        if "eval_all_heads" in logs:
            logger.info(f"Step {state.global_step:,}: the unfinished model scores {logs['eval_all_heads']:.2%}")
        elif "loss" in logs:
            self._progress.note = f"loss {logs['loss']:.3f}"
