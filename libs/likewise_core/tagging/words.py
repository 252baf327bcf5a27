"""Tags from a typed list of words, by an image-text model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from likewise_core.arrays import Features, Floats
from likewise_core.encoders import IMAGE_TEXT, Encoders
from likewise_core.tagging.selection import Vocabulary
from likewise_core.tagging.terms import facet_of

ANYTHING = "a product"
"""The rival of every word, which wins when none of them fits."""

_DECAY = 4.0
_BLOCK = IMAGE_TEXT[0].main.name


def phrase(tag: str) -> str:
    """What the text model reads for a tag: `olive colour` for `colour:olive`."""
    facet = facet_of(tag)
    return f"{tag[len(facet) + 1 :].strip()} {facet}" if facet else tag


@dataclass(frozen=True)
class WordTagger:
    """Each facet's values compete for an image, and so do the plain words.

    The model's own sigmoid is tuned to whole captions and gives single words next to nothing.
    """

    tags: tuple[str, ...]
    vectors: Floats
    """A unit vector for each tag's phrase, and last for `ANYTHING`."""
    scale: float
    encoders: Encoders = IMAGE_TEXT

    @property
    def vocabulary(self) -> Vocabulary:
        facets = tuple(sorted({facet_of(tag) for tag in self.tags} - {""}))
        count = len(self.tags)
        return Vocabulary(self.tags, facets, np.full(count, 1 / count), np.zeros(count))

    def embed(self, features: Features) -> Features:
        return {_BLOCK: np.asarray(features[_BLOCK], np.float32)}

    def score(self, embedded: Features, item_ids: Sequence[str] = ()) -> Floats:
        logits = self.scale * embedded[_BLOCK] @ self.vectors.T
        facets = np.array([facet_of(tag) for tag in self.tags])
        scores = np.empty((len(logits), len(self.tags)), np.float32)
        for facet in np.unique(facets):
            columns = np.flatnonzero(facets == facet)
            scores[:, columns] = softmax(logits[:, [*columns, -1]], axis=1)[:, :-1]
        return scores

    def group_of(self, column: int) -> int:
        return 0

    def similarity(self, a: Features, b: Features, group: int) -> Floats:
        near: Floats = np.exp(_DECAY * np.minimum(a[_BLOCK] @ b[_BLOCK].T - 1, 0))
        return near
