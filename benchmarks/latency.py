"""Search and questions over gRPC at 100,000 items, idle and while training."""

import argparse
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks import synthetic
from benchmarks.reporting import print_header
from benchmarks.scale import ANSWERS, ingest, simulated_answers
from benchmarks.served import served
from benchmarks.timing import timed
from likewise import Client

SMALL = 1000
QUERIES = 500
_PAUSE_S = 0.05


def print_times(name: str, times: list[float]) -> None:
    """`times` are in seconds, and the row in milliseconds."""
    middle, worst = 1000 * np.percentile(times, [50, 99])
    print(f"| {name} | {len(times):,} | {middle:.1f} | {worst:.1f} |", flush=True)


def search(client: Client, name: str, seed: int) -> None:
    ids, vectors = client.search.vectors()
    norms = (vectors**2).sum(axis=1)

    def exact(row: int) -> set[str]:
        found = np.argpartition(norms - 2 * (vectors @ vectors[row]), 11)[:11]
        return {ids[other] for other in found if other != row}

    rows = np.random.default_rng(seed).choice(len(ids), QUERIES)
    found, times = zip(*(timed(client.search.similar, ids[row]) for row in rows), strict=True)
    truths, baseline = zip(*(timed(exact, row) for row in rows), strict=True)
    hits = [m.item_id in truth for got, truth in zip(found, truths, strict=True) for m in got]
    print_times(f"Exact NumPy search, {len(ids):,} x {vectors.shape[1]}", baseline)
    print_times(f"Search, {name}, recall@10 {sum(hits) / (10 * QUERIES):.3f}", times)


def ask(client: Client, person: str) -> tuple[str, float]:
    (question,), took = timed(client.answers.questions, 1, person)
    return question.id, took


def questions(client: Client, name: str, size: int, done=lambda: True) -> None:
    """Questions are not answered, which would start a training; each is for a new person."""
    asking, searching, rng = [], [], random.Random(0)
    while not asking or len(asking) % (2 * QUERIES) or not done():
        asking.append(ask(client, f"{name} {len(asking)}")[1])
        time.sleep(_PAUSE_S / 2)
        searching.append(timed(client.search.similar, synthetic.item_id(rng.randrange(size)))[1])
        time.sleep(_PAUSE_S / 2)
    print_times(f"Next question, {name}", asking)
    print_times(f"Search, {name}", searching)


@contextmanager
def training(client: Client, data: Path, size: int, promote: bool) -> Iterator[None]:
    """Trains again and again. A metric that goes live has the index and the tree rebuilt."""
    ended = threading.Event()

    def train() -> None:
        while not ended.is_set():
            client.answers.add(simulated_answers(data, size, 10, random.getrandbits(32)))
            client.operations.wait(client.metrics.train(promote=promote))

    with ThreadPoolExecutor(1) as pool:
        trainings = pool.submit(train)
        try:
            yield
        finally:
            ended.set()
    trainings.result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder for the home and logs, or a kept one")
    options = parser.parse_args()
    print_header("", "Calls", "p50, ms", "p99, ms")
    with served(options.data, options.keep) as server:
        large, small = server.client, server.client.using(catalog="small")
        small.catalogs.create("small")
        for client, size in ((small, SMALL), (large, options.items)):
            ingest(client, options.data, size)
            client.metrics.roll_back(0)
            client.operations.settle()
            ask(client, "warm-up")
            client.operations.settle()
        search(large, "the first of an index", 0)
        search(large, "later ones", 1)
        questions(small, f"idle at {SMALL:,} items", SMALL)
        small.operations.settle()
        large.answers.add(simulated_answers(options.data, options.items, ANSWERS))
        with training(large, options.data, options.items, promote=False):
            questions(large, f"training at {options.items:,} items", options.items)
        large.operations.wait(large.metrics.train(promote=True))
        with training(large, options.data, options.items, promote=True):
            name = "training and re-indexing"
            questions(large, name, options.items, lambda: large.tree.get().metric_version > 0)
        large.operations.settle(["search"])
        search(large, "with a learned metric", 2)


if __name__ == "__main__":
    main()
