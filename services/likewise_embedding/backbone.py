"""DINOv2 on a budget of tokens that keeps each image's aspect ratio."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import normalize

from likewise_core.arrays import Floats, Pixels
from likewise_core.deep import int8
from likewise_embedding.workers import workers
from likewise_runtime.cpus import usable_cpus
from likewise_runtime.pretrained import load_backbone
from likewise_runtime.records import chunks

MIN_TOKENS = 100
"""Tiny images are enlarged to this many patches; the model sees little in fewer."""

_LARGEST_INT8_BUDGET = 128
"""A larger budget asks for accuracy, and keeps to floats."""

_TOKENS_PER_BATCH = {"cpu": 1024, "cuda": 8192}

_Batch = tuple[tuple[int, int], list[int]]
"""A size in pixels, and the rows of the images that are resized to it."""


def patch_grid(width: int, height: int, patch: int, budget: int) -> tuple[int, int]:
    """Columns and rows of patches for an image: its own resolution, within the budget."""
    tokens = min(budget, max(MIN_TOKENS, width * height / patch**2))
    short = max(1, round(math.sqrt(tokens * min(width, height) / max(width, height))))
    long = min(budget // short, round(tokens / short))
    return (long, short) if width >= height else (short, long)


def best_device() -> tuple[torch.device, torch.dtype]:
    """CUDA in half precision where there is a GPU."""
    if torch.cuda.is_available():
        return torch.device("cuda"), torch.float16
    return torch.device("cpu"), torch.float32


class Backbone:
    """Gives the `token` and `patches` blocks, each of unit length."""

    def __init__(self, name: str) -> None:
        self._device, self._dtype = best_device()
        self._on_gpu = self._device.type == "cuda"
        self._network = load_backbone(name).to(self._device, self._dtype)
        in_int8 = not self._on_gpu and int8.is_quick_here()
        self._quick = int8.quantized(self._network) if in_int8 else self._network
        self._patch = self._network.shape.patch

    def __call__(self, images: Sequence[Image.Image], token_budget: int) -> dict[str, Floats]:
        network = self._quick if token_budget <= _LARGEST_INT8_BUDGET else self._network
        batches = list(self._batches(images, token_budget))

        def resized(batch: _Batch) -> Pixels:
            size, rows = batch
            return np.array([images[row].resize(size, Image.Resampling.BICUBIC) for row in rows])

        if self._on_gpu:
            # Nothing is read back until the end, so the GPU works while batches are resized.
            results = [self._forward(network, pixels) for pixels in workers().map(resized, batches)]
        else:
            results = list(workers().map(lambda b: self._forward(network, resized(b)), batches))
        order = np.argsort([row for _, rows in batches for row in rows])
        token, patches = torch.cat(results, dim=1).cpu().numpy()[:, order]
        return {"token": token, "patches": patches}

    def _batches(self, images: Sequence[Image.Image], token_budget: int) -> Iterator[_Batch]:
        by_grid = defaultdict(list)
        for row, image in enumerate(images):
            by_grid[patch_grid(*image.size, self._patch, token_budget)].append(row)
        share = len(images) if self._on_gpu else math.ceil(len(images) / usable_cpus())
        for (columns, rows), members in by_grid.items():
            most = max(1, _TOKENS_PER_BATCH[self._device.type] // (columns * rows))
            for batch in chunks(members, min(most, share)):
                yield (columns * self._patch, rows * self._patch), batch

    def _forward(self, network: torch.nn.Module, pixels: Pixels) -> torch.Tensor:
        batch = torch.from_numpy(pixels)
        if self._on_gpu:
            batch = batch.pin_memory().to(self._device, non_blocking=True)
        with torch.inference_mode():
            states = network(batch).float()
            return normalize(torch.stack([states[:, 0], states[:, 1:].mean(dim=1)]), dim=2)
