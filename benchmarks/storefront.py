"""Look-alike search over HTTP against the same over gRPC, at 100,000 items."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from benchmarks import synthetic
from benchmarks.reporting import print_header
from benchmarks.search import TYPES, prepare
from benchmarks.served import Served, served
from benchmarks.timing import timed
from likewise_cli.cluster.processes import LOOPBACK

_SITE = "https://shop.example"
_TURN = 25

Search = Callable[[str], list[str]]


def ways(server: Served, key: str) -> dict[str, Search]:
    """Each keeps its connection open, and parses the reply."""
    connection = HTTPConnection(LOOPBACK, server.http_port)

    def matches(method: str, path: str, body: bytes | None, headers: dict[str, str]) -> list[dict]:
        connection.request(method, path, body, headers)
        return json.loads(connection.getresponse().read())["matches"]

    def grpc(item_id: str) -> list[str]:
        return [match.item_id for match in server.client.search.similar(item_id)]

    def connect(item_id: str) -> list[str]:
        path = "/likewise.v1.SearchService/SearchSimilar"
        body, headers = json.dumps({"item_id": item_id}), {"content-type": "application/json"}
        return [match["itemId"] for match in matches("POST", path, body.encode(), headers)]

    def storefront(item_id: str, **query: str) -> list[str]:
        path = f"/v1/catalogs/default/items/{item_id}/similar?{urlencode({'key': key} | query)}"
        found = matches("GET", path, None, {"origin": _SITE})
        assert all(match["title"] and match["attributes"].keys() == TYPES.keys() for match in found)
        return [match["item_id"] for match in found]

    return {
        "gRPC: ids and distances": grpc,
        "Connect: the same as JSON": connect,
        "Storefront: also titles, image URLs and four attributes": storefront,
        "The same with a filter that keeps 1%": lambda one: storefront(one, filter="price < 11"),
    }


def compare(server: Served, ids: list[str]) -> None:
    """The ways take turns, a few queries at a time, so that all meet the same load."""
    keys = server.client.publishable_keys
    key = keys.create("benchmark", _SITE, list(TYPES), rate_limit=1e6).key
    searches = ways(server, key)
    runs: dict[str, list] = {name: [] for name in searches}
    cpu = dict.fromkeys(searches, 0.0)
    for item_id in ids:
        server.client.search.similar(item_id)  # Or the first way alone would read from the disk.
    for start in range(0, len(ids), _TURN):
        for name, search in searches.items():
            before = time.process_time() + sum(server.process.cpu_times()[:2])
            runs[name] += [timed(search, item_id) for item_id in ids[start : start + _TURN]]
            cpu[name] += time.process_time() + sum(server.process.cpu_times()[:2]) - before
    keys.revoke(key)
    plain, *others, _ = ([found for found, _ in run] for run in runs.values())
    assert all(found == plain for found in others)
    times = {n: 1000 * np.percentile([t for _, t in run], [50, 99]) for n, run in runs.items()}
    least = next(iter(times.values()))[0]
    print_header("Way", "p50, ms", "p99, ms", "Against gRPC", "CPU, both sides, ms")
    for name, (middle, worst) in times.items():
        spent = 1000 * cpu[name] / len(ids)
        print(f"| {name} | {middle:.2f} | {worst:.1f} | {middle / least:.2f}x | {spent:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=1000, help="of each way")
    parser.add_argument("--keep", type=Path, help="a folder for the home and logs, or a kept one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="likewise-") as scratch:
        folder = options.keep or Path(scratch)
        if not (folder / "home").exists():
            prepare(options.data, folder, options.items)
        with served(options.data, folder) as server:
            server.client.operations.settle()
            rows = np.random.default_rng(0).choice(options.items, options.queries)
            compare(server, [synthetic.item_id(row) for row in rows])


if __name__ == "__main__":
    main()
