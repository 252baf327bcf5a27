"""DINOv2 on a budget of tokens, without distorting any image."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import normalize

from likewise_core.arrays import Floats, Pixels
from likewise_core.deep import int8
from likewise_core.deep.vit import VisionTransformer
from likewise_core.frames import SKETCH_SIDE, Box, frame
from likewise_domain.pretrained import load_backbone
from likewise_embedding.workers import best_device, workers
from likewise_runtime.compute.cpus import usable_cpus
from likewise_runtime.storage.records import chunks

MIN_TOKENS = 100
"""Tiny images are enlarged to this many patches; the model sees little in fewer."""

_FULL_BUDGET = 256
"""That of the published model. Whoever asks for it wants accuracy, and gets floats."""

_TOKENS_PER_BATCH = {"cpu": 1024, "cuda": 8192}

_Batch = tuple[tuple[int, int], list[int]]
"""A size in pixels, and the rows of the images that are resized to it."""


def patch_grid(width: float, height: float, patch: int, budget: int) -> tuple[int, int]:
    """Columns and rows of patches for an image: its own resolution, within the budget."""
    tokens = min(budget, max(MIN_TOKENS, width * height / patch**2))
    short = max(1, round(math.sqrt(tokens * min(width, height) / max(width, height))))
    long = min(budget // short, round(tokens / short))
    return (long, short) if width >= height else (short, long)


def seen_part(image: Image.Image, patch: int, budget: int) -> Box:
    """All of an image that fits the budget. A larger one gives up its margins before its detail."""
    if image.width * image.height <= budget * patch**2:
        return Box(0, 0, *image.size)
    sketch = image.convert("L").resize((SKETCH_SIDE, SKETCH_SIDE), Image.Resampling.BOX)
    return frame(*image.size, np.asarray(sketch))


class Backbone:
    """Gives the `token` and `patches` blocks, each of unit length."""

    def __init__(self, name: str) -> None:
        self._device, self._dtype = best_device()
        self._on_gpu = self._device.type == "cuda"
        self._network = load_backbone(name).to(self._device, self._dtype)
        self._quick = self._network if self._on_gpu or not int8.is_quick_here() else None
        self._quantizing = threading.Lock()
        self._patch = self._network.shape.patch

    def __call__(self, images: Sequence[Image.Image], token_budget: int) -> dict[str, Floats]:
        network = self._quick_network() if token_budget < _FULL_BUDGET else self._network
        boxes = [seen_part(image, self._patch, token_budget) for image in images]
        batches = list(self._batches(boxes, token_budget))

        def resized(batch: _Batch) -> Pixels:
            size, rows = batch
            return np.array(
                [images[r].resize(size, Image.Resampling.BICUBIC, boxes[r]) for r in rows]
            )

        if self._on_gpu:
            # Nothing is read back until the end, so the GPU works while batches are resized.
            results = [self._forward(network, pixels) for pixels in workers().map(resized, batches)]
        else:
            results = list(workers().map(lambda b: self._forward(network, resized(b)), batches))
        order = np.argsort([row for _, rows in batches for row in rows])
        token, patches = torch.cat(results, dim=1).cpu().numpy()[:, order]
        return {"token": token, "patches": patches}

    def _quick_network(self) -> VisionTransformer:
        with self._quantizing:
            if self._quick is None:
                self._quick = int8.quantized(self._network)
            return self._quick

    def _batches(self, boxes: Sequence[Box], token_budget: int) -> Iterator[_Batch]:
        by_grid = defaultdict(list)
        for row, (left, top, right, bottom) in enumerate(boxes):
            by_grid[patch_grid(right - left, bottom - top, self._patch, token_budget)].append(row)
        share = len(boxes) if self._on_gpu else math.ceil(len(boxes) / usable_cpus())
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
