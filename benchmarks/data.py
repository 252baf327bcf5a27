"""The benchmark sets' photos and words, and their features through the product's own code."""

import argparse
import csv
import hashlib
import io
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from likewise_core import descriptors
from likewise_core.encoders import Encoder, Encoders
from likewise_embedding.blocks import histograms, open_preview
from likewise_embedding.defaults import Defaults
from likewise_embedding.inference import LocalInference
from likewise_embedding.inputs import Content, Input, encode
from likewise_formats.idx import read_idx
from likewise_formats.images import prepare
from likewise_runtime.settings import WORD_MODEL, Settings
from likewise_runtime.storage.records import chunks

CACHE = Path(__file__).parent.parent / ".cache" / "features"
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
BACKBONE = "facebook/dinov2-small"
DEFAULTS = Defaults(Settings(preset="fast"), LocalInference(BACKBONE))
TOKEN_BUDGET = DEFAULTS.settings.token_budget
_BATCH = 128

Blocks = dict[str, np.ndarray]


def fashion_mnist(name: str = "fmnist", count: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Pixels and classes: `fmnist` is the test set, `fmnist-train` 3,000 training images."""
    part, count = ("t10k", count or 10_000) if name == "fmnist" else ("train", count or 3_000)
    pixels = read_idx((FASHION_MNIST / f"{part}-images-idx3-ubyte.gz").read_bytes())
    classes = read_idx((FASHION_MNIST / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    return pixels[:count], classes[:count].astype(np.int64)


def catalog_rows(name: str, data: Path) -> list[dict[str, str]]:
    """The rows of a set's `catalog.csv`, in the order of its features."""
    with (Path(data) / name / "catalog.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def image_files(name: str, data: Path) -> dict[str, Callable[[], bytes]]:
    """Each item's id, and a function that gives its image file."""
    folder = Path(data) / name
    if name.startswith("fmnist"):
        return {str(i): lambda p=p: _png(p) for i, p in enumerate(fashion_mnist(name)[0])}
    if (folder / "catalog.csv").exists():
        return {row["id"]: (folder / row["image"]).read_bytes for row in catalog_rows(name, data)}
    root = folder / "images" if (folder / "images").is_dir() else folder
    paths = sorted(p for p in root.rglob("*") if p.suffix in (".jpg", ".png"))
    return {p.relative_to(root).as_posix(): p.read_bytes for p in paths}


def features(name: str, data: Path) -> tuple[list[str], Blocks]:
    """Ids and photo blocks of one set, computed on first use."""
    files = image_files(name, data)
    return list(files), photo_features(name, list(files.values()))


def photo_features(name: str, readers: list[Callable[[], bytes]]) -> Blocks:
    blocks = _cached(f"{name}.backbone-{TOKEN_BUDGET}", readers, _backbone)
    return blocks | _cached(f"{name}.histograms-{descriptors.VERSION}", readers, _histograms)


def catalog_features(name: str, data: Path) -> tuple[list[str], Encoders, Blocks]:
    """Ids, encoders and blocks of a set with a `catalog.csv`, as a new catalog would have them."""
    ids, blocks = features(name, data)
    rows = catalog_rows(name, data)
    encoders, words = word_features([(r["title"], r.get("description", "")) for r in rows])
    return ids, (DEFAULTS.photo(), *encoders), blocks | words


def word_features(texts: Sequence[tuple[str, str]]) -> tuple[Encoders, Blocks]:
    """The default word encoders, and their blocks of any titles with descriptions."""
    encoders, blocks = DEFAULTS.words(WORD_MODEL), {}
    for encoder in encoders:
        inputs = [Content((), *pair).inputs(encoder) for pair in texts]
        digest = hashlib.sha256(repr([[e.hash for e in its] for its in inputs]).encode())
        key = f"{encoder.kind}-{encoder.key}.{digest.hexdigest()[:16]}"
        blocks |= _cached(key, inputs, partial(_words, encoder))
    return encoders, blocks


def _words(encoder: Encoder, inputs: list[Sequence[Input]]) -> Blocks:
    block = np.zeros((len(inputs), encoder.main.width), np.float32)
    if values := {row: each.value for row, its in enumerate(inputs) for each in its}:
        embedded = encode(DEFAULTS.inference, encoder, list(values.values()))
        rows = [row for place, row in enumerate(values) if place not in embedded.failures]
        block[rows] = embedded.blocks[encoder.main.name]
    return {encoder.main.name: block}


def _backbone(readers: list[Callable[[], bytes]]) -> Blocks:
    encoder, previews = DEFAULTS.photo(), [prepare(read()).preview for read in readers]
    blocks = DEFAULTS.inference.embed_photos(encoder, previews).blocks
    return {block.name: blocks[block.name] for block in encoder.blocks if block.form == "unit"}


def _histograms(readers: list[Callable[[], bytes]]) -> Blocks:
    return histograms([open_preview(prepare(read()).preview) for read in readers])


def _cached(key: str, inputs: list, extract: Callable[[list], Blocks]) -> Blocks:
    path = CACHE / f"{key}.npz"
    if not path.exists():
        parts = list(map(extract, tqdm(list(chunks(inputs, _BATCH)), desc=key, unit="batch")))
        # The product stores features in half precision.
        blocks = {b: np.concatenate([p[b] for p in parts]).astype(np.float16) for b in parts[0]}
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}.partial.npz")
        np.savez(unfinished, **blocks)
        unfinished.replace(path)
    with np.load(path) as stored:
        return {block: stored[block].astype(np.float32) for block in stored}


def _png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Fill the feature cache.")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("names", nargs="+")
    arguments = parser.parse_args()
    for set_name in arguments.names:
        has_words = (arguments.data / set_name / "catalog.csv").exists()
        (catalog_features if has_words else features)(set_name, arguments.data)
