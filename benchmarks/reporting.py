"""Arguments, tables and plots for the benchmarks that learn from answers."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from likewise_core.arrays import Floats, Ints
from likewise_core.metric import margins

Curves = Mapping[str, ArrayLike]
"""By name, accuracies of the shape [seeds, budgets]."""


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--plot", type=Path, help="where to draw accuracy against answers")
    return parser.parse_args()


def accuracy(vectors: Floats, triplets: Ints) -> float:
    return float(np.mean(margins(vectors, triplets) > 0))


def print_header(*columns: str) -> None:
    print("\n| " + " | ".join(columns) + " |\n|" + " --- |" * len(columns))


def print_row(name: str, runs: ArrayLike) -> None:
    """`runs` is [seeds, figures]. A cell is the mean, and the standard deviation of several."""
    cells = [
        f"{column.mean():.3f}" + (f" ± {column.std(ddof=1):.3f}" if len(column) > 1 else "")
        for column in np.atleast_2d(runs).T
    ]
    print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


def plot_curves(path: Path | None, budgets: Sequence[int], panels: Mapping[str, Curves]) -> None:
    """One panel a title: each curve's mean, in a band of one standard deviation."""
    if path is None:
        return
    figure = Figure(figsize=(5.2 * len(panels), 3.6), layout="constrained")
    for number, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), number)
        for name, runs in curves.items():
            mean, deviation = np.mean(runs, axis=0), np.std(runs, axis=0)
            axes.plot(budgets, mean, marker=".", label=name)
            axes.fill_between(budgets, mean - deviation, mean + deviation, alpha=0.15)
        axes.set(title=title, xlabel="Answers, validation included", ylabel="Triplet accuracy")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)
