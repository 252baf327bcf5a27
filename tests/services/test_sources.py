"""The second import: matching, remembering, previews, dropped products, merging and syncing."""

import json
import time
import zipfile

import pytest
from click.testing import CliRunner

from likewise import Client, LikewiseError, NewItem
from likewise.v1 import catalog_pb2 as pb
from likewise.v1 import sources_pb2
from likewise_catalog import tables, uploads
from likewise_cli.main import cli
from likewise_cli.system import System
from likewise_formats.sources import SourceOptions, open_source
from likewise_runtime.settings import Settings
from tests.image_host import ImageHost
from tests.photos import photo

PHOTO, OTHER = photo(), photo(seed=1)
SHOPIFY = "Handle,Title,Tags,Image Src,Fabric"


@pytest.fixture
def send(client, tmp_path):
    def send(name, members):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member, data in members.items():
                archive.writestr(member, data)
        return client.feeds.upload(tmp_path / name)

    return send


def export(ids, header=SHOPIFY, **rows):
    width = header.count(",") + 1
    lines = (rows.get(i) or ",".join([i, i.upper(), "new", "a.png", "Wool"][:width]) for i in ids)
    return {"products.csv": "\n".join([header, *lines]), "a.png": PHOTO, "b.png": OTHER}


def imported(client, upload_id, *options, **choices):
    operation = client.feeds.import_upload(upload_id, *options, **choices)
    return client.operations.result(operation, pb.Import)


def ids_of(client):
    return "".join(item.id for item in client.items.all())


def tags_of(client, item_id):
    return [tag.tag for tag in client.items.get(item_id).tags]


def noted(sample):
    return [(item.id, item.note) for item in sample.items]


def fates(client, run):
    name = sources_pb2.DropState.Name
    return [(d.id, d.title, name(d.state)[11:]) for d in client.sources.dropped(run.id)]


def test_a_renamed_export_is_previewed_and_read_as_its_source_remembers(client, send):
    ticks = pb.SourceOptions(tag_columns=["Fabric"])
    imported(client, send("export_1.zip", export("abcde")), ticks)
    rows = {"b": "b,Bee,,a.png,Wool", "c": "c,C,new,b.png,Wool", "g": "g,G,,,"}
    upload_id = send("export_1 (1).zip", export("abcdfg", **rows))

    plan = client.sources.plan(upload_id)
    assert (plan.source, plan.is_new_source, plan.options) == ("export_1.zip", False, ticks)
    changes = plan.preview
    assert (noted(changes.added), changes.unchanged_count) == ([("f", "")], 2)
    assert noted(changes.changed) == [("b", "title, tags"), ("c", "photos")]
    assert (noted(changes.untagged), noted(changes.dropped)) == ([("b", "new")], [("e", "")])
    assert [(f.kind, f.count) for f in plan.findings] == [("no_photo", 1), ("shared_photo", 4)]
    assert ([one.id for one in changes.failed.items], ids_of(client)) == (["g"], "abcde")
    unticked = client.sources.plan(upload_id, exact_options=True).preview.untagged
    assert (unticked.count, unticked.items[0].note) == (4, "Fabric:Wool")

    run = imported(client, upload_id, prune=True)
    assert (run.added, run.changed, run.unchanged, run.failed, run.removed) == (1, 2, 2, 1, 1)
    assert (fates(client, run), ids_of(client)) == ([("e", "E", "DELETED")], "abcdf")
    assert tags_of(client, "f") == ["fabric:wool", "new"]
    assert [(s.name, s.format, s.item_count) for s in client.sources.all()] == [
        ("export_1.zip", "shopify", 5)
    ]


def test_what_a_renamed_export_drops_is_left_out_of_the_update(client, send):
    def woocommerce(ids):
        rows = "".join(f"simple,{i},{i.upper()},,a.png\n" for i in ids)
        return {"wc.csv": f"Typ,Artikelnummer,Name,Schlagwörter,Bilder\n{rows}", "a.png": PHOTO}

    imported(client, send("wc-1.zip", woocommerce("abc")))
    client.items.accept_tag("gift", ["a", "c"])
    imported(client, send("wc-2.zip", woocommerce("ab")))
    result = client.operations.result(client.feeds.export_store(), pb.StoreExport)
    update = b"".join(client.feeds.download_export(result.id)).decode()
    assert "Schlagwörter" in update and (result.changed_count, result.held_back_count) == (1, 1)


