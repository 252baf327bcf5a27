"""Any number of products with synthetic features, which stand in for TorchServe's.

An item's photo is a few pixels that spell its number. Its features are a fashion product's real
ones, moved towards a neighbour's, with noise that has the covariance of the whole set.
"""

import argparse
import io
from collections.abc import Iterator
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.data import catalog_rows, features
from likewise import NewItem
from likewise_core.encoders import RELEASED
from likewise_core.neighbours import nearest
from likewise_embedding.torchserve.wire import pack, unpack

SOURCE = "fashion-products"
FACETS = ("gender", "family", "type", "colour", "usage")
TAGGED_ONE_IN = 10
FINGERPRINT = "synthetic"
PHOTO = replace(RELEASED[0], fingerprint=FINGERPRINT)

_NEIGHBOURS = 10
_NOISE = 0.2


def item_id(number: int) -> str:
    """Ids do not come in sorted order, as a shop's need not."""
    return f"sku-{number * 2_654_435_761 % 2**32:010d}"


def items(data: Path, count: int) -> Iterator[NewItem]:
    rows = catalog_rows(SOURCE, data)
    for number in range(count):
        row, photo = rows[number % len(rows)], io.BytesIO()
        Image.frombytes("L", (2, 2), number.to_bytes(4)).save(photo, "PNG")
        tagged = (number + number // len(rows)) % TAGGED_ONE_IN == 0
        tags = [f"{facet}:{row[facet]}" for facet in FACETS if tagged and row[facet]]
        yield NewItem(item_id(number), [photo.getvalue()], row["title"], tags)


class Features:
    def __init__(self, data: Path) -> None:
        self._real = features(SOURCE, data)[1]
        looks = self._real[PHOTO.main.name]
        self._neighbours = nearest(looks, looks, _NEIGHBOURS + 1)[0][:, 1:]

    def __call__(self, numbers: list[int]) -> dict[str, np.ndarray]:
        rng, count = np.random.default_rng(numbers), len(self._neighbours)
        own = np.array(numbers) % count
        near = self._neighbours[own, rng.integers(_NEIGHBOURS, size=len(own))]
        first, second = rng.integers(count, size=(2, len(own)))
        step = rng.random((len(own), 1), np.float32) / 2
        made = {}
        for block in PHOTO.blocks:
            name, real = block.name, self._real[block.name]
            rows = real[own] + step * (real[near] - real[own])
            rows += _NOISE * (real[first] - real[second])
            if block.form == "unit":
                made[name] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
            else:
                made[name] = (rows := rows.clip(0)) / rows.sum(axis=1, keepdims=True)
        return made


def serve(data: Path, port: int) -> None:
    describe = Features(data)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            previews = unpack(self.rfile.read(int(self.headers["Content-Length"])))[1]
            photos = (Image.open(io.BytesIO(previews[str(n)])) for n in range(len(previews)))
            numbers = [int.from_bytes(photo.tobytes()[::3]) for photo in photos]
            fields = {"fingerprint": FINGERPRINT, "failures": []}
            reply = pack(fields, describe(numbers) if numbers else {})
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_) -> None:
            pass

    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--port", type=int, required=True)
    serve(**vars(parser.parse_args()))
