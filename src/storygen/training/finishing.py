"""From a job's best checkpoint to its analysed and saved model."""

import gc
import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from storygen.embedding.control import record_control
from storygen.embedding.encoder import Encoder
from storygen.embedding.model_files import save_model
from storygen.embedding.significance import scored
from storygen.embedding.vectors import Vectors, a_is_closer, subset_accuracies
from storygen.recipe.bundled import bundled
from storygen.recipe.roles import PAIR, PIVOTS, ROLES
from storygen.training.card import model_card
from storygen.training.centroid_accuracy import recovery_matrix
from storygen.training.ensemble import fit_weights
from storygen.training.focus import fit_focus, with_fit
from storygen.training.lessons import Lessons
from storygen.training.model import build_model, merge_adapters
from storygen.training.plots import curves, draw_plots
from storygen.training.settings import WHOLE_HEAD, TrainingSettings
from storygen.training.trainer import load_trained_weights
from storygen.training.tuples import Split, Tuples
from storygen.training.validation import Validation
from storygen.training.workspace import Workspace

logger = logging.getLogger("storygen")

_TYPICAL_STORIES = 300


def finish(
    workspace: Workspace,
    settings: TrainingSettings,
    split: Split,
    lessons: Lessons,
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
    # The whole vector is centred on the stories that taught it, which are more like real ones than tuples are.
    typical = lessons.typical(_TYPICAL_STORIES) if settings.centre and WHOLE_HEAD in settings.heads else []
    if len(typical) < min(_TYPICAL_STORIES, len(split.train)) / 10:
        typical = []
    analysis = _fit_and_analyse(model.to(device), settings, split, typical, validation, bf16)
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
        **lessons.counts,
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
            # The control is a second copy of the backbone.
            del model, heads
            gc.collect()
            centred_on = typical or split.train.first(settings.evaluation.centroid_tuples).stories(*PAIR)
            record_control(
                folder, settings.backbone, centred_on if settings.centre else [], settings.revision, home=workspace.out
            )
    workspace.finish(result | {"history": history})


def _fit_and_analyse(
    model: SentenceTransformer,
    settings: TrainingSettings,
    split: Split,
    typical: list[str],
    validation: Validation,
    bf16: bool,
) -> dict[str, Any]:
    """Gives the heads their centres, focus and weights. Every story is encoded once, before any of that."""
    heads: Any = model[-1]
    sample, labels = split.train.first(settings.evaluation.centroid_tuples), validation.labels
    options = sample.labels_of(*PAIR)
    groups = [sample.stories(*PAIR), validation.stories, split.held_out.stories(*PAIR)]

    def encode(stories: list[str]) -> Vectors:
        with torch.autocast(model.device.type, torch.bfloat16, enabled=bf16):
            return Encoder(model).vectors(stories, quiet=True, label="Finishing")

    encoded = [encode(stories) for stories in groups if stories]
    if settings.centre:
        stories = encoded[0].heads
        centre, focus = stories.mean(axis=0), np.stack([np.eye(heads.head_dimension, dtype="f")] * len(heads.names))
        if typical:
            whole = settings.heads.index(WHOLE_HEAD)
            centre[whole] = encode(typical).heads[:, whole].mean(axis=0)
        if settings.focus:
            focus = _focus(sample, stories, encode, settings.heads)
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


def _focus(
    tuples: Tuples, pairs: np.ndarray, encode: Callable[[list[str]], Vectors], names: Sequence[str]
) -> np.ndarray:
    """`pairs` holds the vectors of the tuples' anchors and positives."""
    complete = tuples.with_negatives()
    whole, shape = np.isin(tuples.rows, complete.rows), pairs.shape[1:]
    vectors = np.zeros((len(ROLES), len(tuples), *shape), np.float32)
    vectors[: len(PAIR)] = pairs.reshape(len(PAIR), -1, *shape)
    labels = tuples.labels_of(*ROLES).reshape(len(ROLES), len(tuples), -1)
    if whole.any():
        vectors[len(PAIR) :, whole] = encode(complete.stories(*PIVOTS)).heads.reshape(len(PIVOTS), -1, *shape)
    elif labels.max() < 0:
        logger.warning(
            "No tuple has options or negatives, so nothing tells the aspects' heads apart, and --aspects will mean "
            f"little. Add the negatives, or the sample's tuples with --data {bundled('data/sample')}."
        )
    return fit_focus(vectors, labels, whole, names)