def test_a_ticked_column_that_an_export_lacks_keeps_its_tags_and_its_tick(client, send):
    imported(client, send("1.zip", export("ab")), pb.SourceOptions(tag_columns=["Fabric"]))
    upload_id = send("2.zip", export("ab", header=SHOPIFY.removesuffix(",Fabric")))
    plan = client.sources.plan(upload_id)
    assert "no column 'Fabric'" in plan.notes[0] and plan.preview.unchanged_count == 2
    assert imported(client, upload_id, plan.options, exact_options=True).unchanged == 2
    imported(client, send("3.zip", export("ab", a="a,A,,a.png,Silk")))
    assert tags_of(client, "a") == ["fabric:silk"]


def test_a_few_products_drop_nothing_and_another_shop_is_another_source(client, send):
    imported(client, send("shop.zip", export("abcde")))
    client.feeds.sync("erp", [NewItem(i, [PHOTO]) for i in "uvwxyz"])
    few = imported(client, send("two.zip", export("ab")))
    assert (few.source, few.retry, few.dropped) == ("shop.zip", True, 0)
    cut = imported(client, send("cut.zip", export("a")), prune=True)
    assert "4 of the source's 5" in cut.prune_refusal and len(ids_of(client)) == 11
    assert client.sources.plan(send("outlet.zip", export("eq"))).is_new_source
    other = imported(client, send("shop.zip", export("mn")))
    assert (other.source, other.dropped) == ("shop.zip (2)", 0)
    imported(client, send("whole.zip", export("abcd")), source="shop.zip")
    assert [fate for _, _, fate in fates(client, cut)] == ["RETURNED"] * 3 + ["KEPT"]


def test_an_unknown_table_offers_its_columns_once(client, send):
    def table(number, encoding):
        text = f"Nr;Bild;Имя\n{number};a.png;Чайник\n".encode(encoding)
        return send(f"{number}-{encoding}.zip", {"liste.csv": text, "a.png": PHOTO})

    plan = client.sources.plan(upload_id := table(1, "cp1251"), pb.SourceOptions(encoding="cp1251"))
    assert "no image column" in plan.problem
    assert [(c.name, c.example) for c in plan.reading.columns][:2] == [
        ("Nr", "1"),
        ("Bild", "a.png"),
    ]
    chosen = {"id_column": "Nr", "image_columns": ["Bild"], "title_column": "Имя"}
    imported(client, upload_id, pb.SourceOptions(**chosen, encoding="cp1251"))
    plan = client.sources.plan(upload_id := table(1, "utf-8"))
    assert imported(client, upload_id, plan.options, exact_options=True).unchanged == 1
    assert imported(client, table(1, "cp1251")).unchanged == 1
    assert (imported(client, table(2, "utf-8")).source, ids_of(client)) == ("2-utf-8.zip", "12")


def test_a_renamed_zip_of_photos_keeps_its_ids_and_those_of_the_first_release(client, send):
    old = {"Week 1/Be\u0301rets/1.png": PHOTO, "Week 1/Caps/1.png": OTHER}
    stored = [NewItem(name, [data], "1") for name, data in old.items()]
    client.feeds.sync("week1.zip", stored, format="folder")
    renamed = {name.replace("Week 1", "Week 2"): data for name, data in old.items()}
    run = imported(client, send("week2.zip", renamed))
    assert (run.source, run.added, run.dropped) == ("week1.zip", 0, 0)
    assert [list(i.categories[0].levels) for i in client.items.all()] == [["Bérets"], ["Caps"]]

    client.sources.delete("week1.zip", delete_items=True)
    imported(client, send("hats.zip", {"hats/1.png": PHOTO}))
    assert imported(client, send("hats-new.zip", {"hats-new/1.png": PHOTO})).unchanged == 1
    imported(client, send("shoes.zip", {"shoes/1.png": photo(seed=2)}))
    assert [item.id for item in client.items.all()] == ["1.png", "shoes/1.png"]


