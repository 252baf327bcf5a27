"""The demonstration catalog: Fashion-MNIST where it can be had, else generated shapes."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import httpx2
from PIL import Image

from likewise_core.arrays import Pixels
from likewise_core.shapes import generate_shapes
from likewise_formats.errors import FormatError
from likewise_formats.idx import read_idx
from likewise_formats.safe_csv import write_rows

INSTALLED = Path("/usr/share/datasets/fashion-mnist")
OFFICIAL = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion"

_FILES = ("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz")
# Of the arrays, because Debian compresses them again.
_SHA256 = "9f1ec356a747bfe4ebab3cfb722d3694c9ca737e2570f6f90cf31d7b6fd689d4"
_CLASSES = "T-shirt Trousers Pullover Dress Coat Sandal Shirt Sneaker Bag Boot"
_COUNT = 1000
_TAGGED_EVERY = 4
"""Only some items get tags, as in a real shop; the tagger suggests the rest."""


class _Photo(NamedTuple):
    pixels: Pixels
    tags: str


def demo_feed(
    home: Path, say: Callable[[str], None], installed: Path = INSTALLED, url: str = OFFICIAL
) -> Path:
    """Writes the demo's photos and their feed under `home`, once, and returns the feed."""
    feed = home / "demo" / "fashion-mnist" / "demo.csv"
    if feed.exists():
        return feed
    try:
        return _write(feed, _fashion_mnist(installed, url, say))
    except (httpx2.HTTPError, FormatError, OSError) as error:
        say(
            "Fashion-MNIST is not installed (Debian: dataset-fashion-mnist) and could not be "
            f"downloaded ({str(error).partition(chr(10))[0]}). Using 135 generated shapes instead."
        )
    shapes = [_Photo(s.pixels, f"shape:{s.family}|colour:{s.colour}") for s in generate_shapes()]
    return _write(home / "demo" / "shapes" / "demo.csv", shapes)


def _fashion_mnist(installed: Path, url: str, say: Callable[[str], None]) -> list[_Photo]:
    if all((installed / name).is_file() for name in _FILES):
        files = [(installed / name).read_bytes() for name in _FILES]
    else:
        say(f"Downloading Fashion-MNIST (4 MB) from {url}")
        replies = (
            httpx2.get(f"{url}/{name}", follow_redirects=True, timeout=20) for name in _FILES
        )
        files = [reply.raise_for_status().content for reply in replies]
    pixels, classes = map(read_idx, files)
    if hashlib.sha256(pixels.tobytes() + classes.tobytes()).hexdigest() != _SHA256:
        raise FormatError("its checksum is wrong")
    names = _CLASSES.split()
    return [_Photo(pixels[row], f"type:{names[classes[row]]}") for row in range(_COUNT)]


def _write(feed: Path, photos: list[_Photo]) -> Path:
    shutil.rmtree(feed.parent, ignore_errors=True)
    feed.parent.mkdir(parents=True)
    rows = []
    for number, photo in enumerate(photos):
        Image.fromarray(photo.pixels).save(feed.parent / f"{number}.png")
        tags = "" if number % _TAGGED_EVERY else photo.tags
        rows.append([f"demo-{feed.parent.name}-{number:04}", f"{number}.png", tags])
    partial = feed.with_suffix(".partial")
    with partial.open("w", newline="", encoding="utf-8") as file:
        write_rows(file, ["id", "image", "tags"], rows)
    return partial.replace(feed)
