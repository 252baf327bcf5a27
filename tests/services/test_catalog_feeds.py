"""Named sources, pruning, URLs, uploads and store exports, through the API."""

import zipfile
from datetime import UTC, datetime

import grpc
import pytest

from likewise import Client, LikewiseError, NewItem
from likewise.answers import NewAnswer
from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import import_job
from likewise_cli.system import System
from likewise_runtime.errors import Unavailable
from likewise_runtime.settings import Settings
from tests.image_host import ImageHost
from tests.photos import photo

PHOTO = photo()


def listed(ids):
    return [NewItem(item_id, [photo(seed=item_id)]) for item_id in ids]


def ids_of(client):
    return "".join(item.id for item in client.items.all())


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def imported(client, upload_id, *options, **choices):
    operation = client.feeds.import_upload(upload_id, *options, **choices)
    return client.operations.result(operation, pb.Import)


def exported(client, *store, **choices):
    result = client.operations.result(client.feeds.export_store(*store, **choices), pb.StoreExport)
    files = (client.feeds.download_export(result.id, name) for name in ("update", "undo"))
    return result, *(b"".join(pieces).decode().splitlines()[1:] for pieces in files)


def test_prune_removes_only_what_its_source_dropped(client):
    client.feeds.sync("shop", listed("abcde"))
    client.feeds.sync("outlet", listed("ex"))
    client.items.ingest(listed("y"))
    run = client.feeds.sync("shop", [*listed("af"), NewItem("b", [b"damaged"]), NewItem("g", [])])
    assert (run.added, run.unchanged, run.failed, run.stored) == (1, 1, 2, 3)
    assert ids_of(client) == "abcdefxy"
    assert client.feeds.prune(run.id).removed == client.feeds.prune(run.id).removed == 2
    assert ids_of(client) == "abefxy"
    assert client.feeds.prune(client.feeds.sync("outlet", listed("x")).id).removed == 1
    assert ids_of(client) == "abfxy"


@pytest.mark.parametrize("now", ["a", "", "wxyz"], ids=["cut short", "empty", "new ids"])
def test_dropping_most_of_a_catalog_needs_confirmation(client, now):
    client.feeds.sync("shop", listed("abcd"))
    run = client.feeds.sync("shop", listed(now))
    assert "of the catalog's 4 items" in client.feeds.prune(run.id).prune_refusal
    assert ids_of(client).startswith("abcd")
    assert not client.feeds.prune(run.id, confirm=True).prune_refusal
    assert ids_of(client) == now


def test_a_partial_import_cannot_prune(client):
    client.feeds.sync("shop", listed("abc"))
    for partial in ({"total": 3}, {"retry": True}):
        run = client.feeds.sync("shop", listed("ab"), **partial)
        with pytest.raises(LikewiseError, match="whole source"):
            client.feeds.prune(run.id, confirm=True)
    assert ids_of(client) == "abc"


def test_a_slower_earlier_import_drops_nothing_from_a_later_one(client):
    slow = client.rpc.catalog.CreateImport(pb.CreateImportRequest(source="shop", total=1))
    run = client.feeds.sync("shop", listed("abc"))
    list(client.items.ingest_stream(listed("a"), slow.import_run.id))
    assert client.feeds.prune(run.id).removed == 0


def test_an_id_that_returns_regains_answers_and_decisions(client):
    client.feeds.sync("shop", listed("abc"))
    client.answers.add([NewAnswer("a", "b", "c")])
    client.items.accept_tag("round", ["c"])
    assert client.feeds.prune(client.feeds.sync("shop", listed("ab")).id).removed == 1
    client.feeds.sync("shop", listed("abc"))
    assert [tag.tag for tag in client.items.get("c").tags] == ["round"]
    assert len(list(client.answers.all())) == 1


def test_the_server_refuses_loopback_by_default(client):
    with ImageHost() as host:
        host.routes["/a"] = PHOTO
        (result,) = client.items.ingest([NewItem("a", [f"{host.url}/a"])])
    assert "--allow-network 127.0.0.1" in result.failures[0].reason
    assert host.log == []


