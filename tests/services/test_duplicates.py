import io
import json

import pytest
from PIL import Image, ImageOps

from likewise import LikewiseError, NewItem
from likewise.v1 import search_pb2 as pb
from likewise.v1.operations_pb2 import WatchOperationRequest
from tests.photos import photo


def groups(client):
    return [" ".join(group.item_ids) for group in client.search.duplicates()]


def look(client):
    return client.operations.result(client.search.find_duplicates(), pb.DuplicateScan)


def last_look(client):
    return client.rpc.search.ListDuplicateGroups(pb.ListDuplicateGroupsRequest()).scan


def test_a_look_waits_for_earlier_photos_and_says_when_it_is_out_of_date(client, system):
    assert not last_look(client).ListFields()
    with system.records.lock("embedding", "#events", client.catalog):
        client.items.ingest([NewItem(name, [photo()]) for name in "ab"])
        operation = client.search.find_duplicates()
        watch = changes_of(client, operation)
        assert "Waiting" in next(o.stage for o in watch if o.stage)
    scan = client.operations.result(operation, pb.DuplicateScan)
    assert (scan.item_count, scan.skipped_item_count, groups(client)) == (2, 0, ["a b"])
    client.items.delete(["b"])
    client.operations.settle(["embedding", "search"])
    assert last_look(client) == scan and groups(client) == []
    client.items.ingest([NewItem("c", [photo()])])
    client.operations.settle(["embedding", "search"])
    assert last_look(client).outdated
    look(client)
    assert not last_look(client).outdated and groups(client) == ["a c"]


def changes_of(client, operation):
    request = WatchOperationRequest(operation_id=operation.id)
    return (change.operation for change in client.rpc.operations.WatchOperation(request))


def test_a_larger_copy_with_margins_is_the_same_photo_and_a_similar_product_is_not(client):
    file, original = io.BytesIO(), Image.open(io.BytesIO(photo("triangle")))
    ImageOps.expand(original.resize((200, 200)), (60, 0), "white").save(file, "JPEG")
    photos = {"a": photo("triangle"), "copy": file.getvalue(), "similar": photo("triangle", seed=3)}
    client.items.ingest([NewItem(name, [content]) for name, content in photos.items()])
    client.operations.wait(client.search.find_duplicates(0.15))
    (group,) = client.search.duplicates()
    assert group.item_ids == ["a", "copy"] and group.distance > 0.15


def test_part_of_a_group_is_dismissed_and_dismissals_are_undone_in_any_order(client, likewise):
    client.items.ingest([NewItem(name, [photo()]) for name in "abcd"])
    look(client)
    first = likewise("dismissals", "add", "a", *(f"--from={i}" for i in "bcd")).stdout.split()[-1]
    assert groups(client) == ["b c d"]
    look(client)
    assert groups(client) == ["b c d"]
    second = client.search.dismiss_duplicates(["b", "c", "d"])
    assert groups(client) == []
    listed = json.loads(likewise("dismissals", "list", "--json").stdout)
    assert [(d["id"], d["item_ids"]) for d in listed] == [(second, [*"bcd"]), (first, ["a"])]

    client.search.undo_dismissal(first)
    assert groups(client) == ["a b"]
    client.items.delete(["d"])
    client.operations.settle(["embedding", "search"])
    assert likewise("dismissals", "undo", second).exit_code == 0
    assert groups(client) == ["a b c"]
    with pytest.raises(LikewiseError, match="undone already"):
        client.search.undo_dismissal(second)
