"""Folders, zips, and where images may come from."""

import pytest

from likewise_formats.errors import FormatError
from likewise_formats.sources import SourceOptions, open_source
from likewise_formats.survey import Survey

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


def unmarked_zip(save, png, name, encoding, feed=None):
    """Its photo's name is in a code page, without the UTF-8 flag."""
    written = name.encode(encoding)
    stand_in = "#" * (len(written) - 4) + ".png"
    path = save({stand_in: png} | ({"feed.csv": feed} if feed else {}))
    return save(path.read_bytes().replace(stand_in.encode(), written))


def test_names_in_a_zip_are_composed_and_their_code_page_is_not_guessed(save, png):
    def ids(*how, **options):
        with open_source(unmarked_zip(save, png, *how), SourceOptions(**options)) as source:
            return list(source.ids())

    assert ids("Be\u0301rets/a.png", "utf-8") == ids("Bérets/a.png", "cp850") == ["Bérets/a.png"]
    assert ids("Шапки/a.png", "cp866", encoding="cp866") == ["Шапки/a.png"]
    assert ids("图片/a.png", "gbk", encoding="gbk") == ["图片/a.png"]
    with pytest.raises(FormatError, match=r"file names.*--encoding"):
        ids("Шапки/a.png", "cp866")
    feed = "id,image\n1,Шапки.png\n".encode("cp1251")
    assert image_of(unmarked_zip(save, png, "Шапки.png", "cp866", feed), encoding="cp1251") == png


@pytest.mark.parametrize(
    ("name", "member", "item_id", "categories"),
    [
        ("up.zip", "Spring 2026/Hats/a.png", "Hats/a.png", [["Hats"]]),
        ("shoot (2).zip", "Shoot/a.png", "a.png", []),
        ("up.zip", "Hats/a.png", "Hats/a.png", [["Hats"]]),
    ],
)
def test_the_folder_that_was_zipped_is_no_part_of_an_id(
    save, png, name, member, item_id, categories
):
    with open_source(save({member: png, "__MACOSX/._x": b""}, name)) as source:
        (product,) = source
        assert (product.id, product.categories) == (item_id, categories)
        assert source.read_image(product.images[0]) == png


def findings_of(path):
    with open_source(path) as source:
        survey = Survey(source)
        for product in source:
            survey.observe(product)
    return {f.kind: (f.count, [name for name, _ in f.examples]) for f in survey.findings()}


def test_a_survey_finds_what_looks_healthy_and_is_not(save, png):
    rows = "a,Cup,1.png", "b,Jug,2.png", "c,Urn,3.png", "d,Pot,", "e,Pan,x.png", "e,Lid,y.png"
    feed = "\n".join(["id,title,image", *rows, "f,Bowl,4.png|x.png|f.psd"])
    files = {"feed.csv": feed, "4.png": png + b"\0"} | {f"{n}.png": png for n in "123"}
    expected = {
        "no_photo": (1, ["d"]),
        "photos_missing": (1, ["e"]),
        "photo_missing": (1, ["f"]),
        "shared_photo": (3, ["3.png"]),
        "shared_id": (1, ["e"]),
        "skipped_file": (1, ["f.psd"]),
    }
    paths = [save(data, f"shop/{name}") for name, data in files.items()]
    assert findings_of(save(files)) == findings_of(paths[0]) == expected
    photos = {"a.png": png, "b.psd": b"8BPS", "c.svg": b"<svg/>"}
    assert findings_of(save(photos)) == {"skipped_file": (2, ["b.psd", "c.svg"])}
