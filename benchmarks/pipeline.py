"""An ingest with no model in it, against the latest release's; and a re-sync against an ingest."""

import argparse
import random
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import synthetic
from benchmarks.reporting import print_header
from benchmarks.served import Served, served
from benchmarks.timing import timed
from likewise import NewItem
from tests.released.release import Release

CHANGED_ONE_IN = 100
_PHOTOS = ("originals", "previews")
_SOURCE = "shop"


def start(server: Served, items: list[NewItem]) -> None:
    """The lens is kept from learning the tags, so that no new metric is part of the work."""
    server.client.items.ingest(items[:1])
    server.client.lenses.update(learn_from_tags=False)
    server.client.operations.settle()


def followed(server: Served, items: list[NewItem]) -> float:
    """Seconds until every service has handled the items."""
    client, began = server.client, time.perf_counter()
    assert client.feeds.sync(_SOURCE, items).failed == 0
    while client.operations.backlog().services:
        time.sleep(0.2)
    return time.perf_counter() - began


def ingest(server: Served, items: list[NewItem]) -> list[float]:
    """Seconds until every service has followed and until all is settled, and bytes an item."""
    client, first = server.client, followed(server, items)
    settled = first + timed(client.operations.settle)[1]
    assert client.search.index().item_count == client.tree.get().item_count == len(items)
    sizes = (1e9 * server.disk(without) / len(items) for without in (_PHOTOS, ()))
    return [first, settled, *sizes]


def against_release(data: Path, count: int, keep: Path, versions: list[str], settled: bool) -> None:
    items, runs = list(synthetic.items(data, count)), []
    columns = "Followed, s", "Settled, s", "Bytes an item, photos aside", "With them"
    print_header(f"Ingest of {count:,} items", *columns)
    for version in versions:
        with tempfile.TemporaryDirectory() as folder:
            code = Release.unpack(Path(folder)).folder if version == "release" else None
            with served(data, keep / version, code) as server:
                start(server, items)
                runs.append(ingest(server, items) if settled else [followed(server, items)])
        print(f"| {version} |", *(f"{figure:,.1f} |" for figure in runs[-1]), flush=True)
    if runs[1:]:
        ratios = (now / then for then, now in zip(*runs, strict=True))
        print("| Today's share |", *(f"{ratio:.2f} |" for ratio in ratios))


def resync(data: Path, count: int, keep: Path, rounds: int) -> None:
    """A changed item has a new photo and title, and the tags of another."""
    changed = count // CHANGED_ONE_IN
    made = list(synthetic.items(data, count + rounds * changed))
    items, others = made[:count], iter(made[count:])
    print_header(f"{count:,} items", "Settled, s", "Faster by")
    with served(data, keep / "resync") as server:
        client = server.client
        start(server, items)
        first = ingest(server, items)[1]
        print(f"| First ingest | {first:.1f} | |", flush=True)
        for number in range(rounds):
            for row in random.Random(number).sample(range(count), changed):
                items[row] = replace(next(others), id=items[row].id)
            run, sent = timed(client.feeds.sync, _SOURCE, items)
            took = sent + timed(client.operations.settle)[1]
            assert run.changed == changed, run
            print(f"| Re-sync, {sent:.1f} s of it sending | {took:.1f} | {first / took:.1f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", choices=["ingest", "resync"])
    parser.add_argument("--items", type=int, help="100,000 for the ingest, 20,000 for re-syncs")
    parser.add_argument("--versions", nargs="+", default=["release", "today"])
    parser.add_argument("--unsettled", action="store_true", help="build no graph, tree or tags")
    parser.add_argument("--rounds", type=int, default=3, help="of re-syncs")
    parser.add_argument("--keep", type=Path, help="a new folder for the homes and logs")
    options = parser.parse_args()
    parts = {
        "ingest": partial(
            against_release,
            count=options.items or 100_000,
            versions=options.versions,
            settled=not options.unsettled,
        ),
        "resync": partial(resync, count=options.items or 20_000, rounds=options.rounds),
    }
    for name in [options.only] if options.only else parts:
        with tempfile.TemporaryDirectory(prefix="likewise-") as scratch:
            parts[name](options.data, keep=options.keep or Path(scratch))


if __name__ == "__main__":
    main()
