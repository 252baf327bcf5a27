"""A trained ResNet behind the interface that every metric has."""

from dataclasses import dataclass

import numpy as np
import torch

from likewise_core.arrays import Features, Floats
from likewise_core.deep.resnet import DIMENSION, ResNet
from likewise_core.metric import State, load_state

_PIXELS_AT_ONCE = 256 * 28 * 28


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True)
class ResNetMetric:
    """Maps the block `pixels`, uint8 [n, image_size, image_size, 3], to 8 dimensions."""

    network: ResNet
    image_size: int
    inputs: tuple[str, ...] = ("pixels",)
    dimension: int = DIMENSION

    def transform(self, features: Features) -> Floats:
        pixels = features["pixels"]
        if pixels.shape[1:] != (self.image_size, self.image_size, 3):
            raise ValueError(
                f"this metric reads RGB images of {self.image_size} pixels a side, "
                f"not an array of shape {pixels.shape}"
            )
        device = best_device()
        # Evaluation mode freezes batch normalisation, so that a row ignores the other rows.
        network = self.network.to(device).eval()
        vectors = np.empty((len(pixels), self.dimension), np.float32)
        step = max(1, _PIXELS_AT_ONCE // self.image_size**2)
        with torch.no_grad():
            for start in range(0, len(pixels), step):
                batch = torch.tensor(pixels[start : start + step], device=device)
                vectors[start : start + step] = network(batch).cpu().numpy()
        return vectors

    def state(self) -> State:
        weights = {name: t.cpu().numpy() for name, t in self.network.state_dict().items()}
        method = f"resnet{self.network.depth}"
        return weights, {"method": method, "image_size": str(self.image_size)}


def load(data: bytes) -> ResNetMetric:
    """The ResNet that `dump_metric` wrote."""
    weights, metadata = load_state(data)
    if not metadata["method"].startswith("resnet"):
        raise ValueError(f"this release does not know the method {metadata['method']!r}")
    network = ResNet(int(metadata["method"].removeprefix("resnet")))
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return ResNetMetric(network, int(metadata["image_size"]))
