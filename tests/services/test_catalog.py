"""Catalogs, items, images and tag decisions."""

import io

import grpc
import pytest
from PIL import Image

from likewise import LikewiseError, NewItem, items
from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import images, item_fields, tables
from likewise_domain.image_keys import original_key, preview_key
from tests.photos import photo

Code = grpc.StatusCode
A, B, C = (photo(seed=seed) for seed in range(3))


def outcomes(results):
    return [pb.IngestOutcome.Name(r.outcome).rpartition("_")[2].lower() for r in results]


def states(client, item_id):
    tags = client.items.get(item_id).tags
    return {t.spelling: pb.TagState.Name(t.state).rpartition("_")[2].lower() for t in tags}


def code_of(call, *arguments):
    with pytest.raises(LikewiseError) as caught:
        call(*arguments)
    return caught.value.code


def test_ingest_is_an_upsert(client):
    first = [NewItem("007", [A, A, B], "Jug", ["Clay", "clay "], [["Home"]]), NewItem("7", [B])]
    assert outcomes(client.items.ingest(first)) == ["added", "added"]
    second = [first[0], NewItem("7", [C]), NewItem("8", [A])]
    assert outcomes(client.items.ingest(second)) == ["unchanged", "changed", "added"]
    jug = client.items.get("007")
    assert (jug.title, len(jug.image_hashes), states(client, "007")) == (
        "Jug",
        2,
        {"Clay": "given"},
    )
    assert [item.id for item in client.items.all(text="JUG")] == ["007"]
    assert client.catalogs.get().item_count == 3


def test_the_proto_the_table_and_the_conversion_name_the_same_fields():
    assert set(tables.items.c.keys()) == {"catalog", "id", *item_fields.FIELDS}
    assert set(pb.Item.DESCRIPTOR.fields_by_name) == {"id", "tags", *item_fields.SHOWN}


def test_bad_items_fail_alone_with_their_cause(client, tmp_path):
    (tmp_path / "own.png").write_bytes(A)
    own = str(tmp_path / "own.png")
    cases = {
        "truncated": NewItem("a", [A[:80]]),
        "no image": NewItem("b", []),
        "no id": NewItem(" ", [A]),
        "NUL": NewItem("c\0", [A]),
        "characters in a tag": NewItem("d", [A], tags=["x" * 300]),
        "send its data": NewItem("e", [pb.ImageInput(hash="../" * 5)]),
        "does not open": NewItem("f", [pb.ImageInput(reference=own)]),
        "not an http": NewItem("g", [f"file://{own}"]),
        "empty": NewItem("kept", [b"", A]),
    }
    results = client.items.ingest(cases.values())
    assert outcomes(results) == ["failed"] * 8 + ["added"]
    for cause, result in zip(cases, results, strict=True):
        assert cause in result.failures[0].reason
    assert [item.id for item in client.items.all()] == ["kept"]


def test_a_main_image_that_fails_once_is_not_lost(client, tmp_path):
    main = tmp_path / "main.png"
    main.write_bytes(A)
    client.items.ingest([NewItem("jug", [pb.ImageInput(reference=str(main), data=A), B])])
    before = client.items.get("jug").image_hashes
    main.unlink()
    (result,) = client.items.ingest([NewItem("jug", [main, B])])
    assert (outcomes([result]), len(result.failures)) == (["unchanged"], 1)
    assert client.items.get("jug").image_hashes == before


def test_an_item_too_large_for_one_message(client, monkeypatch):
    monkeypatch.setattr(items, "_LARGEST_IMAGE", len(A) + len(B) // 2)
    (result,) = client.items.ingest([NewItem("jug", [A, B, C[:-60]])])
    assert len(client.items.get("jug").image_hashes) == 2
    assert "truncated" in result.failures[0].reason


def test_a_batch_sent_twice_counts_once(client):
    request = pb.IngestItemsRequest(items=[NewItem("a", [A]).as_message()], request_id="once")
    first, again = client.rpc.catalog.IngestItems([request, request])
    assert outcomes(first.results) == outcomes(again.results) == ["added"]


def test_decisions_outlast_feeds_renames_and_deletion(client):
    jug = NewItem("jug", [A], tags=["Grey", "Old"])
    client.items.ingest([jug])
    client.items.reject_tag("old", ["jug"])
    client.items.accept_tag("Matte", ["jug"])
    client.items.rename_tag("grey", "Gray")
    client.items.delete(["jug"])
    assert list(client.items.tag_counts()) == []
    client.items.ingest([jug])
    assert states(client, "jug") == {"Gray": "given", "Matte": "accepted", "Old": "rejected"}
    assert [tag.tag for tag in client.items.tag_counts()] == ["gray", "matte"]
    client.items.withdraw_decision("old", ["jug"])
    assert [item.id for item in client.items.all(tag="OLD")] == ["jug"]


def test_a_deleted_items_photo_goes_unless_another_uses_it(client, system, monkeypatch):
    client.items.ingest([NewItem("a", [A, B]), NewItem("b", [B])])
    own, shared = client.items.get("a").image_hashes
    client.items.delete(["a"])
    assert code_of(client.items.image, own) == Code.NOT_FOUND
    context = system.contexts["catalog"]
    keys = {key(client.catalog, h) for key in (original_key, preview_key) for h in (own, shared)}

    def blobs():
        return {key for key, _ in context.blobs.list(context.blob_prefix(client.catalog))}

    images.forget_unused(context)
    assert blobs() == keys
    monkeypatch.setattr(images, "_KEPT_UNUSED_S", -1)
    images.forget_unused(context)
    assert blobs() == {key for key in keys if key.endswith(shared)}
    assert Image.open(io.BytesIO(client.items.image(shared, 32).data)).size == (32, 32)
    assert outcomes(client.items.ingest([NewItem("a", [A])])) == ["added"]
    assert client.items.image(own).media_type == "image/png"


def test_wrong_requests_get_their_status(client):
    client.items.ingest([NewItem("a", [A])])
    assert code_of(client.items.delete, ["a", "typo"]) == Code.NOT_FOUND
    assert code_of(client.items.accept_tag, " ", ["a"]) == Code.INVALID_ARGUMENT
    assert code_of(client.catalogs.create, client.catalog) == Code.ALREADY_EXISTS
    assert code_of(client.catalogs.create, "../up") == Code.INVALID_ARGUMENT
    assert (
        code_of(client.using(catalog="absent").items.ingest, [NewItem("a", [A])]) == Code.NOT_FOUND
    )
    assert client.items.get("a").id == "a"