def test_urls_are_downloaded_once_and_then_only_if_changed(tmp_path):
    settings = Settings(home=tmp_path, allow_networks="127.0.0.1")
    with System(settings) as system, Client(system.address) as client, ImageHost() as host:
        host.routes |= {"/a": PHOTO, "/b": photo(seed=1), "/page": b"<html>Sign in"}
        paths = {"a": ["a", "404"], "b": ["b", "a"], "c": ["page"]}
        items = [NewItem(i, [f"{host.url}/{path}" for path in paths[i]]) for i in paths]
        run = client.feeds.sync("shop", items)
        failures = [(f.item_id, f.reason, f.item_stored) for f in client.feeds.failures(run.id)]
        assert failures == [
            ("a", "HTTP 404 Not Found", True),
            ("c", "this is a web page (HTML), not an image", False),
        ]
        host.routes["/b"] = photo(seed=2)
        run = client.feeds.sync("shop", items)
        assert (run.unchanged, run.changed, run.failed) == (1, 1, 1)
        assert [status for path, status in host.log if path == "/a"] == [200, 304]


def test_upload_preview_import_and_retry(client, tmp_path):
    feed = "Nr;Bild;Farbe\n01;p/1.png;Rot\n02;p/2.png;Blau\n;p/1.png;\n"
    upload_id = client.feeds.upload(zipped(tmp_path / "s.zip", {"s.csv": feed, "p/1.png": PHOTO}))
    with pytest.raises(
        LikewiseError, match=r"s\.zip: s\.csv: line 1 has no image column"
    ) as caught:
        client.feeds.preview(upload_id)
    assert caught.value.code == grpc.StatusCode.INVALID_ARGUMENT
    options = pb.SourceOptions(id_column="Nr", image_columns=["Bild"], tag_columns=["farbe"])
    preview = client.feeds.preview(upload_id, options)
    assert (preview.format, preview.item_count, preview.delimiter) == ("generic", 3, ";")
    assert [(c.name, *c.roles, c.example) for c in preview.columns] == [
        ("Nr", "id", "01"),
        ("Bild", "images", "p/1.png"),
        ("Farbe", "facets", "Rot"),
    ]
    assert (preview.items[0].tags, ids_of(client)) == (["farbe:Rot"], "")

    run = imported(client, upload_id, options)
    assert (run.source, run.added, run.failed) == ("s.zip", 1, 2)
    assert [f.source for f in client.feeds.failures(run.id)] == ["p/2.png", "line 4"]
    mended = {"s.csv": feed.replace("\n;", "\n03;"), "p/1.png": PHOTO, "p/2.png": PHOTO}
    upload_id = client.feeds.upload(zipped(tmp_path / "mended.zip", mended))
    retry = imported(client, upload_id, options, retry_import_id=run.id)
    assert (retry.source, retry.total, retry.added, retry.stored) == ("s.zip", 1, 1, 2)
    assert [one.id for one in client.feeds.imports("s.zip")] == [retry.id, run.id]


def test_an_interrupted_import_goes_on_where_it_was(client, tmp_path, monkeypatch):
    batches = import_job.batches

    def interrupted(items):
        monkeypatch.setattr(import_job, "batches", batches)
        yield next(batches(items))
        raise Unavailable("the blob store is away")

    monkeypatch.setattr(import_job, "batches", interrupted)
    photos = {f"{number}.png": PHOTO for number in range(70)}
    run = imported(client, client.feeds.upload(zipped(tmp_path / "photos.zip", photos)))
    assert (run.added, run.unchanged, run.stored) == (70, 0, 70)


def test_an_upload_cannot_make_the_server_read_its_files(client, tmp_path):
    (tmp_path / "own.png").write_bytes(PHOTO)
    feed = tmp_path / "feed.csv"
    feed.write_text(f"id,image\na,own.png\nb,{tmp_path}/own.png\nc,file://{tmp_path}/own.png\n")
    run = imported(client, client.feeds.upload(feed), pb.SourceOptions(image_root=str(tmp_path)))
    assert (run.failed, ids_of(client)) == (3, "")
    with pytest.raises(LikewiseError, match="no upload"):
        client.feeds.preview(str(feed))


