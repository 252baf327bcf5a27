"""Search over gRPC at 100,000 items: plain, under filters, and for every item at once."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import sqlalchemy as sa

from benchmarks import synthetic
from benchmarks.data import catalog_rows
from benchmarks.reporting import print_header
from benchmarks.scale import ANSWERS, prepare_seeded, simulated_answers
from benchmarks.served import Served, served
from benchmarks.timing import timed
from likewise import Client
from likewise.attributes import set_attributes
from likewise.search import quote
from likewise.v1.catalog_pb2 import Item
from likewise_catalog import tables
from likewise_core.neighbours import nearest
from likewise_runtime.names import DEFAULT
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import open_records

TYPES = {"price": "number", "in_stock": "flag", "brand": "text", "type": "text"}
LIMIT = 10
_LOOPED = 2000
_CHECKED = 1000
_WARM_UP = 1000
_SPINNING_S = 0.3
"""NumPy's threads keep the cores busy for a while after its turn."""

Columns = dict[str, np.ndarray]


def columns(data: Path, count: int) -> Columns:
    """Prices and stock are random. A type goes with the look; a brand starts the title."""
    rng, rows = np.random.default_rng(0), catalog_rows(synthetic.SOURCE, data)
    return {
        "id": np.array([synthetic.item_id(number) for number in range(count)]),
        "price": rng.integers(100, 100_100, count) / 100,
        "in_stock": rng.random(count) < 0.8,
        "brand": np.resize([row["title"].split()[0].lower() for row in rows], count),
        "type": np.resize([row["type"] for row in rows], count),
    }


def prepare(data: Path, folder: Path, count: int) -> None:
    prepare_seeded(data, folder, count)
    known, rows = {name: cells.tolist() for name, cells in columns(data, count).items()}, []
    for row, item_id in enumerate(known["id"]):
        set_attributes(item := Item(), {name: known[name][row] for name in TYPES})
        rows.append({"item": item_id, "attributes": item.SerializeToString(deterministic=True)})
    records = open_records(Settings(home=folder / "home"))
    with records.write() as sql:
        sql.execute(tables.items.update().filter_by(catalog=DEFAULT, id=sa.bindparam("item")), rows)
        named = [{"catalog": DEFAULT, "name": name, "type": kind} for name, kind in TYPES.items()]
        sql.execute(tables.attribute_types.insert(), named)
    records.close()


def settle_without_tags(client: Client) -> None:
    """Tagging every item would take longer than all that is measured here."""
    while fits := [o for o in client.operations.backlog().operations if o.service == "tagging"]:
        client.operations.cancel(fits[-1].id)
    client.operations.settle()


def filters(client: Client, known: Columns) -> dict[str, np.ndarray]:
    """Each with the items that it keeps."""
    price, stock = known["price"], known["in_stock"]

    def keeping(name: str, share: float) -> tuple[str, np.ndarray]:
        values, counts = np.unique(known[name], return_counts=True)
        value = values[np.abs(counts / len(price) - share).argmin()]
        return f"{name} = {quote(value)}", known[name] == value

    brand, rare, common = keeping("brand", 0.01), keeping("type", 0.01), keeping("type", 0.1)
    commonest = keeping("type", 1)
    node = min(client.tree.nodes(), key=lambda node: abs(node.size / len(price) - 0.01))
    return dict(
        [
            ("", np.ones(len(price), bool)),
            ("price < 11", price < 11),
            ("price < 13.5 AND in_stock = true", (price < 13.5) & stock),
            brand,
            rare,
            (f"{common[0]} AND price < 70", common[1] & (price < 70)),
            (f"node = {node.id}", np.isin(known["id"], list(client.tree.items(node.id)))),
            ("price < 101", price < 101),
            common,
            (f"NOT {commonest[0]}", ~commonest[1]),
            ("in_stock = true", stock),
        ]
    )


def exact_lists(vectors: np.ndarray, rows: np.ndarray, kept: np.ndarray) -> list[set[int]]:
    others = np.flatnonzero(kept)
    found = others[nearest(vectors[rows], vectors[others], LIMIT + 1)[0]]
    return [set(some[some != row][:LIMIT].tolist()) for row, some in zip(rows, found, strict=True)]


def recall(found: list[list[str]], truths: list[set[int]], ids: np.ndarray) -> float:
    pairs = zip(found, truths, strict=True)
    return sum(len(set(got) & set(ids[list(truth)])) for got, truth in pairs) / LIMIT / len(found)


