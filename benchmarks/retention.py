"""Disk space over a hundred retrainings, and after deleting most items and then the catalog."""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.annotators import SimulatedAnnotator
from benchmarks.data import catalog_rows
from benchmarks.reporting import print_header
from likewise import Client, NewItem
from likewise.answers import NewAnswer
from likewise_cli.recovery.tidying import tidy_up, usage
from likewise_cli.system import System
from likewise_runtime.settings import Settings

SHOP = "fashion-products"
ANSWERS_A_ROUND = 2


def run(system: System, client: Client, data: Path, count: int, rounds: int) -> None:
    def report(stage: str) -> None:
        sizes = " | ".join(
            f"{n / 1e6:.1f}" for n in usage(system.settings, system.records).values()
        )
        print(f"| {stage} | {sizes} |", flush=True)

    rows, rng = catalog_rows(SHOP, data)[:count], np.random.default_rng(0)
    ids = np.array([row["id"] for row in rows])
    kinds = np.array([[row["department"], row["family"], row["type"]] for row in rows])
    annotator = SimulatedAnnotator(kinds, rng, forced=True)
    client.items.ingest(NewItem(row["id"], [data / SHOP / row["image"]]) for row in rows)
    client.operations.settle()
    print_header(f"{count} items", "Database, MB", "Blobs, MB", "Indexes, MB")
    report("Ingested")
    for number in range(1, rounds + 1):
        asked = np.array([rng.choice(count, 3, replace=False) for _ in range(ANSWERS_A_ROUND)])
        client.answers.add([NewAnswer(*row) for row in ids[annotator(asked).triplets].tolist()])
        client.operations.wait(client.metrics.train(promote=True))
        client.operations.settle()
        if number in (1, 5, 12) or number % 25 == 0:
            report(f"{number} retrainings, version {client.metrics.live().version} live")
    client.items.delete(rng.permutation(ids)[: count * 9 // 10].tolist())
    client.operations.settle()
    tidy_up(system.settings, system.records)
    report("90% of the items deleted, and `likewise tidy`")
    client.catalogs.delete(client.catalog)
    client.operations.settle()
    tidy_up(system.settings, system.records)
    report("The catalog deleted, and `likewise tidy`")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--items", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="likewise-") as home,
        System(Settings(home=Path(home))) as system,
        closing(Client(system.address)) as client,
    ):
        run(system, client, options.data, options.items, options.rounds)


if __name__ == "__main__":
    main()
