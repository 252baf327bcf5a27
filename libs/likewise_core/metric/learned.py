"""The default metric, once fitted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise_core.arrays import Features, Floats
from likewise_core.metric.base import State

METHOD = "default"
BLOCKS = ("token", "patches", "colour", "lab", "texture")
POOL_SAMPLE = 3000


def stacked(features: Features, blocks: tuple[str, ...]) -> Floats:
    parts = [features[b] if b in ("token", "patches") else np.sqrt(features[b]) for b in blocks]
    return np.hstack(parts, dtype=np.float32)


@dataclass(frozen=True)
class LearnedMetric:
    inputs: tuple[str, ...]
    projection: Floats
    block_weights: dict[str, float]
    image_size: int = 0

    @property
    def dimension(self) -> int:
        return int(self.projection.shape[1])

    def transform(self, features: Features) -> Floats:
        return stacked(features, self.inputs) @ self.projection

    def state(self) -> State:
        tensors = {"projection": self.projection, "w": np.array([*self.block_weights.values()])}
        return tensors, {"method": METHOD, "inputs": ",".join(self.inputs)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        tensors, metadata = state
        inputs = tuple(metadata["inputs"].split(","))
        return cls(
            inputs, tensors["projection"], dict(zip(inputs, tensors["w"].tolist(), strict=True))
        )
