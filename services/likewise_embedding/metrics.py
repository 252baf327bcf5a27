"""Prometheus metrics: images and texts embedded, and in which batches."""

import time
from collections.abc import Sequence

from prometheus_client import Counter, Histogram

from likewise_core.arrays import Floats
from likewise_core.encoders import Encoder, Kind
from likewise_embedding.inference import Embedded, Inference, Words

_LABELS = {"photo": "image", "image_text": "text"}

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
_texts = Counter("likewise_texts_embedded", "Texts that a sentence model described.")
_text_seconds = Counter("likewise_text_embedding_seconds", "The time that sentence models took.")


class Metered:
    """Any `Inference`, measured."""

    def __init__(self, inference: Inference) -> None:
        self._inference = inference
        for label in _LABELS.values():
            for metric in (_images, _sizes, _seconds):
                metric.labels(label)

    def describe(self, kind: Kind, model: str = "", token_budget: int = 0) -> Encoder:
        return self._inference.describe(kind, model, token_budget)

    def embed_photos(self, encoder: Encoder, previews: Sequence[bytes]) -> Embedded:
        label = _LABELS[encoder.kind]
        with _seconds.labels(label).time():
            embedded = self._inference.embed_photos(encoder, previews)
        _sizes.labels(label).observe(len(previews))
        _images.labels(label).inc(len(previews) - len(embedded.failures))
        return embedded

    def embed_texts(self, encoder: Encoder, texts: Sequence[str]) -> Floats:
        start = time.perf_counter()
        rows = self._inference.embed_texts(encoder, texts)
        _text_seconds.inc(time.perf_counter() - start)
        _texts.inc(len(texts))
        return rows

    def embed_phrases(self, encoder: Encoder, texts: Sequence[str]) -> Words:
        return self._inference.embed_phrases(encoder, texts)
