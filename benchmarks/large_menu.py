"""A large menu: the placer alone, the work that each change causes, and the next question.

The items are those of `synthetic`. The categories are Ward clusters of the real products that they
were made from, and 30% of the items have none.
"""

import argparse
import resource
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

from benchmarks import seeded_home, synthetic
from benchmarks.data import catalog_rows, features
from benchmarks.filing import BLANK
from benchmarks.latency import SMALL, print_times
from benchmarks.reporting import print_header
from benchmarks.scale import ingest
from benchmarks.served import Served, served
from benchmarks.timing import timed
from likewise import Client
from likewise_core.hierarchy import cut, linkage
from likewise_core.sorting.labels import NOWHERE, Labels
from likewise_core.sorting.placer import disturbed_leaves, fit_placer
from likewise_core.sorting.pool import Pool, labelled_sample, pool_inputs, pool_rows
from likewise_runtime.names import DEFAULT

_BATCH = 4096
_PAUSE_S = 0.5
_LEVELS = ("Department", "Aisle", "Shelf")


class Shop:
    def __init__(self, data: Path, count: int, leaf_count: int) -> None:
        real = features(synthetic.SOURCE, data)[1][synthetic.PHOTO.main.name]
        tree, sizes = linkage(real), (round(leaf_count ** (n / 3)) for n in (1, 2, 3))
        self._paths = np.column_stack([cut(tree, size) for size in sizes])
        self.kinds = self._paths[np.arange(count) % len(real), -1]
        self.given = np.where(np.random.default_rng(0).random(count) < BLANK, NOWHERE, self.kinds)

    def path(self, number: int) -> list[str]:
        own = self._paths[number % len(self._paths)]
        return [f"{level} {at}" for level, at in zip(_LEVELS, own, strict=True)]

    def categories(self, number: int) -> list[list[str]]:
        return [self.path(number)] if self.given[number] != NOWHERE else []


