"""Products in or under a right Google category, with the true kinds adopted as the menu."""

import argparse
import csv
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.reporting import print_header, print_row
from benchmarks.shops import SHOPS, shop_rows, true_path
from benchmarks.timing import timed
from likewise import Client, NewItem
from likewise_cli.system import System
from likewise_runtime.settings import Settings


def right_paths(data: Path, shop: str) -> dict[str, list[str]]:
    """By kind. They are model-labelled, and cover most kinds."""
    paths = defaultdict(list)
    with (data / "taxonomies" / "google-by-kind.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["set"] == shop:
                paths[row["kind"]].append(row["google_category"])
    return paths


def measure(client: Client, shop: str, data: Path, photos: bool) -> None:
    rows, right = shop_rows(shop, data), right_paths(data, shop)
    items = (
        NewItem(
            row["id"],
            [data / shop / row["image"]] if photos else [],
            title=row["title"],
            description=row.get("description", ""),
            categories=[true_path(shop, row)],
        )
        for row in rows
    )
    client.items.ingest(items, without_photos=not photos)
    client.operations.settle()
    client.operations.wait(client.tree.adopt())
    client.operations.settle()
    content = (data / "taxonomies" / "google.txt").read_bytes()
    seconds = timed(client.operations.wait, client.standards.load(content))[1]
    found = {item.item_id: item.category.path for item in client.standards.items()}
    scored = [(k, found[row["id"]]) for row in rows if (k := true_path(shop, row)[-1]) in right]
    wrong = Counter(
        (kind, path)
        for kind, path in scored
        if not any(f"{path} > ".startswith(f"{good} > ") for good in right[kind])
    )
    print_header("Shop", "In or under a right category", "Seconds")
    print_row(f"{shop}, {len(scored):,} scored", [1 - wrong.total() / len(scored), seconds])
    for (kind, path), count in wrong.most_common(8):
        print(f"  {count} of {kind}: {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--without-photos", action="store_true", help="quicker: words alone")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, System(Settings(home=home)) as system:
        for shop in SHOPS:
            with Client(system.address, catalog=shop) as client:
                client.catalogs.create(shop)
                measure(client, shop, options.data, not options.without_photos)


if __name__ == "__main__":
    main()