def test_a_store_export_builds_on_the_latest_feed(client, tmp_path):
    def ingest(*rows):
        feed = "\n".join(
            [
                "Handle,Title,Tags,Image Src,Option1 Name,Option1 Value",
                *(f"{row},Size,S" for row in rows),
            ]
        )
        path = zipped(tmp_path / "shop.zip", {"products.csv": feed, "a.png": PHOTO})
        return imported(client, client.feeds.upload(path))

    with pytest.raises(LikewiseError, match="no store feed"):
        client.feeds.export_store()
    ingest("jug,Jug,Grey,a.png", "cup,Cup,Gift,a.png", "pot,Pot,,a.png")
    client.items.accept_tag("gift", ["jug", "cup", "pot"])
    client.items.accept_tag("category:Home > Jugs", ["jug"])
    client.items.rename_tag("grey", "gray")
    client.items.reject_tag("gray", ["jug"])
    ingest('jug,Jug,"Grey, New",lost.png', "cup,Cup,Gift,a.png")

    result, update, undo = exported(client)
    assert (update, undo) == (['jug,Jug,Size,S,"New, Gift, gray"'], ['jug,Jug,Size,S,"Grey, New"'])
    assert [held.source for held in result.held_back] == ["jug", "pot"]
    assert "no longer lists" in result.held_back[1].reason
    assert exported(client, "shopify", remove_rejected=True)[1] == ['jug,Jug,Size,S,"New, Gift"']
    with pytest.raises(LikewiseError, match="no magento feed"):
        client.feeds.export_store("magento")
    with pytest.raises(LikewiseError, match="no export"):
        next(client.feeds.download_export("../uploads"))


def test_an_export_reports_the_age_of_its_feed(client):
    written = datetime(2020, 1, 2, tzinfo=UTC)
    item = NewItem("jug", [PHOTO]).as_message()
    item.store_record.fields.update({"ID": "1", "SKU": "jug", "Tags": ""})
    client.feeds.sync("shop", [item], format="woocommerce", feed_time=written)
    client.items.accept_tag("clay", ["jug"])
    result, update, _ = exported(client)
    assert (result.feed_time.ToDatetime(UTC), update) == (written, ["1,jug,clay"])


def test_a_large_batch_of_files_stores_the_good_ones_and_names_the_others(client):
    files = [b"not a photo %d" % number for number in range(200)]
    files[150] = PHOTO
    batch = [NewItem(str(number), [data]).as_message() for number, data in enumerate(files)]
    (reply,) = client.rpc.catalog.IngestItems(iter([pb.IngestItemsRequest(items=batch)]))
    failed = [result for result in reply.results if result.failures]
    assert len(failed) == 199
    assert all("not a JPEG" in result.failures[0].reason for result in failed)
    assert client.items.image(client.items.get("150").image_hashes[0]).data


@pytest.mark.parametrize("promised", [20, 21], ids=["whole", "broken off"])
def test_the_few_changes_of_a_second_import_reach_the_search(client, promised):
    items = [NewItem(f"item-{n}", [PHOTO], attributes={"price": n}) for n in range(20)]
    client.feeds.sync("shop", items)
    client.operations.settle()
    items[7] = NewItem("item-7", [PHOTO], attributes={"price": 99})
    assert client.feeds.sync("shop", items, total=promised).changed == 1
    client.operations.settle()
    assert [m.item_id for m in client.search.similar("item-0", filter="price > 50")] == ["item-7"]


def test_an_item_that_is_sent_as_before_still_undoes_what_came_between(client):
    def send(*prices):
        items = [NewItem("a", [PHOTO], attributes={"price": price}) for price in prices]
        changed = [r.outcome == pb.INGEST_OUTCOME_CHANGED for r in client.items.ingest(items)]
        return changed, client.items.get("a").attributes["price"].number

    send(1)
    assert send(1) == ([False], 1)
    client.items.patch({"a": {"price": 2}})
    assert send(1) == ([True], 1)
    assert send(3, 1) == ([True, True], 1)
    assert send(1, 3) == ([False, True], 3)
    client.items.delete(["a"])
    assert send(3) == ([False], 3)
