"""Prometheus metrics: images embedded, and in which batches."""

from collections.abc import Sequence
from typing import get_args

from prometheus_client import Counter, Histogram

from likewise_embedding.inference import Embedded, Inference, Kind, Words

_images = Counter("likewise_images_embedded", "Images that a model described.", ["kind"])
_sizes = Histogram(
    "likewise_embedding_batch_size",
    "Images handed to the model at once.",
    ["kind"],
    buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256),
)
_seconds = Histogram(
    "likewise_embedding_batch_seconds",
    "How long the model took for a batch.",
    ["kind"],
    buckets=(0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60),
)


class Metered:
    """Any `Inference`, measured."""

    def __init__(self, inference: Inference) -> None:
        self._inference = inference
        for kind in get_args(Kind):
            for metric in (_images, _sizes, _seconds):
                metric.labels(kind)

    def fingerprint(self, kind: Kind) -> str:
        return self._inference.fingerprint(kind)

    def embed(self, kind: Kind, previews: Sequence[bytes], token_budget: int) -> Embedded:
        with _seconds.labels(kind).time():
            embedded = self._inference.embed(kind, previews, token_budget)
        _sizes.labels(kind).observe(len(previews))
        _images.labels(kind).inc(len(previews) - len(embedded.failures))
        return embedded

    def embed_words(self, texts: Sequence[str]) -> Words:
        return self._inference.embed_words(texts)
