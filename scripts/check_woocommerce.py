"""Checks the round trip with a real WooCommerce, through its own exporter and importer.

FOLDER holds the shop: its `shop.py` has a context manager `woocommerce(empty_folder)`, which gives
a function with the verbs seed, export, import and dump.
"""

import argparse
import csv
import runpy
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from click.testing import CliRunner

from likewise import Client
from likewise_cli.main import cli
from likewise_cli.system import System
from likewise_runtime.settings import Settings
from tests.photos import photo

HATS, SHOES, DRESSES = (
    f"Clothing > {name}" for name in ("Hats, Caps & More", "Shoes", "Robes d'été")
)
GOWNS = "Clothing > Robes & jupes"
# Each of the export's list columns, and the fields that it stands for in a dump.
LISTS = {"Tags": ("tags", "tag_ids"), "Categories": ("category_ids",), "Upsells": ("upsell_ids",)}

State = dict[str, dict[str, Any]]
"""By product, all its stored fields and all its cells in an export."""


@dataclass
class Trip:
    shop: Callable[..., Any]
    client: Client
    folder: Path

    def likewise(self, *arguments: object) -> str:
        result = CliRunner().invoke(cli, ["--server", self.client.address, *map(str, arguments)])
        expect(result.exit_code == 0, f"likewise {arguments}: {result.exception}\n{result.output}")
        return result.output

    def state(self) -> State:
        self.shop("export", self.folder / "products.csv")
        state: State = self.shop("dump")
        for row in read(self.folder / "products.csv"):
            key = row["SKU"].removeprefix("'") or f"id:{row['ID']}"
            state[key] |= row | {name: values(row[name]) for name in LISTS}
            for unordered in ("Tags", "Categories", "tags", "tag_ids", "category_ids"):
                state[key][unordered] = set(state[key][unordered])
        return state

    def sync(self) -> State:
        state = self.state()
        self.likewise("ingest", self.folder / "products.csv", "--source", "shop")
        self.client.operations.settle()
        return state

    def export(self, *options: object) -> list[dict[str, str]]:
        self.likewise("export", "store", "--output", self.folder / "update.csv", *options)
        return read(self.folder / "update.csv")

    def load(self, name: str) -> State:
        counts, rows = self.shop("import", self.folder / name), len(read(self.folder / name))
        expect(counts["updated"] == rows == sum(counts.values()), f"{name}, {rows} rows: {counts}")
        return self.state()

    def edit(self, *rows: tuple[str, str, str]) -> None:
        """As the shop's owner: a SKU, a column and its cell."""
        for column in {column for _, column, _ in rows}:
            cells = [(sku, cell) for sku, name, cell in rows if name == column]
            with (self.folder / "edit.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("SKU", column), *cells])
            self.shop("import", self.folder / "edit.csv")


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def values(cell: str) -> list[str]:
    pieces = cell.removeprefix("'").replace("\\,", "\0").split(",")
    return [piece.strip().replace("\0", ",") for piece in pieces if piece]


def expect(holds: object, failure: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {failure}")


def compare(step: str, before: State, after: State, changes: State) -> None:
    """Every field of every product is as before, but for `changes`."""
    expect(after.keys() == before.keys(), f"{step}: products {after.keys() ^ before.keys()}")
    compared = 0
    for key, fields in before.items():
        changed = changes.get(key, {})
        wanted = fields | changed
        behind = {name for column in changed for name in LISTS[column]}
        for name in (wanted.keys() | after[key].keys()) - behind:
            got = after[key].get(name)
            expect(
                got == wanted.get(name), f"{step}: {key} {name} is {got}, not {wanted.get(name)}"
            )
            compared += 1
    print(
        f"ok  {step}: {len(changes)} of {len(before)} products changed, {compared:,} fields agree"
    )


def swapped(state: State, column: str, replace: dict[str, str]) -> State:
    found = {key: fields[column] for key, fields in state.items() if fields[column] & set(replace)}
    return {key: {column: {replace.get(v, v) for v in old}} for key, old in found.items()}


def check_tags(trip: Trip, before: State) -> None:
    expect(not trip.export(), "an untouched catalog has an update")
    expect(not trip.export("--categories"), "proposed groups were exported")
    print("ok  nothing decided, nothing exported: not proposed groups either")
    items, unnamed = trip.client.items, next(k for k, f in before.items() if k.startswith("id:"))
    items.accept_tag("hand-made, 100% & more", ["Hat-0", "Shoes-6", unnamed.removeprefix("id:")])
    items.reject_tag("Sale", ["Hat-1"])
    items.rename_tag("black & white", "Noir et blanc")
    items.rename_tag("-20%", "wool, fine")
    changes = swapped(before, "Tags", {"black & white": "Noir et blanc", "-20%": "wool, fine"})
    changes["Hat-1"]["Tags"].remove("Sale")
    for key in ("Hat-0", "Shoes-6", unnamed):
        changes.setdefault(key, {"Tags": set(before[key]["Tags"])})["Tags"].add(
            "hand-made, 100% & more"
        )
    trip.export("--remove-rejected")
    compare("tags accepted, rejected, renamed, merged", before, trip.load("update.csv"), changes)
    compare("undo of tags", before, trip.load("update.undo.csv"), {})
    trip.load("update.csv")


def check_filing(trip: Trip, before: State) -> None:
    expect(not trip.export("--remove-rejected"), "tags are exported a second time")
    trip.likewise("tree", "adopt")
    (trip.folder / "sorted.csv").write_text(
        f'id,category\nHat-3,"{HATS}"\nShoes-4,{SHOES} > Bottes\n', encoding="utf-8"
    )
    trip.likewise("sort", "import", trip.folder / "sorted.csv")
    dresses = next(node for node in trip.client.tree.nodes() if node.name == "Robes d'été")
    trip.likewise("tree", "rename", dresses.id, "Robes & jupes")
    trip.client.items.accept_tag(f"category:{HATS}", ["Shoes-5"])
    trip.client.operations.settle()
    trip.likewise("tree", "publish")
    changes = swapped(before, "Categories", {DRESSES: GOWNS}) | {
        "Hat-3": {"Categories": {HATS, "Sale"}},
        "Hat-2": {"Categories": {HATS}},
        "Shoes-4": {"Categories": {SHOES, f"{SHOES} > Bottes"}},
        "Shoes-5": {"Categories": {SHOES, HATS}},
    }
    trip.export("--published")
    compare(
        "misfiled, unfiled, new and renamed categories",
        before,
        after := trip.load("update.csv"),
        changes,
    )
    expect(after["Hat-2"]["category_ids"] == before["Hat-1"]["category_ids"], "a twin of Hats")
    compare("undo of categories", before, trip.load("update.undo.csv"), {})
    trip.load("update.csv")


def check_links(trip: Trip, before: State, own: dict[str, list[str]], below: int) -> State:
    """`own` are the links that the shop chose. Others must cost less than `below`."""
    step = f"related products under {below}"
    trip.export("--related", 3, "--related-filter", f"price < {below}")
    after = trip.load("update.csv")
    live = [key for key, f in before.items() if f["status"] == "publish" and not f["parent_id"]]
    for key in live:
        links, chosen = after[key]["Upsells"], own.get(key, [])
        expect(len(links) == 3 and key not in links, f"{step}: {key} links to {links}")
        expect(set(chosen) <= set(links), f"{step}: {key} lost one of {chosen}: {links}")
        expect({after[link]["id"] for link in links} == set(after[key]["upsell_ids"]), key)
        for link in set(links) - set(chosen):
            cheap = link in live and float(after[link]["price"]) < below
            expect(cheap, f"{step}: {key} links to {link}")
    compare(step, before, after, _changed(before, after, live))
    compare("undo of related products", before, trip.load("update.undo.csv"), {})
    return trip.load("update.csv")


def _changed(before: State, after: State, keys: Iterable[str]) -> State:
    links = {key: after[key]["Upsells"] for key in keys}
    return {key: {"Upsells": now} for key, now in links.items() if now != before[key]["Upsells"]}


def check(trip: Trip) -> None:
    looks = {"Hat": ("triangle", "red"), "Shoes": ("bars", "blue"), "Dress": ("disc", "green")}
    for kind, look in looks.items():
        (trip.folder / "photos" / kind).mkdir(parents=True)
        for seed in range(8):
            (trip.folder / "photos" / kind / f"{seed}.png").write_bytes(photo(*look, seed))
    trip.shop("seed", trip.folder / "photos")
    own = {"Hat-1": ["Shoes-5", "Dress-6"], "Dress-0": ["Hat-4"]}
    trip.edit(
        ("Hat-3", "Categories", f"{SHOES}, Sale"),
        ("Hat-2", "Categories", "Uncategorized"),
        *((sku, "Upsells", ", ".join(links)) for sku, links in own.items()),
    )
    check_tags(trip, trip.sync())
    check_filing(trip, trip.sync())
    before = trip.sync()
    expect(not trip.export("--categories"), "categories are exported a second time")
    print("ok  the shop's next export leaves no tag or category to update")
    first = check_links(trip, before, own, 99)
    own["Shoes-1"] = ["Dress-5"]
    trip.edit(("Shoes-1", "Upsells", ", ".join([*first["Shoes-1"]["Upsells"], "Dress-5"])))
    check_links(trip, trip.sync(), own, 13)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    driver = parser.parse_args().folder / "shop.py"
    if not driver.is_file():
        parser.error(f"there is no {driver}")
    woocommerce = runpy.run_path(str(driver.resolve()))["woocommerce"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        settings = Settings(home=folder / "home", allow_networks="127.0.0.1")
        with (
            woocommerce(folder) as shop,
            System(settings) as system,
            Client(system.address) as client,
        ):
            check(Trip(shop, client, folder))
    print("The round trip holds.")


if __name__ == "__main__":
    main()
