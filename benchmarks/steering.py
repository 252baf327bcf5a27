"""One catalog, two lenses: do simulated answers about colour and about type give their trees?"""

import numpy as np

from benchmarks.annotators import SimulatedAnnotator, true_triplets
from benchmarks.answering import ROUNDS, alone, learn, rows_of, sample_pool, untrained
from benchmarks.data import catalog_rows, features
from benchmarks.reporting import accuracy, arguments, plot_curves, print_header, print_row
from likewise_core.hierarchy import cut, linkage, nmi
from likewise_core.metric import BLOCKS

ASKED = 3000
LENSES = {"colour": ["colour"], "type": ["department", "family", "type"]}
"""The columns in which each lens's annotator counts matches."""


def main() -> None:
    options = arguments(__doc__)
    blocks = features("fashion-products", options.data)[1]
    catalog = catalog_rows("fashion-products", options.data)
    scored = rows_of(blocks, slice(ASKED, None))
    attributes = {
        lens: np.array([[row[column] for column in columns] for row in catalog])
        for lens, columns in LENSES.items()
    }
    values = [np.unique(a[ASKED:, -1], return_inverse=True)[1] for a in attributes.values()]

    def figures(vectors: np.ndarray) -> list[float]:
        tree = linkage(vectors)
        return [nmi(cut(tree, int(own.max()) + 1), own) for own in values]

    print_header("", "Colour NMI", "Type NMI", *(f"Weight of {name}" for name in BLOCKS))
    print_row("no answers", figures(untrained(scored)))
    curves = {}
    for lens, known in attributes.items():
        truth = true_triplets(known[ASKED:], 30_000, np.random.default_rng(0))
        runs, curves[f"{lens} lens"] = [], []
        for seed in range(options.seeds):
            rng = np.random.default_rng(seed)
            rows = sample_pool(ASKED, rng)
            annotator = SimulatedAnnotator(known[rows], rng)
            curve = [accuracy(untrained(scored), truth)]
            pool = rows_of(blocks, rows)
            for state in learn(pool, alone(annotator), "default", ROUNDS, rng):
                vectors = state.live.transform(scored)
                curve.append(accuracy(vectors, truth))
            weights = state.live.block_weights
            runs.append([*figures(vectors), *(weights.get(name, 0.0) for name in BLOCKS)])
            curves[f"{lens} lens"].append(curve)
        print_row(f"{lens} lens", runs)
    plot_curves(options.plot, (0, *ROUNDS), {"Fashion products, simulated answers": curves})


if __name__ == "__main__":
    main()
