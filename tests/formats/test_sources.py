"""Folders, zips, and where images may come from."""

import pytest

from likewise_formats.errors import FormatError
from likewise_formats.sources import SourceOptions, open_source

CLUTTER = [".DS_Store", "Hats/._a.jpg", "Thumbs.db", "__MACOSX/Hats/a.jpg", "README.txt"]


def image_of(path, uploaded_as="", **options):
    with open_source(path, SourceOptions(**options), uploaded_as=uploaded_as) as source:
        return source.read_image(next(iter(source)).images[0])


@pytest.mark.parametrize("zipped", [False, True])
def test_photos_are_products_and_clutter_is_ignored(save, tmp_path, png, zipped):
    files = {"Hats/Wool/a.JPG": png, "empty.png": b"", "scan": png} | dict.fromkeys(CLUTTER, b"x")
    path = tmp_path / "photos"
    if zipped:
        save(files, "photos")
    else:
        for name, data in files.items():
            save(data, f"photos/{name}")
        (path / "Hats" / "loop").symlink_to(path)
    with open_source(path) as source:
        assert [(p.id, p.categories) for p in source] == [
            ("Hats/Wool/a.JPG", [["Hats", "Wool"]]),
            ("empty.png", []),
            ("scan", []),
        ]
        assert (source.format, len(source), source.read_image("scan")) == ("folder", 3, png)


@pytest.mark.parametrize(
    "written", ["pics/a.png", "PICS\\A.PNG", "/pics/a.png", "C:\\Shop\\pics\\a.png"]
)
def test_paths_start_at_the_feed(save, png, written):
    feed = f"id,image\n1,{written}\n"
    save(png, "shop/pics/a.png")
    assert image_of(save(feed, "shop/feed.csv")) == png
    assert image_of(save({"shop/feed.csv": feed, "shop/pics/a.png": png}), "up.zip") == png


def test_image_root(save, tmp_path, png):
    save(png, "media/j/a b.png")
    feed = save("sku,base_image\n1,/j/a b.png\n")
    with pytest.raises(FormatError, match="--image-root"):
        image_of(feed)
    assert image_of(feed, image_root=str(tmp_path / "media")) == png
    with open_source(feed, SourceOptions(image_root="https://h/media/")) as source:
        assert source.url_of("/j/a b.png") == "https://h/media/j/a%20b.png"


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("written", ["own.png", "../own.png", "{}/own.png", "file://{}/own.png"])
def test_an_upload_cannot_name_a_file_on_this_machine(save, tmp_path, png, written, zipped):
    save(png, "own.png")
    save(png, "uploads/own.png")
    feed = f"id,image\n1,{written.format(tmp_path)}\n"
    path = save({"feed.csv": feed} if zipped else feed, "uploads/feed")
    for root in ("", str(tmp_path), ".."):
        with pytest.raises(FormatError, match=r"cannot name files|no such file in the zip"):
            image_of(path, "upload", image_root=root)


def test_members_that_lead_outside_fail(read, png):
    products = read({"../a.png": png, "/tmp/b.png": png, "c\\..\\..\\d.png": png, "ok.png": png})
    assert [p.id for p in products if not p.problem] == ["ok.png"]
    assert sum("outside the archive" in p.problem for p in products) == 3


def test_a_zip_whose_feed_is_unclear(read, png):
    members = {"a.csv": "id,image\na,x.png\n", "b.csv": "id,image\nb,x.png\n", "x.png": png}
    with pytest.raises(FormatError, match="--feed"):
        read(members)
    assert read(members, feed="b.csv")[0].id == "b"
    with pytest.raises(FormatError, match=r"prices\.csv.*no image column.*--format folder"):
        read({"prices.csv": "id,price\n1,2\n", "x.png": png})
    assert read(members, format="folder")[0].id == "x.png"


def test_nothing_there(tmp_path):
    with pytest.raises(FormatError, match="no such file"):
        open_source(tmp_path / "typo")
    with pytest.raises(FormatError, match="no images"):
        open_source(tmp_path)
