"""Compares what a cluster has with what it acknowledged. Nothing here helps it to catch up."""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator

from benchmarks.chaos.followers import Followers
from benchmarks.chaos.insistence import insist
from benchmarks.chaos.load import Load
from likewise import Client, attributes_of
from likewise.v1.catalog_pb2 import TAG_STATE_ACCEPTED
from likewise.v1.operations_pb2 import OPERATION_STATE_SUCCEEDED
from likewise_cli.cluster.local import LocalCluster
from tests.taxonomies import leaf_of

_CONVERGE_S = 600


def await_quiet(client: Client) -> list[str]:
    """Watches the backlog. Settling would hurry delayed work and retry failed work."""
    deadline = time.monotonic() + _CONVERGE_S
    while (left := insist(client.operations.backlog)).services or left.operations:
        if time.monotonic() > deadline:
            return [f"work is left after {_CONVERGE_S} s: {left}"]
        time.sleep(0.5)
    return []


def problems(
    cluster: LocalCluster, client: Client, load: Load, followers: Followers
) -> Iterator[str]:
    yield from _acknowledged(client, load)
    yield from _feed(client, load, followers.cursor)
    yield from followers.problems()
    yield from _sorted(client, load)
    yield from _derived(client, load)
    command = [sys.executable, "-m", "likewise_cli", "doctor", "--json"]
    environment = cluster.environment | {"LIKEWISE_HOME": str(cluster.folder / "homes" / "doctor")}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False)
    yield from (
        f"doctor: {f['subject']}: {f['detail']}" for f in json.loads(done.stdout) if not f["ok"]
    )


def _acknowledged(client: Client, load: Load) -> Iterator[str]:
    items = list(client.items.all())
    yield from _same("items", (item.id for item in items), load.items)
    if (counted := client.catalogs.get().item_count) != len(load.items):
        yield f"the catalog counts {counted} of {len(load.items)} items"
    yield from _same("answers", (answer.id for answer in client.answers.all()), load.answers)
    renames = (edit.description.rpartition("“")[2].strip("”") for edit in client.tree.edits())
    yield from _same("tree edits", renames, load.names)
    if load.names and (name := client.tree.node().node.name) != load.names[-1]:
        yield f"the tree's root is called {name!r}, not {load.names[-1]!r}"
    accepted = ((t.tag, i.id) for i in items for t in i.tags if t.state == TAG_STATE_ACCEPTED)
    yield from _same("tag decisions", accepted, load.decisions.items())
    prices = ((item.id, attributes_of(item)["price"]) for item in items if item.attributes)
    yield from _same("prices", prices, load.prices.items())
    if load.word_models:
        kinds = {encoder.kind for encoder in client.encoders.get().encoders}
        if kinds != {"photo"} | ({"lexical"} if load.word_models[-1] == "terms" else set()):
            yield f"the encoders are {sorted(kinds)} after a change to {load.word_models[-1]!r}"
    for training in map(client.operations.get, load.trainings):
        if training.state != OPERATION_STATE_SUCCEEDED:
            yield f"a training did not succeed: {training.error}"


def _feed(client: Client, load: Load, cursor: str) -> Iterator[str]:
    changes = list(client.changes.since(cursor))
    published = (change.version for change in changes if change.type == "menu.published")
    yield from _same("publications in the feed", published, load.publications)
    named = Counter((change.type, item) for change in changes for item in change.item_ids)
    if missed := Counter(load.followed) - named:
        yield f"the feed lacks {missed.total()} changes, such as {next(iter(missed))}"


def _sorted(client: Client, load: Load) -> Iterator[str]:
    status = client.sorting.status()
    if status.answer_count != len(load.sorted):
        yield f"sorting counts {status.answer_count} of {len(load.sorted)} answers"
    placed = {item: group for item, group in load.sorted if item in load.items}
    if status.confirmed_count != len(placed):
        yield f"{status.confirmed_count} items are confirmed, not {len(placed)}"
    leaves, names = leaf_of(client), {node.id: node.name for node in client.tree.nodes()}
    found = ((item, names.get(leaves.get(item))) for item in placed)
    yield from _same("sorted items", found, placed.items())


def _derived(client: Client, load: Load) -> Iterator[str]:
    yield from _same("vectors", client.search.vectors()[0], load.items)
    some = min(load.items)
    if len(load.items) <= 1000:
        found = (match.item_id for match in client.search.similar(some, 1000))
        yield from _same("search results", found, load.items - {some})
    for tag, item in load.decisions.items():
        found = (match.item_id for match in client.search.similar(some, tags=[tag]))
        yield from _same(f"search results for {tag}", found, {item} - {some})
    for item, price in load.prices.items():
        found = (match.item_id for match in client.search.similar(some, filter=f"price = {price}"))
        yield from _same(f"search results for the price {price}", found, {item} - {some})
    yield from _same("items in the tree", leaf_of(client), load.items)
    versions = {
        "live": client.metrics.live().version,
        "index": client.search.index().metric_version,
        "tree": client.tree.get().metric_version,
    }
    if len(set(versions.values())) > 1:
        yield f"metric versions differ: {versions}"
    tags = list(client.tags.export())
    yield from _same("items with tags", {tag.item_id for tag in tags}, load.items)
    accepted = ((tag.tag, tag.item_id) for tag in tags if tag.state == TAG_STATE_ACCEPTED)
    yield from _same("decisions in the tagger", accepted, load.decisions.items())


def _same(what: str, found: Iterable, expected: Iterable) -> Iterator[str]:
    have, want = Counter(iter(found)), Counter(iter(expected))
    if lost := want - have:
        yield f"{what}: {lost.total()} lost, such as {next(iter(lost))}"
    if extra := have - want:
        yield f"{what}: {extra.total()} doubled or unasked for, such as {next(iter(extra))}"
