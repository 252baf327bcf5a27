"""Photos a second from file to searchable, against plain transformers, and what words add."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.data import BACKBONE, CACHE, TOKEN_BUDGET, catalog_rows, features
from benchmarks.timing import timed
from likewise import Client, NewItem
from likewise_cli.cluster import engines
from likewise_cli.cluster.local import running, scratch_folder
from likewise_cli.system import System
from likewise_core.neighbours import nearest
from likewise_domain.pretrained import model_folder
from likewise_embedding.inference import LocalInference
from likewise_embedding.torchserve.client import TorchServeInference
from likewise_formats.images import prepare
from likewise_runtime.settings import WORD_MODEL, Settings
from likewise_runtime.storage.records import chunks

PARTS = ("speed", "words", "accuracy", "serving")
_WARM_UP = 16
_ROUND = 64


class Baseline:
    def __init__(self) -> None:
        from transformers import AutoModel, BitImageProcessorPil

        folder = model_folder(BACKBONE, "preprocessor_config.json")
        self.processor = BitImageProcessorPil.from_pretrained(folder)
        self.model = AutoModel.from_pretrained(folder).eval()

    def __call__(self, paths: list[Path]) -> np.ndarray:
        tokens = []
        for batch in chunks(paths, 16):
            inputs = self.processor(
                [Image.open(p).convert("RGB") for p in batch], return_tensors="pt"
            )
            with torch.inference_mode():
                tokens.append(torch.nn.functional.normalize(self.model(**inputs).pooler_output))
        return torch.cat(tokens).numpy()


@contextmanager
def fresh_home(**settings) -> Iterator[Client]:
    with (
        tempfile.TemporaryDirectory() as home,
        System(Settings(home=home, **settings)) as system,
        Client(system.address) as client,
    ):
        yield client


def ingest(client: Client, paths: list[Path]) -> None:
    client.items.ingest(NewItem(str(path), [path]) for path in paths)
    client.operations.settle(["embedding", "search"])


def speed(photos: list[Path], others: list[Path]) -> None:
    """Models are loaded, and have seen other photos, before a clock starts."""
    baseline = Baseline()
    baseline(others)
    plain = timed(baseline, photos)[1]
    print(f"transformers: {len(photos) / plain:.1f} photos/s")
    for preset in ("fast", "accurate"):
        with fresh_home(preset=preset, word_model="off") as client:
            ingest(client, others)
            client.operations.settle()
            first = timed(ingest, client, photos)[1]
            client.operations.settle()
            again = timed(ingest, client, photos)[1]
        print(
            f"{preset}: {len(photos) / first:.1f} photos/s, {plain / first:.2f}x; "
            f"unchanged again: {first / again:.0f}x the first time"
        )


def words(data: Path, count: int) -> None:
    """The same products go into two homes by turns, so that a busy moment slows both."""
    folder, rows = data / "marketplace", catalog_rows("marketplace", data)
    products = [
        NewItem(row["id"], [folder / row["image"]], row["title"], description=row["description"])
        for row in np.random.default_rng(0).permutation(rows)[: _WARM_UP + count]
    ]

    def seconds(client: Client, items: list[NewItem]) -> np.ndarray:
        start = np.array([time.perf_counter(), time.process_time()])
        client.items.ingest(items)
        client.operations.settle(["embedding", "search"])
        spent = np.array([time.perf_counter(), time.process_time()]) - start
        client.operations.settle()
        return spent

    with fresh_home(word_model="off") as off, fresh_home(word_model=WORD_MODEL) as on:
        seconds(off, products[:_WARM_UP])
        first = seconds(on, products[:_WARM_UP])
        rounds = [
            (seconds(off, some), seconds(on, some)) for some in chunks(products[_WARM_UP:], _ROUND)
        ]
    without, with_words = np.sum(rounds, axis=0) / count
    loading = first - _WARM_UP * with_words
    for place, clock in enumerate(("wall clock", "CPU time")):
        print(
            f"{clock}: {without[place] * 1000:.0f} ms a product without words and "
            f"{with_words[place] * 1000:.0f} with, {with_words[place] / without[place] - 1:+.0%}; "
            f"loading the sentence model, once, {loading[place]:.1f} s"
        )


def accuracy(data: Path) -> None:
    ids, blocks = features("clothing", data)
    paths = [data / "clothing" / item for item in ids]
    cache = CACHE / "clothing.transformers.npy"
    if not cache.exists():
        np.save(cache, Baseline()(paths))
    previews = [prepare(path.read_bytes()).preview for path in paths]
    inference = LocalInference(BACKBONE)
    accurate = inference.describe("photo", "", Settings(preset="accurate").token_budget)
    tokens = {
        "transformers": np.load(cache),
        "fast": blocks[accurate.main.name],
        "accurate": inference.embed_photos(accurate, previews).blocks[accurate.main.name],
    }
    kinds = np.unique([item.split("/")[0] for item in ids], return_inverse=True)[1]
    for name, vectors in tokens.items():
        votes = kinds[nearest(vectors, vectors, 6)[0][:, 1:]]
        found = np.array([np.bincount(row).argmax() for row in votes])
        print(f"{name}: 5-NN leave-one-out accuracy {np.mean(found == kinds):.3f}")


def serving(photos: list[Path]) -> None:
    previews = [prepare(path.read_bytes()).preview for path in photos]

    def rate(inference) -> float:
        encoder = inference.describe("photo", "", TOKEN_BUDGET)
        inference.embed_photos(encoder, previews[:_WARM_UP])
        times = (timed(inference.embed_photos, encoder, b)[1] for b in chunks(previews, _ROUND))
        return len(previews) / sum(times)

    local = rate(LocalInference(BACKBONE))
    with scratch_folder() as folder, running([process := engines.torchserve(folder)]):
        served = rate(TorchServeInference(process.provides["LIKEWISE_TORCHSERVE_URL"]))
    print(f"in process {local:.1f} images/s, TorchServe {served:.1f}: {served / local:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--products", type=int, default=960, help="for the part `words`")
    arguments = parser.parse_args()
    photos = sorted((arguments.data / "feeds" / "magento").rglob("*.jpg"))
    if "speed" in arguments.only:
        speed(photos, sorted((arguments.data / "clothing").rglob("*.jpg"))[:_WARM_UP])
    if "words" in arguments.only:
        words(arguments.data, arguments.products)
    if "accuracy" in arguments.only:
        accuracy(arguments.data)
    if "serving" in arguments.only:
        serving(photos)


if __name__ == "__main__":
    main()