def placer_alone(data: Path, count: int, leaf_count: int) -> None:
    """As the service files a catalog: a fit on a sample, and the other items in batches."""
    shop, describe = Shop(data, count, leaf_count), synthetic.Features(data)
    encoders = (synthetic.PHOTO,)

    def blocks(rows: np.ndarray) -> dict[str, np.ndarray]:
        parts = [describe(part.tolist()) for part in np.array_split(rows, len(rows) // _BATCH + 1)]
        return {name: np.vstack([part[name] for part in parts]) for name in pool_inputs(encoders)}

    def report(name: str, items: int, seconds: float) -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"| {name} | {items:,} | {seconds:,.1f} | {peak:.2f} |", flush=True)

    print_header(f"{count:,} items, {leaf_count:,} leaves", "Items", "CPU seconds", "Peak GB")
    order = np.random.default_rng(1).permutation(count)
    pooled = pool_rows(shop.given, order, labelled_sample(leaf_count))
    pool, given = Pool.of(blocks(pooled), encoders), shop.given[pooled]
    start = time.process_time()
    placer, guesses = fit_placer(pool, Labels.of(given), leaf_count)
    report("Fit", len(pooled), time.process_time() - start)

    leaves, spent = np.full(count, NOWHERE), 0.0
    leaves[pooled] = guesses.leaves
    rest = np.setdiff1d(order, pooled)
    for rows in np.array_split(rest, len(rest) // _BATCH + 1):
        batch, start = blocks(rows), time.process_time()
        leaves[rows] = placer.guess(batch, Labels.of(shop.given[rows])).leaves
        spent += time.process_time() - start
    report("File or judge every other item", len(rest), spent)

    # The least sure of the sample is answered. As in the service, it leads its leaf's examples.
    asked = int(np.where(given == NOWHERE, guesses.confidence, 1).argmin())
    given[asked] = shop.kinds[pooled[asked]]
    first = np.r_[asked, np.delete(np.arange(len(pooled)), asked)]
    pool, start = replace(pool, vectors=pool.vectors[first]), time.process_time()
    later = fit_placer(pool, Labels.of(given[first]), leaf_count)[0]
    stale = np.isin(leaves, np.concatenate(disturbed_leaves(placer, later)))
    report("Refit after an answer; the items to refile", stale.sum(), time.process_time() - start)
    blank = shop.given == NOWHERE
    print(f"\nBlanks filed rightly: {np.mean(leaves[blank] == shop.kinds[blank]):.3f}")


def cpu_seconds(server: Served) -> float:
    total = 0.0
    for process in (server.process, *server.process.children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


@contextmanager
def step(server: Served, name: str) -> Iterator[None]:
    """Until the menu has followed. The row ends with the server's CPU time."""
    start = cpu_seconds(server)
    with server.stage(name, lambda: f"{cpu_seconds(server) - start:,.1f}"):
        yield
        server.client.operations.settle(["hierarchy"])


def sort(client: Client, name: str, count: int, answers: int, path_of) -> None:
    """One person, who answers after half a second. The first question is not timed."""
    number_of = {synthetic.item_id(number): number for number in range(count)}
    (question,), times = client.sorting.questions(kinds=["place"]), []
    for _ in range(answers):
        time.sleep(_PAUSE_S)
        client.sorting.answer(question.id, path=path_of(number_of[question.item_ids[0]]))
        (question,), took = timed(lambda: client.sorting.questions(kinds=["place"]))
        times.append(took)
    print_times(name, times)


def questions(server: Served, data: Path, count: int, answers: int) -> None:
    """From nothing, by the products' types."""
    types = [row["type"] for row in catalog_rows(synthetic.SOURCE, data)]
    large, small = server.client, server.client.using(catalog="small")
    small.catalogs.create("small", exist_ok=True)
    ingest(small, data, SMALL)
    small.metrics.roll_back(0)
    print_header("Next question after an answer", "Calls", "p50, ms", "p99, ms")
    for client, size in ((small, SMALL), (large, count)):
        small.operations.settle()
        sort(client, f"{size:,} items", size, answers, lambda n: [types[n % len(types)]])
    large.operations.settle()


def changes(server: Served, data: Path, shop: Shop, answers: int) -> None:
    client, tree, count = server.client, server.client.tree, len(shop.kinds)
    print_header(f"{count:,} items", "Seconds", "Peak memory, GB", "Disk, GB", "CPU seconds")
    with step(server, "Adopt the categories"):
        client.operations.wait(tree.adopt())
    blank = np.flatnonzero(shop.given == NOWHERE)[:1000].tolist()
    found = tree.paths([synthetic.item_id(number) for number in blank])
    right = [[node.name for node in found[synthetic.item_id(n)]] == shop.path(n) for n in blank]
    leaves = [node.id for node in tree.nodes() if node.settled and not node.child_count]
    with step(server, "Confirm one item"):
        client.sorting.import_placements([(synthetic.item_id(blank[0]), shop.path(blank[0] + 1))])
    with step(server, "Merge two leaves"):
        tree.merge(leaves[:2])
    with step(server, "1% of the items change their category"):
        items = islice(enumerate(synthetic.items(data, count)), count // 100)
        client.items.ingest(
            replace(item, tags=[], categories=[shop.path(n + 1)]) for n, item in items
        )
        client.operations.settle(["embedding", "search"])
    with step(server, "Publish"):
        tree.publish()
    with step(server, "The first sorting question"):
        client.sorting.questions(kinds=["place"])
    print(f"\n{len(leaves):,} leaves. Of 1,000 blanks, {np.mean(right):.3f} were filed rightly.")
    print_header("", "Calls", "p50, ms", "p99, ms")
    for name, call in {
        "A node with its children": tree.node,
        "All nodes": lambda: list(tree.nodes()),
        "The misfiled": lambda: next(tree.review("misfiled"), None),
        "The estimate": client.sorting.status,
    }.items():
        print_times(name, [timed(call)[1] for _ in range(5)])
    sort(client, "Next question after an answer", count, answers // 5, shop.path)


def main() -> None:
    parts = ["placer", "questions", "changes"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--items", type=int, help="a million for the placer, else 100,000")
    parser.add_argument("--leaves", type=int, default=2000)
    parser.add_argument("--answers", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="a folder for the seeded home, or a kept one")
    options = parser.parse_args()
    data, count = options.data, options.items or 100_000
    if "placer" in options.only:
        placer_alone(data, options.items or 1_000_000, options.leaves)
    for part in (part for part in parts[1:] if part in options.only):
        shop = Shop(data, count, options.leaves)
        with tempfile.TemporaryDirectory(prefix="likewise-") as scratch:
            kept, folder = options.keep or Path(scratch, "seeded"), Path(scratch, "copy")
            if not (kept / "home").exists():
                prepare(data, kept, shop)
            shutil.copytree(kept, folder)
            with served(data, folder) as server:
                server.client.metrics.roll_back(0)  # Holds it, so that no tree is rebuilt for one.
                server.client.operations.settle()
                if part == "questions":
                    questions(server, data, count, options.answers)
                else:
                    changes(server, data, shop, options.answers)


def prepare(data: Path, folder: Path, shop: Shop) -> None:
    """A home with its first tree, and no tagger to share the cores with."""
    with served(data, folder) as server:
        server.client.catalogs.create(DEFAULT, exist_ok=True)
        server.client.lenses.update(learn_from_tags=False)
        server.client.operations.settle()
    seeded_home.seed(server.home, data, len(shop.kinds), shop.categories, tagged=False)
    with served(data, folder) as server:
        server.client.operations.settle()


if __name__ == "__main__":
    main()
