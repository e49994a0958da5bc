"""From a job's best checkpoint to its analysed and saved model."""

import logging
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from storygen.embedding.encoder import Encoder
from storygen.embedding.model_files import save_model
from storygen.embedding.significance import scored
from storygen.embedding.vectors import a_is_closer, subset_accuracies
from storygen.recipe.roles import PAIR
from storygen.training.card import model_card
from storygen.training.centroid_accuracy import recovery_matrix
from storygen.training.ensemble import fit_weights
from storygen.training.focus import fit_focus, with_fit
from storygen.training.model import build_model, merge_adapters
from storygen.training.plots import curves, draw_plots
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
    triples: int,
    validation: Validation,
    device: torch.device,
    bf16: bool,
    keep_model: bool,
) -> None:
    """Runs in one process, on a fresh copy of the model, so it is the same after DDP, FSDP or a resumed job."""
    state = workspace.last_state()
    best_step, history = state["best_global_step"] or state["global_step"], state["log_history"]
    kept = f"keeping {settings.update_share:g} of the weights' change, and " * (settings.update_share < 1)
    logger.info(f"Finishing the model of step {best_step:,} by {kept}fitting its heads, which changes its score.")
    model = build_model(settings)
    load_trained_weights(model, workspace.checkpoints / f"checkpoint-{best_step}", settings.update_share)
    merge_adapters(model)
    analysis = _fit_and_analyse(model.to(device), settings, split, validation, bf16)
    by_subset = curves(history, "eval_accuracy/")
    result = {
        **analysis,
        "chosen_on": validation.chosen_on,
        "chosen": settings.evaluation.chosen,
        "precision": "bf16" if bf16 else "fp32",
        "untrained_accuracy": curves(history, "eval_all_heads")["total"][0],
        "peaks": {name: max(value for step, value in curve.items() if step) for name, curve in by_subset.items()},
        "best_step": best_step,
        "steps": state["global_step"],
        "tuples": split.counts,
        "triples": triples,
    }
    logger.info(f"The finished model scores {result['accuracy']:.2%}.")
    if result["accuracy"] < result["untrained_accuracy"]:
        logger.warning("The model scores lower than before training. See training/learning_curves.png in its folder.")
    draw_plots(history, best_step, result["accuracy"], workspace.records)
    if keep_model:
        heads: Any = model[-1]
        with workspace.staging() as folder:
            save_model(model, folder)
            card = model_card(settings, result, heads.head_dimension, model.tokenizer.model_max_length)
            (folder / "README.md").write_text(card, encoding="utf-8")
    workspace.finish(result | {"history": history})


def _fit_and_analyse(
    model: SentenceTransformer, settings: TrainingSettings, split: Split, validation: Validation, bf16: bool
) -> dict[str, Any]:
    """Gives the heads their centres, focus and weights. Every story is encoded once, before any of that."""
    heads: Any = model[-1]
    sample, labels = split.train.first(settings.evaluation.centroid_tuples), validation.labels
    options = sample.labels_of(*PAIR)
    groups = [sample.stories(*PAIR), validation.stories, split.held_out.stories(*PAIR)]
    with torch.autocast(model.device.type, torch.bfloat16, enabled=bf16):
        encoded = [Encoder(model).vectors(stories, quiet=True) for stories in groups if stories]
    if settings.centre:
        stories = encoded[0].heads
        centre, focus = stories.mean(axis=0), np.stack([np.eye(heads.head_dimension, dtype="f")] * len(heads.names))
        if settings.focus:
            focus = fit_focus(stories, options, settings.heads)
        heads.set_fit(torch.from_numpy(centre), torch.from_numpy(focus))
        encoded = [with_fit(vectors, centre, focus) for vectors in encoded]
    trained_on, validated, *held_out = encoded

    margins = validated.margins(validation.rows)
    weights = fit_weights(margins, labels, np.array(settings.prior_shares), settings.evaluation.shrinkage)
    heads.weights = weights.tolist()
    subsets = subset_accuracies(margins, labels, settings.heads)
    recovery = None
    if held_out:
        recovery = recovery_matrix(trained_on, options, held_out[0], split.held_out.labels_of(*PAIR))
    return {
        **scored(float((a_is_closer(margins @ weights) == labels).mean()), validation.n),
        "n": validation.n,
        "weights": dict(zip(settings.heads, heads.weights, strict=True)),
        "subsets": {name: scored(accuracy, validation.n) for name, accuracy in subsets.items()},
        "recovery": recovery,
    }
