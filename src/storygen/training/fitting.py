"""One training job, from tuples to a saved model."""

import gc
import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

from storygen.dataset.readers import read_pairs, read_tuples
from storygen.dataset.sources import Source
from storygen.embedding.encoder import uses_bf16
from storygen.errors import StorygenError
from storygen.inputs.given import Triples, as_triples
from storygen.inputs.stories import Triple
from storygen.progress import Progress, show_progress
from storygen.recipe.roles import PAIR
from storygen.recipe.sampler import digest
from storygen.training.card import public_settings
from storygen.training.finishing import finish
from storygen.training.model import build_model, check_memory
from storygen.training.order import read_annotations, shuffled_epochs, target_weights, weighted_windows, with_triples
from storygen.training.processes import Processes, is_main_process
from storygen.training.settings import RESUMABLE, TrainingSettings, load_settings, pipeline_for
from storygen.training.trainer import AspectTrainer, ShownProgress, load_trained_weights, training_arguments
from storygen.training.tuples import Tuples, prepare
from storygen.training.validation import Validation
from storygen.training.workspace import Workspace

logger = logging.getLogger("storygen")


def train(
    out: str | Path,
    *,
    data: Source = None,
    pipeline: str | Path | None = None,
    dev: Triples | None = None,
    triples: Triples | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Train a model into the folder `out`, or resume the same job there, and return what `train --json` prints.

    Args:
        data: A run, Parquet or JSONL files, a folder of them, or a Hub dataset. By default, the sample data.
        pipeline: A name or a file. By default, the bundled one that made the run in `data`, else `paper`.
        dev: Labelled triples that choose the checkpoint and the head weights. By default, held-out tuples do.
        triples: Labelled triples to train on as well, with a ranking loss.
        settings: Changes to the pipeline by dotted key, such as `{"training.steps": 100}`.
        overwrite: Start again, although `out` holds a job.
    """
    recipe = load_settings(pipeline_for(pipeline, data), settings)
    chosen_on, ranked = (None if given is None else as_triples(given, labelled=True) for given in (dev, triples))
    if shared := len(set(map(_unordered, chosen_on or ())) & set(map(_unordered, ranked or ()))):
        logger.warning(f"{shared:,} of the --dev triples are in --triples too, so the accuracy on them is too high.")
    return run_job(Path(out), recipe, data, chosen_on, overwrite, triples=ranked or ())


def run_job(
    out: Path,
    settings: TrainingSettings,
    data: Source,
    dev: list[Triple] | None,
    overwrite: bool,
    keep_model: bool = True,
    triples: Sequence[Triple] = (),
) -> dict[str, Any]:
    workspace, processes = Workspace(out), Processes()
    processes.on_main(workspace.check)
    check_memory(settings, processes.device, processes.shards)
    read = read_pairs if set(settings.data.roles) == set(PAIR) else read_tuples
    # A fault in the data should not wait for the backbone's download.
    next(read(data))
    model = build_model(settings)
    split = prepare(read(data), settings.data, model.tokenizer)
    validation = Validation(dev, split, settings)
    order = _plan(settings, split.train)
    if triples:
        order = with_triples(order, len(triples), settings.triple_epochs, settings.seed)
    processes.check_batch(order.shape[1])
    bf16 = uses_bf16(settings.precision, str(processes.device))
    job = {
        "training": {key: value for key, value in public_settings(settings).items() if key not in RESUMABLE},
        "dataset": split.fingerprint,
        "dev_file": digest(*dev) if dev else None,
        "file_of_triples": digest(*triples) if triples else None,
        "order_of_tuples": digest(order.tobytes().hex()),
        "purpose": "model" if keep_model else "ablation",
    }
    with ExitStack() as held:
        processes.on_main(lambda: held.enter_context(workspace.taken_up(job, overwrite)))
        if processes.on_main(workspace.result):
            logger.info(f"{out} holds this job, finished. Give --overwrite to train it again.")
        else:
            checkpoint = processes.on_main(workspace.last_checkpoint)
            if (done := processes.on_main(workspace.last_state).get("global_step", 0)) < len(order):
                examples = f"{len(split.train):,} tuples" + (f" and {len(triples):,} triples" if triples else "")
                logger.info(
                    f"Training {settings.backbone} on {examples} for {len(order):,} steps, on "
                    f"{processes.device.type} in {'bf16' if bf16 else 'fp32'}, evaluating on {validation.chosen_on}."
                )
                arguments = training_arguments(settings, workspace.checkpoints, order, processes, bf16)
                if checkpoint:
                    logger.info(f"Resuming from {checkpoint}.")
                    load_trained_weights(model, checkpoint)
                    arguments.eval_on_start = False
                _fit(
                    AspectTrainer(model, settings, arguments, split.train, triples, order, validation), checkpoint, done
                )
            del model
            gc.collect()
            processes.on_main(
                lambda: finish(workspace, settings, split, len(triples), validation, processes.device, bf16, keep_model)
            )
        result = processes.on_main(workspace.result)
    return {"out": str(out)} | {key: value for key, value in result.items() if key != "history"}


def _unordered(triple: Triple) -> tuple[str, frozenset[str]]:
    return triple.anchor, frozenset((triple.a, triple.b))


def _plan(settings: TrainingSettings, tuples: Tuples) -> np.ndarray:
    """Each step's tuples."""
    batch, sampling = settings.batch_tuples, settings.sampling
    if len(tuples) < batch:
        batch = len(tuples)
        logger.warning(f"There are only {batch} tuples to train on, so every batch holds all of them.")
    steps = settings.steps or max(1, round(settings.epochs * (len(tuples) // batch)))
    if steps * batch > 10 * len(tuples):
        logger.warning(
            f"{steps:,} steps go over these tuples {steps * batch / len(tuples):.0f} times, which may overfit. "
            "For little data, --pipeline local or --set training.epochs=2 suits better."
        )
    if sampling.annotations is None:
        if sampling.model_fields_set - {"annotations"}:
            logger.info("There are no --annotations to sample by, so every tuple is drawn equally often.")
        return shuffled_epochs(len(tuples), batch, steps, settings.seed)
    annotated = read_annotations(Path(sampling.annotations))
    weights = target_weights(tuples.labels_of("anchor"), tuples.options, annotated, sampling.smoothing)
    return weighted_windows(weights, sampling.window, batch, steps, settings.seed)


def _fit(trainer: AspectTrainer, checkpoint: Path | None, done: int) -> None:
    progress = Progress("train", trainer.args.max_steps, done, unit="steps")
    trainer.add_callback(ShownProgress(progress))
    try:
        with show_progress(progress) if is_main_process() else nullcontext():
            trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    except torch.OutOfMemoryError:
        raise StorygenError(
            "Training ran out of memory. Set training.gradient_checkpointing=true, training.lora.rank=16 or a smaller "
            "training.batch_tuples, or use several GPUs with pipelines/accelerate/fsdp.yaml."
        ) from None
    except KeyboardInterrupt:
        logger.info("Stopped. The same command resumes from the last checkpoint.")
        raise
    trainer.accelerator.free_memory()
