"""The distance up to which two photos count as one: chosen on half of a shop, scored on the rest.

The shop's own repeats are nearly all identical files, so some photos are also listed again, altered
as uploads are. Every pair of the shop within 0.40 was looked at, and is model-labelled.
"""

import argparse
import io
import zlib
from collections.abc import Container, Iterable
from functools import cache
from itertools import combinations, compress
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from benchmarks import data
from benchmarks.reporting import print_header
from likewise_core.duplicates import appearance, same_photos
from likewise_core.encoders import with_role
from likewise_formats.images import prepare
from likewise_formats.pixels import sketch
from likewise_search.duplicates import DEFAULT_DISTANCE

SHOP = "marketplace"
SAME_PHOTO_IN_ANOTHER_FILE = {"f2751cf0": "e3c741a0"}
DISTANCES = (0.15, 0.2, 0.25, 0.3, 0.4)
ALTERED_ONE_IN = 5


def _stamped(image: Image.Image) -> Image.Image:
    size = max(image.size) // 16
    ImageDraw.Draw(image).text((size // 2, size // 2), "NEW", "grey", font_size=size)
    return image


ALTERATIONS = {
    "saved again": lambda image: image,
    "half the size": lambda image: image.reduce(2),
    "cropped by 3% a side": lambda image: ImageOps.crop(image, min(image.size) * 3 // 100),
    "on a white square": lambda image: ImageOps.pad(image, (max(image.size),) * 2, color="white"),
    "10% brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.1),
    "with a stamp": _stamped,
}


def altered(photo: bytes, how: str) -> bytes:
    file = io.BytesIO()
    ALTERATIONS[how](Image.open(io.BytesIO(photo)).convert("RGB")).save(file, "JPEG", quality=75)
    return file.getvalue()


def looks_of(blocks: data.Blocks) -> np.ndarray:
    encoder = data.DEFAULTS.photo()
    (colour,) = with_role([encoder], "colour")
    return appearance(encoder.main.euclidean(blocks), colour.euclidean(blocks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    rows, files = data.catalog_rows(SHOP, folder), data.image_files(SHOP, folder)
    photo_of = [zlib.crc32(files[SAME_PHOTO_IN_ANOTHER_FILE.get(i, i)]()) for i in files]
    copied = np.arange(0, len(rows), ALTERED_ONE_IN)
    hows = np.resize(list(ALTERATIONS), len(copied))
    readers = [
        lambda row=row, how=how: altered(files[rows[row]["id"]](), how)
        for row, how in zip(copied, hows, strict=True)
    ]
    photos = [*files.values(), *readers]
    blocks = data.features(SHOP, folder)[1], data.photo_features(f"{SHOP}-altered", readers)
    looks = np.concatenate([looks_of(part) for part in blocks])
    sketcher = cache(lambda row: sketch(prepare(photos[row]()).preview))
    origin = np.concatenate([np.arange(len(rows)), copied])
    copies = list(zip(copied.tolist(), range(len(rows), len(photos)), strict=True))
    # By kind of product, so that a line of look-alikes falls in one half.
    kinds = sorted({row["kind"] for row in rows})
    half_of = np.array([kinds.index(row["kind"]) % 2 for row in rows])[origin]
    repeats = [(a, b) for a, b in combinations(range(len(rows)), 2) if photo_of[a] == photo_of[b]]
    found = {
        (limit, checked): same_photos(looks, limit, sketcher if checked else None)
        for checked in (False, True)
        for limit in DISTANCES
    }

    def share(truth: Iterable[tuple[int, int]], half: int, pairs: Container[object]) -> str:
        hits = [pair in pairs for pair in truth if half_of[pair[0]] == half]
        return f"{sum(hits)} of {len(hits)}"

    for half, name in enumerate(("Tuning half", "Other half")):
        print_header(name, "Own repeats", "Altered copies", "False pairs")
        for (limit, checked), pairs in found.items():
            originals = {tuple(sorted(origin[list(p)])) for p in pairs if half_of[p[0]] == half}
            false = sum(photo_of[a] != photo_of[b] for a, b in originals)
            shares = " | ".join(share(truth, half, pairs) for truth in (repeats, copies))
            print(f"| {limit:.2f}{', and pixels' * checked} | {shares} | {false} |")
    print_header(f"Other half, at {DEFAULT_DISTANCE}", "Features alone", "And pixels")
    for how in ALTERATIONS:
        its = list(compress(copies, hows == how))
        shares = " | ".join(share(its, 1, found[DEFAULT_DISTANCE, c]) for c in (False, True))
        print(f"| {how} | {shares} |")


if __name__ == "__main__":
    main()
