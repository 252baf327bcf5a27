"""A program that follows the change feed ends up with what the catalog has."""

import json
import threading
from dataclasses import replace

import grpc
import pytest

from likewise import Client, LikewiseError
from likewise.v1 import catalog_pb2
from likewise_catalog.webhooks import queue
from likewise_cli.system import System
from likewise_runtime.settings import Settings
from tests.photos import products

_CARRIED = (catalog_pb2.TAG_STATE_GIVEN, catalog_pb2.TAG_STATE_ACCEPTED, catalog_pb2.TAG_STATE_AUTO)


class Follower:
    """Knows the state at its last look, and checks that the feed names whatever differs since."""

    def __init__(self, client):
        self.client, self.cursor, self.state = client, client.changes.cursor(), {}

    def look(self):
        self.client.operations.settle()
        new = list(self.client.changes.since(self.cursor))
        self.cursor = new[-1].id if new else self.cursor
        named = {
            (topic, item)
            for change in new
            for topic in self._topics(change)
            for item in change.item_ids
        }
        before, self.state = self.state, self._state()
        differing = {key for key in before | self.state if before.get(key) != self.state.get(key)}
        assert differing <= named
        return new, {topic for topic, _ in differing}

    def _topics(self, change):
        if change.type == "placements.changed":
            return ["published" if change.published else "draft"]
        return ["tags"]

    def _state(self):
        state = {}
        for scored in self.client.tags.export():
            if scored.state in _CARRIED:
                state.setdefault(("tags", scored.item_id), set()).add(scored.tag)
        for name in ("draft", "published"):
            try:
                nodes = [self.client.tree.export(published=name == "published")]
            except LikewiseError:
                continue
            for node in nodes:
                nodes += node.get("children", [])
                state |= {(name, item): node["id"] for item in node.get("items", [])}
        return state


def types(changes):
    return {change.type for change in changes}


def switches(changes):
    return [change.version for change in changes if change.type == "metric.changed"]


def test_the_feed_names_every_item_whose_tags_or_place_differ(client, likewise):
    follower = Follower(client)
    tagged = [replace(item, title="", categories=[]) for item in products(5, tagged=True)]
    client.feeds.sync("first.csv", [*tagged, *products(1, first=5)])
    new, _ = follower.look()
    (finished,) = (change.import_run for change in new if change.type == "import.finished")
    assert (finished.source, finished.added) == ("first.csv", 54)
    assert 0 not in switches(new)
    assert switches(new)[-1] == client.search.index().metric_version
    assert follower.look() == ([], set())

    for precision in (0.5, 0.999, 0.5):
        client.tags.configure(precision=precision)
        new, differing = follower.look()
    assert differing == {"tags"} and all(change.automatic for change in new)
    assert {item[-1] for change in new for item in change.item_ids} == {"5"}

    version = client.tree.publish().version
    new, _ = follower.look()
    assert [(c.lens, c.version) for c in new if c.type == "menu.published"] == [
        ("default", version)
    ]

    client.items.ingest(products(1, first=6)[:2])
    client.items.delete(["bars-red-5"])
    client.items.accept_tag("sale", ["disc-red-0"])
    new, differing = follower.look()
    assert differing == {"tags", "draft", "published"} and "items.deleted" in types(new)
    assert ("tags", "disc-red-6") in follower.state

    client.sorting.import_placements([("disc-red-1", ["Offers"]), ("bars-red-1", ["Offers"])])
    assert "draft" in follower.look()[1]

    client.metrics.roll_back(0)
    assert switches(follower.look()[0]) == [0]

    lines = likewise("changes", "--json", "--type", "menu.published").stdout.splitlines()
    assert [json.loads(line)["version"] for line in lines] == [version]
    assert "first.csv: 54 added" in likewise("changes").stdout
    assert likewise("changes", "--after", follower.cursor).stdout == ""


def test_a_watcher_goes_on_across_a_restart_and_old_changes_expire(tmp_path):
    settings = Settings(home=tmp_path, shutdown_seconds=3600)
    seen, arrived = [], threading.Semaphore(0)

    def watch(cursor):
        for change in client.changes.watch(cursor, types=["import.finished"]):
            seen.append(change)
            arrived.release()
            if len(seen) == 3:
                return

    with System(settings) as first:
        client = Client(first.address)
        threading.Thread(target=watch, args=[client.changes.cursor()], daemon=True).start()
        client.feeds.sync("before", [])
        assert arrived.acquire(timeout=120)
    with System(settings) as elsewhere, Client(elsewhere.address) as other:
        other.feeds.sync("meanwhile", [])
    port = int(first.address.rpartition(":")[2])
    with System(settings.model_copy(update={"port": port})) as again, client:
        assert arrived.acquire(timeout=120)
        client.feeds.sync("after", [])
        assert arrived.acquire(timeout=120)
        assert [change.import_run.source for change in seen] == ["before", "meanwhile", "after"]

        context = again.contexts["catalog"]
        queue.expire(context)
        assert list(client.changes.since()) == seen
        queue.expire(replace(context, settings=Settings(change_days=1e-9)))
        assert list(client.changes.since()) == seen[-1:]
        with pytest.raises(LikewiseError, match="too old") as refusal:
            next(client.changes.watch(seen[0].id))
        assert refusal.value.code == grpc.StatusCode.OUT_OF_RANGE
