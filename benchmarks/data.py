"""The benchmark sets' images, and their features through the product's own image path."""

import argparse
import csv
import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from likewise_core import descriptors
from likewise_embedding.blocks import histograms, open_preview
from likewise_formats.idx import read_idx
from likewise_formats.images import prepare
from likewise_runtime.settings import Settings

CACHE = Path(__file__).parent.parent / ".cache" / "features"
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
BACKBONE = "facebook/dinov2-small"
TOKEN_BUDGET = Settings(preset="fast").token_budget
_BATCH = 128

Blocks = dict[str, np.ndarray]


def fashion_mnist(name: str = "fmnist") -> tuple[np.ndarray, np.ndarray]:
    """Pixels and classes: `fmnist` is the test set, `fmnist-train` 3,000 training images."""
    part, count = ("t10k", 10_000) if name == "fmnist" else ("train", 3_000)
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
    """Ids and blocks of one set, computed on first use."""
    files = image_files(name, data)
    blocks = _cached(f"{name}.backbone-{TOKEN_BUDGET}", files, _backbone)
    blocks |= _cached(f"{name}.histograms-{descriptors.VERSION}", files, lambda: histograms)
    return list(files), blocks


def _backbone() -> Callable[[list[Image.Image]], Blocks]:
    from likewise_embedding.backbone import Backbone

    backbone = Backbone(BACKBONE)
    return lambda pictures: backbone(pictures, TOKEN_BUDGET)


def _cached(key: str, files: dict[str, Callable[[], bytes]], make_extractor: Callable) -> Blocks:
    path = CACHE / f"{key}.npz"
    if not path.exists():
        extract = make_extractor()
        parts = [extract(batch) for batch in _batches(key, list(files.values()))]
        # The product stores features in half precision.
        blocks = {b: np.concatenate([p[b] for p in parts]).astype(np.float16) for b in parts[0]}
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.partial.npz")
        np.savez(partial, **blocks)
        partial.replace(path)
    with np.load(path) as stored:
        return {block: stored[block].astype(np.float32) for block in stored}


def _batches(label: str, readers: list[Callable[[], bytes]]) -> Iterator[list[Image.Image]]:
    for start in tqdm(range(0, len(readers), _BATCH), desc=label, unit="batch"):
        yield [open_preview(prepare(read()).preview) for read in readers[start : start + _BATCH]]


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
        features(set_name, arguments.data)
