"""Changes of price and stock a second, until searchable: `items patch` against `ingest`.

python -m benchmarks.patch --data DIR [--products 200] [--copies 50] [--rounds 3]
"""

import argparse
import csv
import itertools
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from likewise import Client
from likewise.v1.catalog_pb2 import INGEST_OUTCOME_CHANGED
from likewise_cli.commands.ingest import ingest_source
from likewise_cli.commands.patches import send_patches
from likewise_cli.main import tune_interpreter
from likewise_cli.system import System
from likewise_formats.patches import open_patches
from likewise_formats.sources import SourceOptions, open_source
from likewise_formats.tables import TableOptions
from likewise_runtime.settings import Settings
from tests.image_host import ImageHost

PATCHED = ["id", "price", "availability"]
WHOLE = [*PATCHED, "image", "title", "description", "brand", "category"]

Rows = list[dict[str, str]]


def products(folder: Path, count: int, copies: int) -> Rows:
    """Copies share their photo's file, which keeps the first, untimed ingest short."""
    with (folder / "catalog.csv").open(encoding="utf-8", newline="") as file:
        rows = list(itertools.islice(csv.DictReader(file), count))
    return [
        row
        | {"id": f"{row['id']}-{copy}", "image": f"{row['image']}?copy={copy}"}
        | {"category": f"{row['department']} > {row['kind']}"}
        for copy in range(copies)
        for row in rows
    ]


def write(path: Path, rows: Rows, header: list[str], change: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, header, extrasaction="ignore")
        writer.writeheader()
        for number, row in enumerate(rows):
            stock = "in stock" if (number + change) % 5 else "out of stock"
            writer.writerow(row | {"price": f"{number + change}.50", "availability": stock})


def patch(client: Client, path: Path) -> int:
    with open_patches(path, client.items.attribute_types(), TableOptions()) as file:
        counts, _ = send_patches(client, file)
    client.operations.settle()
    return counts[INGEST_OUTCOME_CHANGED]


def resend(client: Client, image_root: str, path: Path) -> int:
    with open_source(path, SourceOptions(image_root=image_root)) as source:
        return ingest_source(client, source).run.changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--products", type=int, default=200, help="from marketplace")
    parser.add_argument("--copies", type=int, default=50, help="of each product")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    tune_interpreter()
    folder = arguments.data / "marketplace"
    linked = products(folder, arguments.products, arguments.copies)
    local = [row | {"image": row["image"].partition("?")[0]} for row in linked]
    with (
        tempfile.TemporaryDirectory() as home,
        ImageHost() as host,
        System(Settings(home=home, allow_networks="127.0.0.1")) as system,
        Client(system.address) as client,
    ):
        photos = {row["image"]: (folder / row["image"]).read_bytes() for row in local}
        host.routes = {f"/{row['image']}": photos[row["image"].partition("?")[0]] for row in linked}
        ways: dict[str, tuple[Rows, list[str], Callable[[Path], int]]] = {
            "Feed, photos as files": (local, WHOLE, partial(resend, client, str(folder))),
            "Feed, photos as URLs": (linked, WHOLE, partial(resend, client, host.url)),
            "Patch": (local, PATCHED, partial(patch, client)),
        }
        path, changes = Path(home) / "input.csv", itertools.count()
        seconds: dict[str, list[tuple[float, float]]] = {name: [] for name in ways}
        for name, (rows, header, send) in ways.items():
            for round_number in range(arguments.rounds + 1):
                write(path, rows, header, change := next(changes))
                wall, cpu = time.perf_counter(), time.process_time()
                changed = send(path)
                if round_number:  # The first one stores the items, or learns the URLs' ETags.
                    seconds[name].append((time.perf_counter() - wall, time.process_time() - cpu))
                    assert changed == len(rows), changed
                wanted = f"price = {len(rows) - 1 + change}.5"
                (last,) = client.search.similar(rows[0]["id"], filter=wanted)
                assert last.item_id == rows[-1]["id"]
    medians = {
        name: [statistics.median(kind) for kind in zip(*pairs, strict=True)]
        for name, pairs in seconds.items()
    }
    patch_wall, patch_cpu = medians["Patch"]
    print(f"{len(local):,} items; medians of {arguments.rounds} rounds")
    print("| Sent as | Items a second | CPU an item (µs) | Patch is faster by | in CPU time |")
    print("| --- " * 5 + "|")
    for name, (wall, cpu) in medians.items():
        print(
            f"| {name} | {len(local) / wall:,.0f} | {cpu / len(local) * 1e6:.0f} "
            f"| {wall / patch_wall:.1f}x | {cpu / patch_cpu:.1f}x |"
        )


if __name__ == "__main__":
    main()
