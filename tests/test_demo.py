import functools
import gzip
import http.server
import threading

import pytest

from likewise import NewItem
from likewise_cli.demo_data import INSTALLED, demo_feed, shapes_feed
from likewise_formats.errors import FormatError
from likewise_formats.idx import read_idx
from likewise_formats.sources import open_source
from tests.photos import products

TWO_BY_THREE = b"\0\0\x08\x02\0\0\0\x02\0\0\0\x03abcdef"


@pytest.fixture
def mirror(tmp_path):
    """A folder, and the URL that serves it."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_idx_arrays_are_read_whole_or_refused():
    assert read_idx(gzip.compress(TWO_BY_THREE)).tolist() == [[97, 98, 99], [100, 101, 102]]
    for length in range(len(TWO_BY_THREE)):
        with pytest.raises(FormatError):
            read_idx(gzip.compress(TWO_BY_THREE[:length]))


@pytest.mark.parametrize(("served", "cause"), [(False, "404"), (True, "checksum")])
def test_without_fashion_mnist_it_says_so_and_uses_the_shapes(tmp_path, mirror, served, cause):
    folder, url = mirror
    for name in ("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz") if served else ():
        (folder / name).write_bytes(gzip.compress(TWO_BY_THREE))
    said = []
    with open_source(demo_feed(tmp_path, said.append, tmp_path / "absent", url)) as source:
        assert len(source) == 135
    assert cause in said[-1]
    assert "generated shapes" in said[-1]


@pytest.mark.programs
def test_the_download_gives_the_same_1000_images_as_the_debian_package(tmp_path, mirror):
    folder, url = mirror
    for file in INSTALLED.glob("t10k*"):
        (folder / file.name).symlink_to(file)
    said = []
    installed = demo_feed(tmp_path / "a", said.append, INSTALLED, url)
    assert said == []
    downloaded = demo_feed(tmp_path / "b", said.append, tmp_path / "absent", url)
    with open_source(installed) as first, open_source(downloaded) as second:
        assert len(first) == 1000
        assert list(first) == list(second)
        assert first.read_image("999.png") == second.read_image("999.png")


@pytest.mark.programs
def test_the_demo_stays_out_of_a_catalog_with_real_items(client, likewise, tmp_path, monkeypatch):
    monkeypatch.setenv("LIKEWISE_HOME", str(tmp_path))
    client.items.ingest(products(1))
    result = likewise("demo", "--no-serve")
    assert result.exit_code == 1
    assert "--catalog demo" in result.stderr
    assert client.catalogs.get().item_count == 9


def test_the_demo_ends_in_the_shops_menu_and_a_second_run_changes_nothing(
    client, likewise, tmp_path, monkeypatch
):
    monkeypatch.setenv("LIKEWISE_HOME", str(tmp_path))
    with open_source(shapes_feed(tmp_path)) as source:
        listed = list(source)
        # A catalog that began as the frame shop stays that, though Fashion-MNIST is at hand.
        client.items.ingest([NewItem(listed[0].id, [source.read_image("0.png")])])
    first = likewise("demo", "--no-serve")
    assert first.exit_code == 0, first.output
    assert "makes up its titles" in first.stdout
    assert "Curved Frames > Oval Frames" in first.stdout

    leaves = ["Round", "Oval", "Oval", *["Triangular"] * 3, "Square", *["Rectangular"] * 2]
    right = {product.id: f"{leaves[row // 15]} Frames" for row, product in enumerate(listed)}
    placed = {item: path[-1].name for item, path in client.tree.paths(list(right)).items()}
    blank = {product.id for product in listed if not product.categories}
    astray = {item for item in right if placed[item] != right[item]}
    assert set(placed.values()) == set(right.values())
    assert len(blank) > 30
    assert len(astray & blank) <= len(blank) / 10
    queued = {found.item_id for found in client.tree.review("misfiled")}
    assert len(queued & astray) > len(astray - blank) / 2

    before = client.tree.get(), client.tree.export()
    assert "0 added, 0 changed, 135 unchanged" in likewise("demo", "--no-serve").stdout
    assert (client.tree.get(), client.tree.export()) == before