def searches(server: Served, known: Columns, vectors: np.ndarray, queries: int) -> None:
    """The kinds of search take turns, a few queries at a time, so that all meet the same load."""
    client, ids, norms = server.client, known["id"], (vectors**2).sum(axis=1)
    rows = np.random.default_rng(1).choice(len(ids), queries)
    kept = filters(client, known)

    def search(expression: str, row: int) -> list[str]:
        return [m.item_id for m in client.search.similar(str(ids[row]), filter=expression)]

    def exact(row: int) -> np.ndarray:
        return np.argpartition(norms - 2 * (vectors @ vectors[row]), LIMIT + 1)[: LIMIT + 1]

    ways: dict[str, Callable] = {text: partial(search, text) for text in kept} | {"NumPy": exact}
    runs: dict[str, list] = {name: [] for name in ways}
    cpu = dict.fromkeys(ways, 0.0)
    for row in range(0, len(ids), len(ids) // _WARM_UP or 1):
        search("", row)
    for some in np.array_split(rows, max(1, queries // 25)):
        time.sleep(_SPINNING_S)
        for name, way in ways.items():
            before = cpu_seconds([server.process])
            runs[name] += [timed(way, row) for row in some]
            cpu[name] += 1000 * (cpu_seconds([server.process]) - before) / queries
    times = {n: 1000 * np.percentile([t for _, t in run], [50, 99]) for n, run in runs.items()}
    figures = "p50, ms", "p99, ms", "Against none", "Mean CPU time, ms", "Recall@10", "Full pages"
    print_header("Filter", "Keeps", *figures)
    for text, keeps in kept.items():
        found, (middle, worst) = [got for got, _ in runs[text]], times[text]
        share = recall(found, exact_lists(vectors, rows, keeps), ids)
        full = np.mean([len(got) == LIMIT for got in found])
        print(
            f"| {f'`{text}`' if text else 'None'} | {keeps.mean():.1%} | {middle:.2f} "
            f"| {worst:.1f} | {middle / times[''][0]:.2f}x | {cpu[text]:.2f} "
            f"| {share:.3f} | {full:.0%} |"
        )
    middle = times["NumPy"][0]
    print(
        f"\nExact NumPy search: p50 {middle:.2f} ms, {middle / times[''][0]:.1f}x the first row; "
        f"{cpu['NumPy']:.2f} ms of CPU time",
        flush=True,
    )


def cpu_seconds(others: list[psutil.Process]) -> float:
    """Of this process and the others."""
    return time.process_time() + sum(sum(process.cpu_times()[:4]) for process in others)


def spent(server: Served, work: Callable[[], list]) -> tuple[list, np.ndarray]:
    """Seconds by the clock, and of CPU time in the client, the server and its workers."""

    def now() -> np.ndarray:
        processes = [server.process, *server.process.children(recursive=True)]
        return np.array([time.perf_counter(), cpu_seconds(processes)])

    before = now()
    return work(), now() - before


def related(server: Served, known: Columns, vectors: np.ndarray) -> None:
    client, ids = server.client, known["id"]
    rows = np.random.default_rng(2).choice(len(ids), _LOOPED, replace=False)
    print_header("Related items", "Seconds", "A loop", "Faster by", "In CPU time", "Recall@10")
    for text, keeps in (("", np.ones(len(ids), bool)), ("in_stock = true", known["in_stock"])):
        one = partial(client.search.similar, filter=text)
        _, loop = spent(server, partial(list, map(one, ids[rows].tolist())))
        loop *= len(ids) / _LOOPED
        lists, took = spent(server, partial(list, client.search.related(LIMIT, filter=text)))
        found = {one.item_id: one.related_ids for one in lists}
        assert len(found) == len(ids) and {len(got) for got in found.values()} == {LIMIT}
        checked = rows[:_CHECKED]
        share = recall([found[i] for i in ids[checked]], exact_lists(vectors, checked, keeps), ids)
        print(
            f"| {f'`{text}`' if text else 'No filter'} | {took[0]:.1f} | {loop[0]:.0f} "
            f"| {loop[0] / took[0]:.1f}x | {loop[1] / took[1]:.1f}x | {share:.3f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=500, help="of each kind")
    parser.add_argument("--only", choices=["searches", "related"])
    parser.add_argument("--learned", action="store_true", help="train a metric first")
    parser.add_argument("--keep", type=Path, help="a folder for the home and logs, or a kept one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="likewise-") as scratch:
        folder = options.keep or Path(scratch)
        if not (folder / "home").exists():
            prepare(options.data, folder, options.items)
        with served(options.data, folder) as server:
            settle_without_tags(server.client)
            if options.learned and not server.client.search.index().metric_version:
                server.client.answers.add(simulated_answers(options.data, options.items, ANSWERS))
                server.client.operations.wait(server.client.metrics.train(promote=True))
                settle_without_tags(server.client)
            known = columns(options.data, options.items)
            names, vectors = server.client.search.vectors()
            row_of = {name: row for row, name in enumerate(names)}
            vectors = vectors[[row_of[name] for name in known["id"]]]
            if options.only != "related":
                searches(server, known, vectors, options.queries)
            if options.only != "searches":
                related(server, known, vectors)


if __name__ == "__main__":
    main()
