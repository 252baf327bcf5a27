"""Photos a second from file to searchable, against the plain transformers pipeline."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.data import BACKBONE, CACHE, TOKEN_BUDGET, features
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
from likewise_runtime.settings import Settings
from likewise_runtime.storage.records import chunks

PARTS = ("speed", "accuracy", "serving")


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
        with (
            tempfile.TemporaryDirectory() as home,
            System(Settings(home=home, preset=preset)) as system,
            Client(system.address) as client,
        ):
            ingest(client, others)
            client.operations.settle()
            first = timed(ingest, client, photos)[1]
            client.operations.settle()
            again = timed(ingest, client, photos)[1]
        print(
            f"{preset}: {len(photos) / first:.1f} photos/s, {plain / first:.2f}x; "
            f"unchanged again: {first / again:.0f}x the first time"
        )


def accuracy(data: Path) -> None:
    ids, blocks = features("clothing", data)
    paths = [data / "clothing" / item for item in ids]
    cache = CACHE / "clothing.transformers.npy"
    if not cache.exists():
        np.save(cache, Baseline()(paths))
    previews = [prepare(path.read_bytes()).preview for path in paths]
    budget = Settings(preset="accurate").token_budget
    tokens = {
        "transformers": np.load(cache),
        "fast": blocks["token"],
        "accurate": LocalInference(BACKBONE, "").embed("image", previews, budget).blocks["token"],
    }
    kinds = np.unique([item.split("/")[0] for item in ids], return_inverse=True)[1]
    for name, vectors in tokens.items():
        votes = kinds[nearest(vectors, vectors, 6)[0][:, 1:]]
        found = np.array([np.bincount(row).argmax() for row in votes])
        print(f"{name}: 5-NN leave-one-out accuracy {np.mean(found == kinds):.3f}")


def serving(photos: list[Path]) -> None:
    previews = [prepare(path.read_bytes()).preview for path in photos]

    def rate(inference) -> float:
        inference.embed("image", previews[:16], TOKEN_BUDGET)
        times = (timed(inference.embed, "image", b, TOKEN_BUDGET)[1] for b in chunks(previews, 64))
        return len(previews) / sum(times)

    local = rate(LocalInference(BACKBONE, ""))
    with scratch_folder() as folder, running([process := engines.torchserve(folder)]):
        served = rate(TorchServeInference(process.provides["LIKEWISE_TORCHSERVE_URL"]))
    print(f"in process {local:.1f} images/s, TorchServe {served:.1f}: {served / local:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    photos = sorted((arguments.data / "feeds" / "magento").rglob("*.jpg"))
    if "speed" in arguments.only:
        speed(photos, sorted((arguments.data / "clothing").rglob("*.jpg"))[:16])
    if "accuracy" in arguments.only:
        accuracy(arguments.data)
    if "serving" in arguments.only:
        serving(photos)


if __name__ == "__main__":
    main()
