"""One training job, from tuples to a saved model."""

import gc
import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from storygen.backends.preflight import space_fault
from storygen.dataset.readers import read_tuples
from storygen.dataset.sources import Source
from storygen.embedding.encoder import uses_bf16
from storygen.embedding.hidden_text import check_masking
from storygen.errors import StorygenError
from storygen.inputs.given import Triples, as_triples
from storygen.inputs.stories import Triple
from storygen.progress import Progress, show_progress
from storygen.recipe.roles import PAIR
from storygen.recipe.sampler import digest
from storygen.training.card import examples, public_settings
from storygen.training.finishing import finish
from storygen.training.lessons import prepare_lessons
from storygen.training.material import read_material
from storygen.training.model import build_model, check_memory, round_frozen_weights
from storygen.training.plan import plan_steps
from storygen.training.processes import Processes, is_main_process
from storygen.training.settings import RESUMABLE, DataSettings, TrainingSettings, load_settings, pipeline_for
from storygen.training.trainer import AspectTrainer, ShownProgress, load_trained_weights, training_arguments
from storygen.training.tuples import prepare
from storygen.training.validation import Validation
from storygen.training.workspace import Workspace

logger = logging.getLogger("storygen")

# Stories of each kind that are looked at for what masking hides.
_CHECKED = 1000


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
        data: Tuples, retellings and rankings: runs, files, folders or Hub datasets. By default, the sample data.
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
    return run_job(Path(out).expanduser(), recipe, data, chosen_on, overwrite, triples=ranked or ())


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
    material = read_material(data, settings.data.sample_retellings)
    rows = read_tuples(material.tuples, pairs=set(settings.data.roles) == set(PAIR))
    # A fault in the data should not wait for the backbone's download.
    first = next(rows)
    model = build_model(settings)
    split = prepare(chain([first], rows), settings.data, model.tokenizer)
    lessons = prepare_lessons(material, split.train, settings, model.tokenizer)
    if settings.mask_names:
        typical = split.train.first(_CHECKED).stories("anchor") + lessons.typical(_CHECKED)
        check_masking(typical, "--set training.mask_names=false")
    validation = Validation(dev, split, settings)
    plan = plan_steps(settings, split.train, lessons, triples)
    order = plan.order
    processes.check_batch(order.shape[1])
    bf16 = uses_bf16(settings.precision, str(processes.device))
    job = {
        "training": job_settings(settings),
        "dataset": split.fingerprint,
        "set_of_retellings_and_rankings": lessons.fingerprint,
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
                logger.info(
                    f"Training {settings.backbone} on {examples(len(split.train), len(triples), **lessons.counts)} for "
                    f"{len(order):,} steps, on {processes.device.type} in {'bf16' if bf16 else 'fp32'}, evaluating on "
                    f"{validation.chosen_on}."
                )
                arguments = training_arguments(settings, workspace.checkpoints, order, processes, bf16)
                if checkpoint:
                    logger.info(f"Resuming from {checkpoint}.")
                    load_trained_weights(model, checkpoint)
                    arguments.eval_on_start = False
                else:
                    _warn_of_disk(model, workspace)
                if bf16 and settings.trained_layers and processes.shards == 1:
                    round_frozen_weights(model)
                _fit(AspectTrainer(model, settings, arguments, plan, validation), checkpoint, done)
            del model
            gc.collect()
            learnt = (split, lessons, len(triples), validation)
            processes.on_main(lambda: finish(workspace, settings, *learnt, processes.device, bf16, keep_model))
        result = processes.on_main(workspace.result)
    return {"out": str(out)} | {key: value for key, value in result.items() if key != "history"}


def job_settings(settings: TrainingSettings) -> dict[str, Any]:
    """Those that a resumed job must repeat. Newer ones are left out at their defaults, so that older jobs match."""
    fixed = {key: value for key, value in public_settings(settings).items() if key not in RESUMABLE}
    for section, key in ((fixed, "batch_plots"), (fixed["data"], "sample_retellings")):
        if section[key] == (TrainingSettings if section is fixed else DataSettings).model_fields[key].default:
            del section[key]
    return fixed


def _warn_of_disk(model: torch.nn.Module, workspace: Workspace) -> None:
    """Two checkpoints are kept while a third is written, each with fp32 weights and AdamW's two moments."""
    trained = sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)
    if fault := space_fault(workspace.checkpoints, 3 * 12 * trained, "The checkpoints may"):
        logger.warning(f"{fault} Free some, or choose another --out.")


def _unordered(triple: Triple) -> tuple[str, frozenset[str]]:
    return triple.anchor, frozenset((triple.a, triple.b))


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
