"""What every metric offers, and version 0."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from likewise_core.arrays import Features, Floats
from likewise_core.states import State

TOKEN_WIDTH = 384


class Metric(Protocol):
    """An immutable map from features, or pixels, to Euclidean vectors."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The blocks that `transform` reads."""

    @property
    def dimension(self) -> int:
        """The width of the vectors."""

    @property
    def image_size(self) -> int:
        """The side of the block `pixels`, or 0 if the metric does not read it."""

    def transform(self, features: Features) -> Floats:
        """One float32 vector a row, each independent of the other rows."""

    def state(self) -> State:
        """Everything that `load_metric` needs to rebuild this metric."""


@dataclass(frozen=True)
class BackboneMetric:
    """The backbone's token, unchanged."""

    dimension: int
    inputs: tuple[str, ...] = ("token",)
    image_size: int = 0

    def transform(self, features: Features) -> Floats:
        return np.asarray(features["token"], dtype=np.float32)

    def state(self) -> State:
        return {"dimension": np.array([self.dimension])}, {"method": "backbone"}


def backbone_metric(dimension: int = TOKEN_WIDTH) -> Metric:
    """Version 0 of every lens. `dimension` is the width of the backbone's token."""
    return BackboneMetric(dimension)
