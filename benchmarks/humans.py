"""Real answers about shoes and materials: accuracy on the test answers against answers asked."""

import csv
from pathlib import Path

import numpy as np
from cblearn.embedding import CKL, GNMDS, SOE, STE, TSTE

from benchmarks.annotators import RecordedAnnotator
from benchmarks.answering import PICKERS, alone, learn, untrained
from benchmarks.data import features
from benchmarks.reporting import accuracy, arguments, plot_curves, print_header, print_row
from likewise_core.arrays import Ints
from likewise_core.metric import Answers, fit_metric

BUDGETS = (50, 100, 200, 300, 400, 500, 600, 700, 800, 900, 1000, 1250, 1500, 2000)
REPORTED = (400, 1000, 2000)
EMBEDDINGS = {
    "SOE": lambda **settings: SOE(n_init=1, **settings),
    "STE": STE,
    "t-STE": TSTE,
    "CKL": CKL,
    "GNMDS": GNMDS,
}
EMBEDDING_WIDTHS = (2, 4)


def read_triplets(path: Path, ids: list[str]) -> Ints:
    row_of = {item: row for row, item in enumerate(ids)}
    with path.open(newline="", encoding="utf-8") as file:
        rows = csv.DictReader(file)
        return np.array([[row_of[r[role]] for role in ("anchor", "near", "far")] for r in rows])


def best_embedding(asked: list[Ints], test: Ints, items: int) -> tuple[str, list[float]]:
    """cblearn's best method and width for each seed's answers, chosen on the test answers."""
    results = {}
    for name, make in EMBEDDINGS.items():
        for width in EMBEDDING_WIDTHS:
            fits = (
                make(n_components=width, random_state=seed).fit(triplets, n_objects=items)
                for seed, triplets in enumerate(asked)
            )
            results[f"{name}, {width} dimensions"] = [accuracy(f.embedding_, test) for f in fits]
    return max(results.items(), key=lambda result: np.mean(result[1]))


def answers_to_reach(curve: np.ndarray, target: float) -> str:
    reached = np.flatnonzero(curve >= target)
    return f"{BUDGETS[reached[0]]:,}" if len(reached) else f"over {BUDGETS[-1]:,}"


def run_set(name: str, data: Path, seeds: int) -> dict[str, np.ndarray]:
    ids, pool = features(name, data)
    train, test = (read_triplets(data / name / f"answers-{p}.csv", ids) for p in ("train", "test"))
    annotator = RecordedAnnotator(train)
    before = accuracy(untrained(pool), test)
    print_header(name, *(f"{budget:,} answers" for budget in REPORTED))
    print_row("no answers", [before] * len(REPORTED))

    curves, asked = {}, {}
    for picker in PICKERS:
        runs, asked[picker] = [], []
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            rounds = list(learn(pool, alone(annotator), picker, BUDGETS, rng, annotator.questions))
            runs.append([accuracy(state.live.transform(pool), test) for state in rounds])
            asked[picker].append(rounds[BUDGETS.index(1000)].outcome.judgments.answers.triplets)
        curves[picker] = np.array(runs)
        print_row(picker, curves[picker][:, np.isin(BUDGETS, REPORTED)])

    target = curves["random"][:, -1].mean()
    print_header(name, f"Answers to reach {target:.4f}, as {BUDGETS[-1]:,} random ones do")
    for picker in ("default", "Bayes factor"):
        print(f"| {picker} | {answers_to_reach(curves[picker].mean(axis=0), target)} |")

    print_header(name, "1,000 answers")
    for picker in ("default", "random"):
        method, accuracies = best_embedding(asked[picker], test, len(ids))
        print_row(f"cblearn on the {picker} questions ({method})", np.array(accuracies)[:, None])
    imported = fit_metric(pool, Answers.of(train[:1000]))
    print_row("one fit to the first in the file", [accuracy(imported.transform(pool), test)])
    return {picker: np.insert(curve, 0, before, axis=1) for picker, curve in curves.items()}


def main() -> None:
    options = arguments(__doc__)
    panels = {name: run_set(name, options.data, options.seeds) for name in ("shoes", "materials")}
    plot_curves(options.plot, (0, *BUDGETS), panels)


if __name__ == "__main__":
    main()
