"""DINOv2 on a budget of tokens that keeps each image's aspect ratio."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import normalize

from likewise_core.arrays import Floats, Pixels
from likewise_runtime.pretrained import load_backbone
from likewise_runtime.records import chunks

MIN_TOKENS = 100
"""Tiny images are enlarged to this many patches; the model sees little in fewer."""

_TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 8192}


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
        self._network = load_backbone(name).to(self._device, self._dtype)
        self._patch = self._network.shape.patch
        self._tokens_per_batch = _TOKENS_PER_BATCH[self._device.type]

    def __call__(self, images: Sequence[Image.Image], token_budget: int) -> dict[str, Floats]:
        by_grid = defaultdict(list)
        for row, image in enumerate(images):
            by_grid[patch_grid(*image.size, self._patch, token_budget)].append(row)
        order, results = [], []
        for (columns, rows), members in by_grid.items():
            size = (columns * self._patch, rows * self._patch)
            for batch in chunks(members, max(1, self._tokens_per_batch // (columns * rows))):
                resized = [images[row].resize(size, Image.Resampling.BICUBIC) for row in batch]
                results.append(self._forward(np.array(resized)))
                order += batch
        # Nothing was read back until here, so a GPU worked while the next batch was resized.
        token, patches = torch.cat(results, dim=1).cpu().numpy()[:, np.argsort(order)]
        return {"token": token, "patches": patches}

    def _forward(self, pixels: Pixels) -> torch.Tensor:
        batch = torch.from_numpy(pixels)
        if self._device.type == "cuda":
            batch = batch.pin_memory().to(self._device, non_blocking=True)
        with torch.inference_mode():
            states = self._network(batch).float()
            return normalize(torch.stack([states[:, 0], states[:, 1:].mean(dim=1)]), dim=2)
