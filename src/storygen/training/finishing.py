"""From a job's best checkpoint to its analysed and saved model."""

import logging
from typing import Any

import torch
from sentence_transformers import SentenceTransformer

from storygen.embedding.encoder import Encoder
from storygen.embedding.model_files import save_model
from storygen.embedding.significance import scored
from storygen.embedding.vectors import a_is_closer, subset_accuracies
from storygen.training.card import model_card
from storygen.training.ensemble import fit_weights
from storygen.training.model import build_model, merge_adapters
from storygen.training.plots import curves, draw_plots
from storygen.training.recovery import recovery_matrix
from storygen.training.settings import TrainingSettings
from storygen.training.trainer import load_trained_weights
from storygen.training.tuples import Split
from storygen.training.validation import Validation
from storygen.training.workspace import Workspace

logger = logging.getLogger("storygen")


def finish(
    workspace: Workspace,
    settings: TrainingSettings,
    split: Split,
    validation: Validation,
    device: torch.device,
    bf16: bool,
    keep_model: bool,
) -> None:
    """Runs in one process, on a fresh copy of the model, so it is the same after DDP, FSDP or a resumed job."""
    state = workspace.last_state()
    best_step, history = state["best_global_step"], state["log_history"]
    logger.info(f"Fitting the head weights and analysing the checkpoint of step {best_step:,}.")
    model = build_model(settings)
    load_trained_weights(model, workspace.checkpoints / f"checkpoint-{best_step}")
    merge_adapters(model)
    with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
        analysis = _analyse(model.to(device), settings, split, validation)
    by_subset = curves(history, "eval_accuracy/")
    result = {
        **analysis,
        "chosen_on": validation.chosen_on,
        "precision": "bf16" if bf16 else "fp32",
        "untrained_accuracy": by_subset["+".join(settings.heads)][0],
        "peaks": {name: max(value for step, value in curve.items() if step) for name, curve in by_subset.items()},
        "best_step": best_step,
        "steps": state["global_step"],
        "tuples": split.counts,
    }
    if result["accuracy"] < result["untrained_accuracy"]:
        logger.warning("The trained model scores below its backbone. See training/learning_curves.png in its folder.")
    draw_plots(history, best_step, workspace.records)
    if keep_model:
        heads: Any = model[-1]
        heads.weights = list(result["weights"].values())
        with workspace.staging() as folder:
            save_model(model, folder)
            card = model_card(settings, result, heads.dimension, model.tokenizer.model_max_length)
            (folder / "README.md").write_text(card, encoding="utf-8")
    workspace.finish(result | {"history": history})


def _analyse(
    model: SentenceTransformer, settings: TrainingSettings, split: Split, validation: Validation
) -> dict[str, Any]:
    encoder, labels = Encoder(model), validation.labels
    margins = encoder.vectors(validation.stories, quiet=True).margins(validation.rows)
    weights = fit_weights(margins, labels, settings.evaluation.shrinkage)
    subsets = subset_accuracies(margins, labels, settings.heads)
    return {
        **scored(float((a_is_closer(margins @ weights) == labels).mean()), validation.n),
        "n": validation.n,
        "weights": dict(zip(settings.heads, weights.tolist(), strict=True)),
        "subsets": {name: scored(accuracy, validation.n) for name, accuracy in subsets.items()},
        "recovery": recovery_matrix(encoder, split.train.first(settings.evaluation.centroid_tuples), split.held_out),
    }
