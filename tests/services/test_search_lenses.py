"""What search learns from the services above it: lenses, their metrics and their trees."""

import grpc
import pytest
import sqlalchemy as sa

from likewise import LikewiseError
from likewise.v1 import search_pb2 as pb
from likewise_runtime.tables import outbox
from likewise_search import live_metrics, tables
from tests.photos import photo

ASKS = (
    lambda search: search.similar("disc-red-0"),
    lambda search: search.similar("nobody"),
    lambda search: search.similar(photo()),
    lambda search: search.similar("disc-red-0", node_id="root"),
    lambda search: search.index(),
    lambda search: search.vectors(),
)


def test_an_unknown_lens_is_not_found_and_a_new_one_is_merely_empty(stocked, system):
    lens = stocked.using(lens="shape")
    for ask in ASKS:
        with pytest.raises(LikewiseError, match="no lens 'shape'") as caught:
            ask(lens.search)
        assert caught.value.code == grpc.StatusCode.NOT_FOUND

    with system.contexts["search"].lock(stocked.catalog):
        stocked.lenses.create("shape", "Which has the same shape?")
        assert lens.search.similar(photo()) == []
        assert lens.search.index().item_count == 0
        with pytest.raises(LikewiseError, match="not indexed yet"):
            lens.search.similar("disc-red-0")
    stocked.operations.settle()
    assert lens.search.similar("disc-red-0") == stocked.search.similar("disc-red-0")


def test_a_search_within_a_node_sees_an_edit_at_once(stocked):
    leaf = next(node.id for node in stocked.tree.nodes() if not node.child_count)
    stocked.tree.publish()
    before = set(stocked.tree.items(leaf))
    query, moved = sorted(set(stocked.tree.items()) - before)[:2]
    stocked.tree.move_items([moved], leaf)

    def found(**filters):
        return {m.item_id for m in stocked.search.similar(query, 100, node_id=leaf, **filters)}

    assert found() == before | {moved}
    assert found(published=True) == before
    with pytest.raises(LikewiseError, match="nowhere") as caught:
        stocked.search.similar(query, node_id="nowhere")
    assert caught.value.code == grpc.StatusCode.NOT_FOUND


def test_a_metric_that_was_overtaken_is_ignored(client, system):
    for sequence, version in ((5, 0), (4, 3), (5, 0)):
        told = pb.SetLiveMetricRequest(
            catalog=client.catalog, lens="default", sequence=sequence, metric_version=version
        )
        system.peers.search.SetLiveMetric(told)
        with system.records.read() as sql:
            assert live_metrics.get(sql, client.catalog, "default").metric_version == 0


def test_a_promotion_that_the_first_release_left_waiting_is_followed(stocked, system):
    stocked.lenses.create("shape", "Which has the same shape?")
    stocked.operations.settle()
    named = {"catalog": stocked.catalog, "lens": "shape"}
    event = {"topic": "metric.promoted", "consumer": "search", "item_ids": [], "item_count": 0}
    with system.records.write() as sql:
        for table in (tables.indexes, tables.live_metrics):
            sql.execute(sa.delete(table).filter_by(**named))
        sql.execute(outbox.insert().values(**named, **event, origin=1))
    system.records.announce("search")
    stocked.operations.settle()
    assert stocked.using(lens="shape").search.index().item_count == 36
