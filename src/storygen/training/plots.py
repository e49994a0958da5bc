"""The paper's Figures 1, 2 and 10, from a job's log."""

from itertools import product
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure

History = list[dict[str, Any]]

_LEGEND_ROWS = 16


def draw_plots(history: History, best_step: int, saved_accuracy: float, folder: Path) -> None:
    _draw_learning_curves(history, best_step, saved_accuracy, folder)
    # Pairs alone have no gap.
    if curves(history, "eval_gap/"):
        _draw_gaps(history, folder)


def _draw_gaps(history: History, folder: Path) -> None:
    figure = Figure(figsize=(13, 4), layout="constrained")
    gap, cosines = figure.subplots(1, 2)
    _draw(gap, history, "eval_gap/", "Cosine gap: positive less negative")
    gap.axhline(0, color="grey", linewidth=0.5)
    _draw(cosines, history, "eval_positive/", "", suffix=", positive")
    cosines.set_prop_cycle(None)
    _draw(cosines, history, "eval_negative/", "Cosine with the anchor", suffix=", negative", linestyle="--")
    figure.savefig(folder / "cosine_gap.png", dpi=120)


def _draw_learning_curves(history: History, best_step: int, saved_accuracy: float, folder: Path) -> None:
    figure = Figure(figsize=(13, 4), layout="constrained")
    accuracy, loss = figure.subplots(1, 2)
    # Four heads have 15 subsets, and there are ten colours.
    dashes, colours = zip(*product(("-", "--", ":", "-."), TABLEAU_COLORS), strict=True)
    accuracy.set_prop_cycle(linestyle=dashes, color=colours)
    # The saved model is on no curve: its weights are blended and its heads fitted after the last step.
    accuracy.plot(best_step, saved_accuracy, "k*", markersize=12, zorder=3, label="as saved")
    _draw(accuracy, history, "eval_accuracy/", "Accuracy by subset of heads")
    _draw(loss, history, "loss", "Training loss")
    figure.savefig(folder / "learning_curves.png", dpi=120)


def curves(history: History, prefix: str) -> dict[str, dict[int, float]]:
    """Values by step for each logged key that begins with `prefix`, under the rest of its name."""
    found: dict[str, dict[int, float]] = {}
    for entry in history:
        for key, value in entry.items():
            if key.startswith(prefix):
                found.setdefault(key.removeprefix(prefix).lstrip("_") or "total", {})[entry["step"]] = value
    return found


def _draw(axes: Axes, history: History, prefix: str, title: str, suffix: str = "", **style: Any) -> None:
    for name, curve in curves(history, prefix).items():
        marker = "." if len(curve) < 50 else None
        axes.plot(list(curve), list(curve.values()), label=name + suffix, marker=marker, **style)
    axes.set(title=title, xlabel="Step")
    columns = 1 if len(axes.lines) <= _LEGEND_ROWS else 2
    axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, frameon=False)
