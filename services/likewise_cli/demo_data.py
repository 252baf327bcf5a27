"""The demo's shop: Fashion-MNIST photos where they can be had, else generated shapes as frames.

Titles, prices and categories are made up from what each photo shows. The feed has the faults of a
real one, and Likewise is told nothing but the feed.
"""

import hashlib
import random
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import httpx2
from PIL import Image

from likewise_core.arrays import Pixels
from likewise_core.shapes import Shape, generate_shapes
from likewise_formats.errors import FormatError
from likewise_formats.idx import read_idx
from likewise_formats.safe_csv import write_rows

INSTALLED = Path("/usr/share/datasets/fashion-mnist")
OFFICIAL = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion"

_FILES = ("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz")
# Of the arrays, because Debian compresses them again.
_SHA256 = "9f1ec356a747bfe4ebab3cfb722d3694c9ca737e2570f6f90cf31d7b6fd689d4"
_COUNT = 1000
_TAGGED_EVERY = 4
"""Only some items get tags, as in a real shop; the tagger suggests the rest."""
_BLANK, _WRONG, _VAGUE, _ON_SALE, _SOLD_OUT = 0.3, 0.03, 0.15, 0.1, 0.1


class _Kind(NamedTuple):
    tag: str
    category: str
    nouns: str
    materials: str
    price: int


_KNITS, _WOVENS = "Cotton|Jersey|Wool|Ribbed", "Cotton|Linen|Twill|Wool"
_HIDES = "Leather|Suede|Canvas|Vegan"
# In the order of Fashion-MNIST's labels. The shop has no category for its bags yet.
_KINDS = (
    _Kind("T-shirt", "Clothing > Tops > T-Shirts", "T-Shirt|T-Shirt|Tee|Top", _KNITS, 20),
    _Kind("Trousers", "Clothing > Trousers", "Trousers|Trousers|Pants", _WOVENS, 55),
    _Kind("Pullover", "Clothing > Tops > Pullovers", "Pullover|Sweater|Jumper", _KNITS, 50),
    _Kind("Dress", "Clothing > Dresses", "Dress|Day Dress|Party Dress", _WOVENS, 70),
    _Kind("Coat", "Clothing > Coats & Jackets", "Coat|Jacket", _WOVENS, 120),
    _Kind("Sandal", "Shoes > Sandals", "Sandals|Summer Sandals", _HIDES, 45),
    _Kind("Shirt", "Clothing > Tops > Shirts", "Shirt|Shirt|Blouse|Top", _WOVENS, 40),
    _Kind("Sneaker", "Shoes > Sneakers", "Sneakers|Trainers|Shoes", _HIDES, 75),
    _Kind("Bag", "", "Bag|Shoulder Bag|Day Bag", _HIDES, 60),
    _Kind("Boot", "Shoes > Ankle Boots", "Ankle Boots|Boots|Shoes", _HIDES, 95),
)
_STYLES = "Classic Everyday Modern Casual Smart Simple Soft Light Weekend Timeless Plain Easy"
_VAGUE_NOUNS = ("Favourite", "Essential", "Staple", "Find")
# By the last word of a shape's outline.
_FRAMES = {
    "circle": ("Round", "Curved"),
    "oval": ("Oval", "Curved"),
    "triangle": ("Triangular", "Angular"),
    "square": ("Square", "Angular"),
    "rectangle": ("Rectangular", "Angular"),
}


class _Product(NamedTuple):
    pixels: Pixels
    tags: str
    title: str
    category: str
    price: int


def demo_feed(
    home: Path, say: Callable[[str], None], installed: Path = INSTALLED, url: str = OFFICIAL
) -> Path:
    """Writes the demo's photos and their feed under `home`, once, and returns the feed."""
    feed = home / "demo" / "fashion-mnist" / "shop.csv"
    if feed.exists():
        return feed
    try:
        return _write(feed, _fashion_mnist(installed, url, say))
    except (httpx2.HTTPError, FormatError, OSError) as error:
        say(
            "Fashion-MNIST is not installed (Debian: dataset-fashion-mnist) and could not be "
            f"downloaded ({str(error).partition(chr(10))[0]}). Using 135 generated shapes instead."
        )
    return shapes_feed(home)


def shapes_feed(home: Path) -> Path:
    """The same for the shop that needs no download."""
    feed = home / "demo" / "shapes" / "shop.csv"
    return feed if feed.exists() else _write(feed, [_frame(s) for s in generate_shapes()])


def _fashion_mnist(installed: Path, url: str, say: Callable[[str], None]) -> list[_Product]:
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
    rng = random.Random(0)
    return [_garment(pixels[row], _KINDS[classes[row]], rng) for row in range(_COUNT)]


def _garment(pixels: Pixels, kind: _Kind, rng: random.Random) -> _Product:
    words = (_STYLES.split(), kind.materials.split("|"), kind.nouns.split("|"))
    title = " ".join(rng.choice(choices) for choices in words)
    return _Product(pixels, f"type:{kind.tag}", title, kind.category, kind.price)


def _frame(shape: Shape) -> _Product:
    form, branch = _FRAMES[shape.outline.rpartition("-")[2]]
    return _Product(
        shape.pixels,
        f"shape:{shape.family}|colour:{shape.colour}",
        f"{shape.thickness} {shape.colour} {form} frame".title(),
        f"{branch} Frames > {form} Frames",
        25,
    )


def _write(feed: Path, products: list[_Product]) -> Path:
    shutil.rmtree(feed.parent, ignore_errors=True)
    feed.parent.mkdir(parents=True)
    rng = random.Random(1)
    categories = sorted({product.category for product in products} - {""})
    rows = []
    for number, product in enumerate(products):
        Image.fromarray(product.pixels).save(feed.parent / f"{number}.png")
        vague = f"{rng.choice(_STYLES.split())} {rng.choice(_VAGUE_NOUNS)} No. {number}"
        rows.append(
            [
                f"demo-{feed.parent.name}-{number:04}",
                f"{number}.png",
                "" if number % _TAGGED_EVERY else product.tags,
                vague if rng.random() < _VAGUE else product.title,
                _category_cell(product.category, categories, rng),
                f"{round(product.price * rng.uniform(0.6, 1.6))}.90",
                "sold out" if rng.random() < _SOLD_OUT else "in stock",
            ]
        )
    partial = feed.with_suffix(".partial")
    with partial.open("w", newline="", encoding="utf-8") as file:
        header = ["id", "image", "tags", "title", "category", "price", "availability"]
        write_rows(file, header, rows)
    return partial.replace(feed)


def _category_cell(right: str, categories: list[str], rng: random.Random) -> str:
    luck = rng.random()
    if not right or luck < _BLANK:
        return ""
    wrong = rng.choice([other for other in categories if other != right])
    place = wrong if luck < _BLANK + _WRONG else right
    return f"{place}|Sale" if rng.random() < _ON_SALE else place
