"""Words in a metric: what a first training keeps of them, and where products with gaps land."""

import numpy as np

from benchmarks.annotators import SimulatedAnnotator, true_triplets
from benchmarks.answering import alone, learn, version_0
from benchmarks.data import Blocks, catalog_features, catalog_rows
from benchmarks.reporting import arguments, print_header, print_row
from likewise_core.encoders import Encoders
from likewise_core.metric import BackboneMetric
from likewise_core.neighbours import nearest

BUDGETS = (50, 500)
LACKING = 0.2
"""The share of products that lose their photo, and of others that lose their words."""


def without(blocks: Blocks, encoders: Encoders, lacks: dict[str, np.ndarray]) -> Blocks:
    return {
        block.name: blocks[block.name] * ~lacks[encoder.reads][:, None]
        for encoder in encoders
        for block in encoder.blocks
    }


def trial(blocks: Blocks, encoders: Encoders, truth: np.ndarray, seed: int) -> dict[str, list]:
    rng = np.random.default_rng(seed)
    draw, kinds = rng.random(len(truth)), truth[:, -1]
    lacks = {"photo": draw < LACKING, "words": draw > 1 - LACKING}

    def figures(vectors: np.ndarray) -> list[float]:
        near = nearest(vectors, vectors, 6)[0][:, 1:]
        same = kinds[near] == kinds[:, None]
        shares = [rows[near][rows].mean() for rows in lacks.values()]
        return [same.mean(), *(same[rows].mean() for rows in lacks.values()), *shares]

    # Nearly all random questions about so many kinds are ties, and would train nothing.
    askable = true_triplets(truth, 300_000, rng)
    gaps = without(blocks, encoders, lacks)
    results = {
        "Photos alone": figures(BackboneMetric(encoders[:1]).transform(blocks)),
        "Gaps left as zeros": figures(BackboneMetric(encoders).transform(gaps)),
    }
    for name, pool in (("Whole", blocks), ("With gaps", gaps)):
        results[f"{name}, no answers"] = figures(version_0(pool, encoders).metric.transform(pool))
        team = alone(SimulatedAnnotator(truth, rng, forced=False))
        rounds = learn(pool, team, "default", BUDGETS, rng, askable, encoders)
        for budget, state in zip(BUDGETS, rounds, strict=True):
            results[f"{name}, {budget} answers"] = figures(state.live.transform(pool))
    return results


def main() -> None:
    options = arguments(__doc__)
    _, encoders, blocks = catalog_features("marketplace", options.data)
    rows = catalog_rows("marketplace", options.data)
    truth = np.array([(row["department"], row["kind"]) for row in rows])
    runs = [trial(blocks, encoders, truth, seed) for seed in range(options.seeds)]
    print_header("", "All", "No photo", "No words", "Also no photo", "Also no words")
    for name in runs[0]:
        print_row(name, [run[name] for run in runs])


if __name__ == "__main__":
    main()
