"""A trained ResNet behind the interface that every metric has."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from likewise_core.arrays import Features, Floats, Pixels
from likewise_core.deep.descent import arrays_of, tensors_of
from likewise_core.deep.resnet import DIMENSION, ResNet
from likewise_core.encoders import RELEASED, Encoders
from likewise_core.states import State

_PIXELS_AT_ONCE = 256 * 28 * 28


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def in_batches(function: Callable[[Tensor], Tensor], pixels: Pixels, size: int) -> Floats:
    starts = range(0, max(1, len(pixels)), size)
    batches = (torch.tensor(pixels[s : s + size], device=best_device()) for s in starts)
    with torch.no_grad():
        return np.concatenate([function(batch).cpu().numpy() for batch in batches])


@dataclass(frozen=True)
class ResNetMetric:
    """Maps the block `pixels`, uint8 [n, image_size, image_size, 3], to 8 dimensions."""

    network: ResNet
    image_size: int
    inputs: tuple[str, ...] = ("pixels",)
    dimension: int = DIMENSION
    encoders: Encoders = RELEASED

    def transform(self, features: Features) -> Floats:
        pixels = features["pixels"]
        if pixels.shape[1:] != (self.image_size, self.image_size, 3):
            raise ValueError(
                f"this metric reads RGB images of {self.image_size} pixels a side, "
                f"not an array of shape {pixels.shape}"
            )
        # Evaluation mode freezes batch normalisation, so that a row ignores the other rows.
        network = self.network.to(best_device()).eval()

        def both_ways(batch: Tensor) -> Tensor:
            """A photo and its mirror image err apart, and complete linkage suffers from strays."""
            return normalize(network(batch) + network(batch.flip(2)))

        size = max(1, _PIXELS_AT_ONCE // self.image_size**2)
        return in_batches(both_ways if network.unit else network, pixels, size)

    def state(self) -> State:
        metadata = {"method": f"resnet{self.network.depth}", "image_size": str(self.image_size)}
        return arrays_of(self.network), metadata | ({"length": "1"} if self.network.unit else {})

    @classmethod
    def from_state(cls, state: State) -> "ResNetMetric":
        arrays, metadata = state
        network = ResNet(int(metadata["method"].removeprefix("resnet")), "length" in metadata)
        network.load_state_dict(tensors_of(arrays))
        return cls(network, int(metadata["image_size"]))
