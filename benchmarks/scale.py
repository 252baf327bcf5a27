"""The whole system at size: time, memory and disk of each stage, from ingest to export."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import seeded_home, synthetic
from benchmarks.annotators import SimulatedAnnotator
from benchmarks.data import catalog_rows
from benchmarks.reporting import print_header
from benchmarks.served import Served, served
from likewise import Client
from likewise.answers import NewAnswer
from likewise.v1.search_pb2 import ExportVectorsRequest
from likewise_runtime.names import DEFAULT

ANSWERS = 5000


def ingest(client: Client, data: Path, count: int) -> None:
    """The lens is kept from learning the tags, so that its metric changes only when asked."""
    client.items.ingest(synthetic.items(data, 1))
    client.lenses.update(learn_from_tags=False)
    for result in client.items.ingest_stream(synthetic.items(data, count)):
        assert not result.failures, result


def prepare_seeded(data: Path, folder: Path, count: int) -> None:
    with served(data, folder) as server:
        server.client.catalogs.create(DEFAULT, exist_ok=True)
        server.client.lenses.update(learn_from_tags=False)
        server.client.operations.settle()
    seeded_home.seed(server.home, data, count)


def simulated_answers(data: Path, count: int, answers: int, seed: int = 0) -> list[NewAnswer]:
    """By product type, about random items."""
    rng, rows = np.random.default_rng(seed), catalog_rows(synthetic.SOURCE, data)
    kinds = np.array([[row["department"], row["family"], row["type"]] for row in rows])
    numbers = np.array([rng.choice(count, 3, replace=False) for _ in range(answers)]).ravel()
    annotator = SimulatedAnnotator(kinds[numbers % len(rows)], rng)
    given = numbers[annotator(np.arange(len(numbers)).reshape(-1, 3)).triplets]
    return [NewAnswer(*map(synthetic.item_id, row)) for row in given.tolist()]


def run(server: Served, data: Path, count: int, seeded: bool) -> None:
    client, operations = server.client, server.client.operations
    print_header(f"{count:,} items", "Seconds", "Peak memory, GB", "Disk, GB")
    if not seeded:
        with server.stage("Ingest, until every service has followed"):
            ingest(client, data, count)
            while operations.backlog().services:
                time.sleep(0.5)
    with server.stage("Search graph, tree and tags"):
        operations.settle()
    assert client.search.index().item_count == client.tree.get().item_count == count
    answers = simulated_answers(data, count, ANSWERS)
    with server.stage(f"Import {ANSWERS:,} answers and train"):
        client.answers.add(answers)
        operations.wait(client.metrics.train(promote=True))
    with server.stage("New vectors and search graph"):
        operations.settle(["search"])
    with server.stage("New tree"):
        operations.settle()
    assert client.tree.get().metric_version == client.metrics.live().version > 0
    with server.stage("Export tree, tags and vectors"):
        root = client.tree.export()
        tags = sum(1 for _ in client.tags.export())
        parts = client.rpc.search.ExportVectors(ExportVectorsRequest())
        vectors = sum(len(part.item_ids) for part in parts)
    assert root["size"] == vectors == count <= tags


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--items", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--keep", type=Path, help="a folder that keeps each size's home and logs")
    parser.add_argument(
        "--seeded", action="store_true", help="write the items instead of ingesting"
    )
    options = parser.parse_args()
    for count in options.items:
        with tempfile.TemporaryDirectory(prefix="likewise-") as scratch:
            folder = (options.keep or Path(scratch)) / str(count)
            if options.seeded:
                prepare_seeded(options.data, folder, count)
            with served(options.data, folder) as server:
                run(server, options.data, count, options.seeded)


if __name__ == "__main__":
    main()
