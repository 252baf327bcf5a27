"""Fashion-MNIST with simulated answers: NMI by level and at 10 clusters, and triplet accuracy."""

import numpy as np

from benchmarks.annotators import FASHION_MNIST_PATHS, SimulatedAnnotator, true_triplets
from benchmarks.answering import PICKERS, ROUNDS, alone, learn, rows_of, sample_pool, untrained
from benchmarks.data import fashion_mnist, features
from benchmarks.reporting import accuracy, arguments, plot_curves, print_header, print_row
from likewise_core.hierarchy import cut, level, linkage, nmi

ASKED = 5000


def main() -> None:
    options = arguments(__doc__)
    blocks = features("fmnist", options.data)[1]
    pixels, classes = fashion_mnist()
    paths, scored = FASHION_MNIST_PATHS[classes], rows_of(blocks, slice(ASKED, None))
    truth = true_triplets(paths[ASKED:], 30_000, np.random.default_rng(0))

    def figures(vectors: np.ndarray, method: str = "ward") -> list[float]:
        tree = linkage(vectors, method)
        groupings = [*(level(tree, depth) for depth in range(1, 6)), cut(tree, 10)]
        return [*(nmi(groups, classes[ASKED:]) for groups in groupings), accuracy(vectors, truth)]

    print_header("", "Level 1", "2", "3", "4", "5", "10 clusters", "Triplet accuracy")
    flat = pixels[ASKED:].reshape(len(pixels) - ASKED, -1).astype(np.float32)
    print_row("raw pixels, complete linkage", figures(flat, "complete"))
    before = figures(untrained(scored))
    print_row("no answers", before)

    curves = {}
    settings = [(picker, picker, True) for picker in PICKERS]
    for name, picker, forced in [*settings, ('default, with "can\'t tell"', "default", False)]:
        runs, curves[name] = [], []
        for seed in range(options.seeds):
            rng = np.random.default_rng(seed)
            rows = sample_pool(ASKED, rng)
            annotator = SimulatedAnnotator(paths[rows], rng, forced=forced)
            curve = [before[-1]]
            for state in learn(rows_of(blocks, rows), alone(annotator), picker, ROUNDS, rng):
                vectors = state.live.transform(scored)
                curve.append(accuracy(vectors, truth))
            runs.append(figures(vectors))
            curves[name].append(curve)
        print_row(name, runs)
    plot_curves(options.plot, (0, *ROUNDS), {"Fashion-MNIST, simulated answers": curves})


if __name__ == "__main__":
    main()