def test_a_source_without_options_is_read_as_its_items_show(client, send, tmp_path):
    def as_released(name, members, **options):
        send(name, members)
        with open_source(tmp_path / name, SourceOptions(**options)) as source:
            items = [pb.ItemInput(**source.as_item(product)) for product in source]
            client.feeds.sync(name, items, format=source.format)

    as_released("old.zip", export("ab"), tag_columns=["fabric"])
    assert imported(client, send("new.zip", export("ab"))).unchanged == 2
    assert client.sources.get("old.zip").options.tag_columns == ["fabric"]

    wix = {"w.csv": "id,handleId,fieldType,productImageUrl\n7,p,Product,a.png", "a.png": PHOTO}
    as_released("wix.zip", wix, format="generic")
    run = imported(client, send("wix 2.zip", wix))
    assert (run.source, run.unchanged) == ("wix.zip", 1)

    both = {"g.csv": "id,image_link,fb_product_category\ng,a.png,9", "a.png": PHOTO}
    as_released("ads.zip", both, format="google")
    assert imported(client, send("ads 2.zip", both)).format == "google"


def test_sources_are_merged_renamed_and_removed(client):
    def sync(name, ids):
        return client.feeds.sync(name, [NewItem(i, [PHOTO], i.upper()) for i in ids])

    def counts():
        return [
            (s.name, s.item_count, s.dropped_count, s.shared_count) for s in client.sources.all()
        ]

    sync("may", "abcd"), sync("outlet", "dx")
    june = sync("june", "abe")
    assert counts() == [("june", 3, 0, 2), ("may", 4, 0, 3), ("outlet", 2, 0, 1)]
    client.sources.merge(["june"], into="may")
    client.sources.update("may", new_name="shop")
    assert counts() == [("outlet", 2, 0, 1), ("shop", 3, 2, 1)]
    assert fates(client, june) == [("c", "C", "KEPT"), ("d", "D", "LISTED_ELSEWHERE")]
    with pytest.raises(LikewiseError, match="already"):
        client.sources.update("shop", new_name="outlet")
    assert client.sources.delete("shop", delete_items=True) == 4
    assert (client.sources.delete("outlet"), ids_of(client)) == (0, "dx")
    assert (counts(), list(client.feeds.imports())) == ([], [])


def test_failures_can_be_tried_again_days_later_until_an_import_replaces_them(client, send, system):
    context = system.contexts["catalog"]
    ticks = pb.SourceOptions(tag_columns=["Fabric"])
    run = imported(client, send("1.zip", export("ab", b="b,B,,lost.png,Silk")), ticks)
    with context.write() as tx:
        tx.sql.execute(tables.uploads.update().filter_by(catalog=client.catalog).values(touched=0))
    uploads.expire(context)
    assert client.feeds.get_import(run.id).can_retry
    assert imported(client, "", retry_import_id=run.id).failed == 1
    imported(client, send("2.zip", export("ab")))
    assert client.feeds.get_import(run.id).replaced
    with pytest.raises(LikewiseError, match="later import"):
        client.feeds.import_upload("", retry_import_id=run.id)


def test_the_command_line_matches_remembers_and_names_what_was_dropped(likewise, client, tmp_path):
    def save(name, *how, **rows):
        for member, data in export(*how, **rows).items():
            path = tmp_path / member.replace("products", name)
            path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return tmp_path / f"{name}.csv"

    assert likewise("ingest", save("one", "abc"), "--tag-columns", "Fabric").exit_code == 0
    two = save("two", "abd", d="d,D,,absent.png,")
    dry = likewise("ingest", two, "--dry-run")
    assert dry.exit_code == 0 and "among the files: 1." in dry.stderr
    preview = likewise("ingest", two, "--preview")
    assert "Drop: c (C)" in preview.stdout and "2 unchanged, 1 failing" in preview.stdout
    kept = likewise("ingest", save("two", "ab"))
    assert "Dropped: c (C): kept" in kept.stderr and "--tag-columns" in kept.stderr
    assert (tags_of(client, "a"), ids_of(client)) == (["fabric:wool", "new"], "abc")
    name = tmp_path / "one.csv"
    assert "--tag-columns Fabric" in likewise("sources", "list").stdout
    assert likewise("sources", "update", name, "--name", "shop").exit_code == 0
    assert json.loads(likewise("sources", "dropped", "shop", "--json").stdout)[0]["id"] == "c"
    assert likewise("sources", "prune", "shop").stdout == "Items deleted: 1.\n"
    likewise("ingest", two, "--forget", "--source", "copy")
    assert tags_of(client, "a") == ["new"]
    assert "lists 2 items" in likewise("sources", "merge", "copy", "--into", "shop").stdout
    assert likewise("sources", "remove", "shop", "--delete-items").exit_code == 1
    assert likewise("sources", "remove", "shop", "--delete-items", "--yes").exit_code == 0
    assert ids_of(client) == ""


