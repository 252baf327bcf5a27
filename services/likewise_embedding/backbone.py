"""DINOv2 on a budget of tokens that keeps each image's aspect ratio."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import normalize

from likewise_core.arrays import Floats
from likewise_embedding.pretrained import load_model

MIN_TOKENS = 100
"""Tiny images are enlarged to this many patches; the model sees little in fewer."""

_TOKENS_PER_BATCH = 2048
_MEAN = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1) * 255
_STD = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1) * 255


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
        self._model = load_model(name, "dinov2").to(self._device, self._dtype)
        self._patch: int = self._model.config.patch_size
        self._width: int = self._model.config.hidden_size

    def __call__(self, images: Sequence[Image.Image], token_budget: int) -> dict[str, Floats]:
        by_grid = defaultdict(list)
        for row, image in enumerate(images):
            by_grid[patch_grid(*image.size, self._patch, token_budget)].append(row)
        token, patches = np.empty((2, len(images), self._width), np.float32)
        for (columns, rows), members in by_grid.items():
            size = (columns * self._patch, rows * self._patch)
            step = max(1, _TOKENS_PER_BATCH // (columns * rows))
            for start in range(0, len(members), step):
                batch = members[start : start + step]
                resized = [images[row].resize(size, Image.Resampling.BICUBIC) for row in batch]
                token[batch], patches[batch] = self._forward(np.array(resized))
        return {"token": token, "patches": patches}

    def _forward(self, pixels: Floats) -> tuple[Floats, Floats]:
        with torch.inference_mode():
            scaled = (torch.from_numpy(pixels).permute(0, 3, 1, 2) - _MEAN) / _STD
            states = self._model(scaled.to(self._device, self._dtype)).last_hidden_state.float()
            token, patches = normalize(states[:, 0]), normalize(states[:, 1:].mean(dim=1))
        return token.cpu().numpy(), patches.cpu().numpy()
