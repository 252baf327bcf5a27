"""Trees: speed against fastcluster, growth to a million items, and the stability of node ids."""

import argparse
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.data import catalog_rows, fashion_mnist, features
from benchmarks.timing import timed
from likewise_core.encoders import RELEASED
from likewise_core.hierarchy import cut, linkage, nmi, sharded_linkage
from likewise_core.hierarchy.dendrogram import Dendrogram
from likewise_core.hierarchy.groups import group_centres, group_rows, nearest_group
from likewise_core.hierarchy.taxonomy import Inertia, Shape, Taxonomy, collapse

WIDTH = 64
SEEDS = range(5)
SETS = ("clothing", "fmnist-train", "fashion-products", "corel5k")


def enlarged(data: Path, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Fashion-MNIST tokens on 64 principal components, drawn again with noise, and classes.

    The noise is as long as the usual step to a nearest neighbour, so copies do not form clumps.
    """
    tokens = features("fmnist", data)[1][RELEASED[0].main.name]
    tokens = tokens - tokens.mean(axis=0)
    points = tokens @ np.linalg.eigh(tokens.T @ tokens)[1][:, -WIDTH:]
    step = np.median([np.partition(np.linalg.norm(points - p, axis=1), 1)[1] for p in points[:200]])
    rng = np.random.default_rng(seed)
    rows = rng.integers(len(points), size=count)
    vectors = rng.standard_normal((count, WIDTH), np.float32)
    vectors *= step / WIDTH**0.5
    vectors += points[rows]
    return vectors, fashion_mnist()[1][rows]


def exact(data: Path) -> None:
    import fastcluster

    vectors = enlarged(data, 20_000)[0]
    ours, seconds = timed(linkage, vectors)
    theirs, baseline = timed(fastcluster.linkage_vector, vectors.astype(np.float64), "ward")
    error = np.abs(ours[:, 2] / theirs[:, 2] - 1).max()
    print(f"exact Ward, 20,000 x {WIDTH}: {seconds:.2f} s, fastcluster {baseline:.1f} s")
    print(f"  {baseline / seconds:.1f}x; largest relative difference in height {error:.0e}")


def _build(data: Path, count: int) -> tuple[float, float, float]:
    vectors = enlarged(data, count)[0]
    tree, seconds = timed(linkage, vectors)
    collapsing = timed(lambda: collapse(vectors, Dendrogram.of(tree), Shape()))[1]
    return seconds, collapsing, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def scale(data: Path) -> None:
    times = []
    for count in (100_000, 1_000_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, collapsing, memory = pool.submit(_build, data, count).result()
        times.append(seconds)
        print(f"{count:>9,} items: linkage {seconds:.1f} s, taxonomy {collapsing:.1f} s, ", end="")
        print(f"peak memory {memory:.2f} GB")
    print(f"  ten times the items take {times[1] / times[0]:.1f}x as long")


def approximation(data: Path) -> None:
    scores = []
    for seed in SEEDS:
        vectors, classes = enlarged(data, 50_000, seed)
        trees = linkage(vectors), sharded_linkage(vectors)
        scores.append([nmi(cut(tree, 10), classes) for tree in trees])
    exact_nmi, sharded_nmi = np.array(scores).T
    print(f"NMI of the 10-cluster cut at 50,000: exact {spread(exact_nmi)}, ", end="")
    print(f"sharded {spread(sharded_nmi)}, lost {spread(exact_nmi - sharded_nmi)}")


def spread(values) -> str:
    return f"{np.mean(values):.3f} ± {np.std(values):.3f}"


def members(taxonomy: Taxonomy, rows: np.ndarray) -> dict[int, set[int]]:
    """Which of `rows` lie under each node but the root."""
    found: dict[int, set[int]] = {}
    for leaf, inside in group_rows(taxonomy.leaves[rows]).items():
        for node in taxonomy.outline.path(leaf)[1:]:
            found.setdefault(node, set()).update(inside.tolist())
    return found


def survival(before: Taxonomy, after: Taxonomy, rows: np.ndarray) -> tuple[float, float]:
    """The share of nodes of 20 or more of `rows` whose id lives on, and their mean overlap."""
    old, new = members(before, rows), members(after, rows)
    large = [node for node, items in old.items() if len(items) >= 20]
    overlaps = [len(old[n] & new[n]) / len(old[n] | new[n]) for n in large if n in new]
    return len(overlaps) / len(large), float(np.mean(overlaps or [0]))


def leaf_nmi(taxonomy: Taxonomy, kinds: np.ndarray | None) -> float:
    return np.nan if kinds is None else nmi(taxonomy.leaves, kinds)


def kinds_of(name: str, ids: list[str], data: Path) -> np.ndarray | None:
    if name == "fmnist-train":
        return fashion_mnist(name)[1]
    if name == "fashion-products":
        return np.array([row["type"] for row in catalog_rows(name, data)])
    return np.array([Path(i).parent.name for i in ids]) if name == "clothing" else None


def stability(data: Path) -> None:
    print("| Set | Change | Rebuild | Ids kept | Lowest | Overlap | Leaf NMI |")
    for name in SETS:
        ids, blocks = features(name, data)
        vectors, kinds = blocks[RELEASED[0].main.name], kinds_of(name, ids, data)
        whole, everything = Dendrogram.of(linkage(vectors)), np.arange(len(vectors))
        results: dict[tuple[str, str], list] = {}
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            rows = np.sort(rng.permutation(len(vectors))[: round(len(vectors) / 1.05)])
            first = collapse(vectors[rows], Dendrogram.of(linkage(vectors[rows])), Shape())
            centres = group_centres(vectors[rows], first.leaves)
            grown = Taxonomy(first.outline, nearest_group(vectors, everything, *centres))
            grown.leaves[rows] = first.leaves
            # A stand-in for a newly learned metric: each dimension is stretched or shrunk.
            warped = vectors * rng.lognormal(0, 0.4, vectors.shape[1]).astype(np.float32)
            changes = {
                "5% more items": (vectors, whole, Inertia.ITEMS, rows),
                "new metric": (warped, Dendrogram.of(linkage(warped)), Inertia.GROUPS, everything),
            }
            for change, (points, dendrogram, inertia, counted) in changes.items():
                for rebuild, used in (("default", inertia), ("fresh", Inertia.NONE)):
                    after = collapse(points, dendrogram, Shape(), grown, inertia=used)
                    figures = (*survival(grown, after, counted), leaf_nmi(after, kinds))
                    results.setdefault((change, rebuild), []).append(figures)
        for (change, rebuild), figures in results.items():
            kept, overlap, quality = np.array(figures).T
            cells = f"{spread(kept)} | {kept.min():.3f} | {overlap.mean():.2f}"
            print(f"| {name} | {change} | {rebuild} | {cells} | {quality.mean():.3f} |", flush=True)


PARTS = {part.__name__: part for part in (exact, scale, approximation, stability)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    for part in options.only:
        PARTS[part](options.data)