def test_a_terminal_is_asked_for_the_columns_of_an_unknown_table(client, tmp_path, monkeypatch):
    monkeypatch.setattr("likewise_cli.local_sources._can_ask", lambda: True)
    (tmp_path / "a.png").write_bytes(PHOTO)
    (tmp_path / "liste.csv").write_text("Bild;Nr\na.png;007\n")
    command = ["--server", client.address, "--catalog", client.catalog, "ingest"]
    for typed in ("2\n1\n\n\n\n", ""):
        result = CliRunner().invoke(cli, [*command, str(tmp_path / "liste.csv")], input=typed)
        assert (result.exit_code, ids_of(client)) == (0, "007")


def test_a_source_url_is_guarded_and_its_secrets_are_not_shown(client):
    with ImageHost() as host:
        url = host.url.replace("//", "//ann:secret@") + "/feed?token=secret"
        shown = client.sources.create("shop", url).schedule.url
        assert shown == host.url.replace("//", "//***@") + "/feed?token=***"
        client.sources.update("shop", url=shown, prune=True)
        with pytest.raises(LikewiseError, match="loopback"):
            client.operations.wait(client.sources.sync("shop"))
    assert host.log == [] and "secret" not in str(client.sources.get("shop"))
    with pytest.raises(LikewiseError, match="http or https"):
        client.sources.update("shop", url="file:///feed.csv")


def test_a_url_syncs_on_its_schedule_and_waits_before_a_mass_delete(tmp_path):
    settings = Settings(home=tmp_path, allow_networks="127.0.0.1", delay_scale=0.001)
    with System(settings) as system, Client(system.address) as client, ImageHost() as host:

        def publish(ids):
            rows = "".join(f"{i},{i.upper()}\n" for i in ids)
            host.routes["/feed.csv"] = f"Nr,title\n{rows}".encode()

        def when_due():
            with system.contexts["catalog"].write() as tx:
                tx.sql.execute(tables.sources.update().values(next_sync=time.time() - 5))
            while client.sources.get("shop").next_sync_time.seconds < time.time():
                time.sleep(0.05)
            while any(one.kind == "sync-source" for one in client.operations.backlog().operations):
                time.sleep(0.05)
            return client.sources.get("shop")

        options = pb.SourceOptions(id_column="Nr", without_photos=True)
        host.routes["/feed"] = [(302, {"Location": "/feed.csv"}, b"")]
        publish("abcd")
        client.sources.create("shop", f"{host.url}/feed", prune=True, options=options)
        assert client.operations.result(client.sources.sync("shop"), pb.Import).added == 4
        client.sources.update("shop", every_hours=24)
        publish("abc")
        source = when_due()
        assert (source.last_import.removed, ids_of(client)) == (1, "abc")
        assert source.next_sync_time.seconds > time.time() + 23 * 3600
        publish("a")
        assert "would delete 2" in when_due().last_import.prune_refusal
        for body, cause in ((b"<html>Sign in", "web page"), (b"id,title\nz,Z", "no column 'Nr'")):
            host.routes["/feed.csv"] = body
            assert cause in (source := when_due()).sync_error
        assert source.next_sync_time.seconds <= time.time() + 3600
        publish("abc")
        assert (when_due().sync_error, ids_of(client)) == ("", "abc")
