"""`likewise ingest` and `likewise export store`, as a merchant uses them."""

import csv
import json
import os

from tests.photos import photo, photo_folder


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_dry_run_reads_no_image_and_stores_nothing(likewise, client, tmp_path):
    feed = tmp_path / "feed.csv"
    feed.write_text("SKU;Image;Tags;Fit\n007;pics\\absent.jpg;Wool|Été;Slim\n", encoding="cp1252")
    result = likewise("ingest", feed, "--dry-run", "--tag-columns", "fit")
    assert result.exit_code == 0
    assert json.loads(result.stdout) == {
        "id": "007",
        "title": "",
        "images": ["pics/absent.jpg"],
        "tags": ["fit:slim", "wool", "été"],
        "categories": [],
        "description": "",
        "attributes": {},
    }
    assert client.catalogs.get().item_count == 0
    assert likewise("ingest", feed, "--dry-run", "--prune").exit_code == 2


def test_nightly_sync(likewise, client, tmp_path):
    feed, failures = tmp_path / "feed.csv", tmp_path / "failed.csv"
    feed.write_text("id,image\na,a.png\nb,a.png\n=c,c.png\n")
    (tmp_path / "a.png").write_bytes(photo())
    first = likewise("ingest", feed, "--json", "--failures", failures)
    report = json.loads(first.stdout)
    assert (first.exit_code, report["items"], report["failed"][0]["source"]) == (3, 2, "c.png")
    assert [row["id"] for row in rows_of(failures)] == ["'=c"]

    (tmp_path / "c.png").write_bytes(photo())
    retry = likewise("ingest", feed, "--retry", failures, "--failures", failures)
    assert retry.stdout == "3 items stored: 1 added, 0 changed, 0 unchanged, 0 failed.\n"
    assert (retry.exit_code, rows_of(failures)) == (0, [])

    feed.write_text("id,image\na,a.png\n")
    refused = likewise("ingest", feed, "--prune")
    assert (refused.exit_code, client.catalogs.get().item_count) == (1, 3)
    assert "--yes" in refused.stderr
    assert json.loads(likewise("ingest", feed, "--prune", "--yes", "--json").stdout)["removed"] == 2
    assert len(json.loads(likewise("imports", "--json").stdout)) == 4
    assert likewise("items", "delete", "a").exit_code == 0
    assert client.catalogs.get().item_count == 0


def test_tags_and_categories_go_back_to_the_store(likewise, client, tmp_path):
    photos = sorted(photo_folder(tmp_path / "images").rglob("*.png"))
    feed, output = tmp_path / "products.csv", tmp_path / "out" / "update.csv"
    rows = [f"S{n},/{path.parent.name}/{path.name},has_options=0," for n, path in enumerate(photos)]
    feed.write_text("\n".join(["sku,base_image,additional_attributes,categories", *rows]))
    os.utime(feed, (0, 1e9))
    assert likewise("ingest", feed).exit_code == 0
    client.items.accept_tag("Gift", ["S3"])

    preview = likewise("export", "store")
    assert "tags=Gift" in preview.stdout and "days old" in preview.stderr
    assert likewise("export", "store", "magento", "-o", output).exit_code == 0
    assert rows_of(output) == [{"sku": "S3", "additional_attributes": "tags=Gift"}]
    assert "EMPTY" in rows_of(output.with_name("update.undo.csv"))[0]["additional_attributes"]
    assert rows_of(output.with_name("update.preview.csv"))[0]["after"] == "tags=Gift"

    leaf = client.tree.paths(["S3"])["S3"]
    client.tree.move_items(["S3"], leaf[-1].id if leaf else "root", new="Presents")
    likewise("export", "store", "--categories", "-o", output)
    (row,) = (row for row in rows_of(output) if row["sku"] == "S3")
    assert row["categories"].startswith("Default Category/")
    assert row["categories"].endswith("/Presents")


def test_deleting_a_catalog_needs_confirmation(likewise, client):
    name = f"{client.catalog}-2"
    assert likewise("catalog", "create", name).exit_code == 0
    assert likewise("catalog", "delete", name).exit_code == 1
    assert name in likewise("catalog", "list").stdout
    assert likewise("catalog", "delete", name, "--yes").exit_code == 0
    assert name not in likewise("catalog", "list").stdout
