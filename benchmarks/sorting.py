"""The share of products rightly placed, against a simulated person's effort."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.annotators import SimulatedAnnotator
from benchmarks.answering import alone, learn
from benchmarks.data import DEFAULTS, fashion_mnist, features
from benchmarks.reporting import print_header, print_row
from benchmarks.shelves import Shelf, shelf
from benchmarks.sorter import ERROR, Sorter, rightly_placed
from likewise_core.encoders import blocks_of
from likewise_core.hierarchy import cut, linkage, nmi
from likewise_core.sorting.labels import NOWHERE
from likewise_core.sorting.pool import pool_inputs, pool_rows, unit

BUDGETS = (200, 500, 1000, 1700)
STRATEGIES = {
    "default": "All three questions",
    "placements": "Placements only",
    "random": "Random order",
}
_TARGET = 0.95
_WANTED = 0.9
_STEP, _LOOK = 50, 20
_SCORED = 3000


def curves(title: str, catalog: Shelf, seeds: int, budgets: tuple[int, ...]) -> None:
    pool = catalog.pool()
    columns = "Clicks at 500", "Interval holds", "Its width"
    print_header(title, *(f"Effort {budget:,}" for budget in budgets), *columns)
    clusters = cut(linkage(pool.vectors, "ward"), catalog.kinds.max() + 1)
    print_row("No answers, Ward cut", [rightly_placed(clusters, catalog.kinds)])
    for strategy, name in STRATEGIES.items():
        runs = []
        for seed in range(seeds):
            sorter = Sorter(pool, catalog.kinds, catalog.names, strategy, seed)
            points = [sorter.sort_until(budget) for budget in budgets]
            shown = [point for point in points if point.share]
            runs.append(
                [
                    *(point.placed for point in points),
                    points[budgets.index(500)].clicks,
                    np.mean([p.share.low <= p.agreeable <= p.share.high for p in shown]),
                    np.mean([p.share.high - p.share.low for p in shown]),
                ]
            )
        print_row(name, runs)


def two_choice(title: str, catalog: Shelf, seeds: int, budgets: tuple[int, ...]) -> None:
    """Each answer costs 1. The tree is cut into the true number of kinds, which nobody knows."""
    runs, count = [], catalog.kinds.max() + 1
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        team = alone(SimulatedAnnotator(catalog.levels, rng, ERROR, forced=False))
        rounds = learn(catalog.features, team, "default", budgets, rng, encoders=catalog.encoders)
        trees = (linkage(state.live.transform(catalog.features)) for state in rounds)
        runs.append([rightly_placed(cut(tree, count), catalog.kinds) for tree in trees])
    print_header(title, *(f"Effort {budget:,}" for budget in budgets))
    print_row("Two-choice questions alone", runs)


def stopping(title: str, catalog: Shelf, seeds: int) -> None:
    """Sorts with a target until the status says to stop. "Right" is what the person agrees with."""
    pool, runs = catalog.pool(), []
    for seed in range(seeds):
        sorter = Sorter(pool, catalog.kinds, catalog.names, "default", seed, _WANTED)
        for budget in range(_LOOK, 200 * _LOOK, _LOOK):
            point = sorter.sort_until(budget)
            if point.share and point.share.meets(_WANTED):
                break
        runs.append([sorter.spent, len(sorter.checks), point.agreeable, point.agreeable >= _WANTED])
    print_header(title, "Effort at the stop", "Checks", "Right then", "Runs that met the target")
    print_row(f"Target {_WANTED}", runs)


def fmnist(data: Path, seeds: int) -> None:
    """Sorts 3,000 of the first 5,000 test images, and places the other 5,000."""
    blocks, kinds = features("fmnist", data)[1], fashion_mnist()[1]
    pool = Shelf((DEFAULTS.photo(),), blocks, kinds, None).pool(slice(3000))
    unseen = {name: block[5000:] for name, block in blocks.items()}
    runs = []
    for seed in range(seeds):
        sorter = Sorter(pool, kinds[:3000], None, "default", seed)
        runs.append([])
        for budget in (500, 1700):
            sorter.sort_until(budget)
            leaves = sorter.placer.guess(unseen).leaves
            runs[-1] += [rightly_placed(leaves, kinds[5000:]), nmi(leaves, kinds[5000:])]
    print_header("Fashion-MNIST", "Placed at 500", "NMI", "Placed at 1,700", "NMI")
    print_row(STRATEGIES["default"], runs)


def enlarged(catalog: Shelf, size: int, rng: np.random.Generator) -> Shelf:
    """Items drawn with replacement, each block moved as far as its median nearest neighbour is."""
    rows, blocks = rng.integers(len(catalog.kinds), size=size), {}
    for each in blocks_of(catalog.encoders):
        if each.name not in pool_inputs(catalog.encoders):
            continue
        block = each.euclidean(catalog.features)
        step = np.median(np.sqrt((2 - 2 * np.sort(block @ block.T)[:, -2]).clip(0)))
        noise = rng.standard_normal((size, block.shape[1]), np.float32)
        moved = unit(block[rows] + noise * np.float32(step / np.sqrt(block.shape[1])))
        blocks[each.name] = moved**2 if each.form == "histogram" else moved
    return replace(catalog, features=blocks, kinds=catalog.kinds[rows])


def _sample(leaves: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.sort(pool_rows(leaves, rng.permutation(len(leaves))))


def effort_to_target(catalog: Shelf, seed: int) -> float:
    """As in the service, questions come from a sample of the catalog that keeps changing."""
    rng, leaves = np.random.default_rng(seed), np.full(len(catalog.kinds), NOWHERE)
    rows, scored = _sample(leaves, rng), rng.permutation(len(leaves))[:_SCORED]
    blocks = {name: block[scored] for name, block in catalog.features.items()}
    sorter = Sorter(catalog.pool(rows), catalog.kinds[rows], catalog.names, "default", seed)
    for budget in range(4 * _STEP, 40 * _STEP, _STEP):
        sorter.sort_until(budget)
        leaves[rows] = sorter.leaves
        found = np.where(
            leaves[scored] == NOWHERE, sorter.placer.guess(blocks).leaves, leaves[scored]
        )
        if rightly_placed(found, catalog.kinds[scored]) >= _TARGET:
            return sorter.spent
        earlier, rows = rows, _sample(leaves, rng)
        new_rows = np.where(np.isin(earlier, rows), np.searchsorted(rows, earlier), -1)
        sorter.move_to(catalog.pool(rows), catalog.kinds[rows], new_rows)
    return np.inf


def growth(catalog: Shelf, seeds: int) -> None:
    print_header("Marketplace, enlarged", f"Effort to reach {_TARGET}")
    for size in (10_000, 100_000):
        large = enlarged(catalog, size, np.random.default_rng(0))
        print_row(f"{size:,} items", [[effort_to_target(large, seed)] for seed in range(seeds)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parts = ["marketplace", "fashion", "two-choice", "stopping", "fmnist", "growth"]
    parser.add_argument("--only", nargs="+", choices=parts)
    arguments = parser.parse_args()
    data, seeds = arguments.data, arguments.seeds

    def wanted(part: str) -> bool:
        return not arguments.only or part in arguments.only

    if wanted("marketplace"):
        marketplace = shelf("marketplace", data)
        curves("Marketplace", marketplace, seeds, BUDGETS[:3])
        curves("Marketplace, photos alone", marketplace.photos_alone(), seeds, BUDGETS[:3])
    if wanted("fashion"):
        curves("Fashion products", shelf("fashion-products", data), seeds, BUDGETS)
    if wanted("two-choice"):
        marketplace = shelf("marketplace", data)
        two_choice("Marketplace", marketplace, seeds, BUDGETS[:3])
        two_choice("Marketplace, photos alone", marketplace.photos_alone(), seeds, BUDGETS[:3])
        two_choice("Fashion products", shelf("fashion-products", data), seeds, BUDGETS)
    if wanted("stopping"):
        stopping("Marketplace", shelf("marketplace", data), seeds)
    if wanted("fmnist"):
        fmnist(data, seeds)
    if wanted("growth"):
        growth(shelf("marketplace", data), seeds)


if __name__ == "__main__":
    main()
