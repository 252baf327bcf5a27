"""A metric that reads pixels, in a catalog whose items need not have any."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from likewise_core.arrays import Features, Floats
from likewise_core.encoders import Block, Encoders, dump_encoders, of_kind
from likewise_core.metric.base import Metric
from likewise_core.metric.completion import NO_COMPLETION, Completion
from likewise_core.states import State

_OUTPUT = "network"


@dataclass(frozen=True)
class NetworkMetric:
    """An item without a photo is placed among the photos of the items that its words are like."""

    network: Metric
    encoders: Encoders
    completion: Completion = NO_COMPLETION

    @classmethod
    def of(cls, network: Metric, features: Features, encoders: Encoders) -> Self:
        """`features` are a pool's, with its pixels. The network is not trained any further."""
        metric = cls(network.network if isinstance(network, cls) else network, encoders)
        if len(encoders) == 1:
            return metric
        completion = Completion.of(metric._outputs(features), metric._output_encoders, [_OUTPUT])
        return replace(metric, completion=completion)

    @property
    def inputs(self) -> tuple[str, ...]:
        others = [name for name in self.completion.references if name != _OUTPUT]
        return (*self.network.inputs, *([self._photo.name, *others] if others else []))

    @property
    def dimension(self) -> int:
        return self.network.dimension

    @property
    def image_size(self) -> int:
        return self.network.image_size

    def transform(self, features: Features) -> Floats:
        if self.inputs == self.network.inputs:
            return self.network.transform(features)
        return self.completion(self._outputs(features), self._output_encoders, [_OUTPUT])[0]

    def state(self) -> State:
        tensors, metadata = self.network.state()
        recorded = {"encoders": dump_encoders(self.encoders)}
        return tensors | self.completion.tensors(), metadata | recorded

    @property
    def _photo(self) -> Block:
        """It tells which rows have a photo. Pixels cannot: a photo may be all black."""
        if (photo := of_kind(self.encoders, "photo")) is None:
            raise ValueError("a network reads photos, and these encoders read none")
        return photo.main

    @property
    def _output_encoders(self) -> Encoders:
        """The same, with the network's output in the place of the photo's blocks."""
        output = (Block(_OUTPUT, self.dimension, role="main"),)
        return tuple(replace(e, blocks=output) if e.kind == "photo" else e for e in self.encoders)

    def _outputs(self, features: Features) -> Features:
        present = self._photo.present(features)
        vectors = np.zeros((len(present), self.dimension), np.float32)
        if present.any():
            photos = {name: features[name][present] for name in self.network.inputs}
            vectors[present] = self.network.transform(photos)
        return {**features, _OUTPUT: vectors}
