"""Tags from a typed list of words: where products state them, and by an image-text model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from likewise_core.arrays import Features, Floats, Ints
from likewise_core.encoders import IMAGE_TEXT, Encoders
from likewise_core.tagging.selection import Vocabulary
from likewise_core.tagging.statements import CASES, prior_effects, restated
from likewise_core.tagging.terms import facet_of

ANYTHING = "a product"
"""The rival of every word, which wins when none of them fits."""

_DECAY = 4.0
_VECTORS = "vectors"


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
    vectors: Floats | None = None
    """A unit vector for each tag's phrase, and last for `ANYTHING`. None without that model."""
    scale: float = 0.0
    encoders: Encoders = IMAGE_TEXT
    """Their main blocks tell which items are alike."""

    @property
    def widths(self) -> dict[str, int]:
        """Of the blocks that it reads."""
        if self.vectors is not None:
            return {self.encoders[0].main.name: self.vectors.shape[1]}
        return {encoder.main.name: encoder.main.width for encoder in self.encoders}

    @property
    def vocabulary(self) -> Vocabulary:
        facets = tuple(sorted({facet_of(tag) for tag in self.tags} - {""}))
        count = len(self.tags)
        return Vocabulary(self.tags, facets, np.full(count, 1 / count), np.zeros(count))

    def embed(self, features: Features, cases: Ints | None = None) -> Features:
        """`cases` is what a `Reader` found in the items' words."""
        blocks = [np.asarray(features[name], np.float32) for name in self.widths]
        present = np.sum([block.any(axis=1, keepdims=True) for block in blocks], axis=0)
        vectors = np.hstack(blocks) / np.sqrt(np.maximum(present, 1), dtype=np.float32)
        unread = np.zeros((len(vectors), len(self.tags)), np.int8)
        return {_VECTORS: vectors, CASES: unread if cases is None else cases}

    def score(self, embedded: Features, item_ids: Sequence[str] = ()) -> Floats:
        scores = np.zeros(embedded[CASES].shape, np.float32)
        if self.vectors is not None:
            logits = self.scale * embedded[_VECTORS] @ self.vectors.T
            facets = np.array([facet_of(tag) for tag in self.tags])
            for facet in np.unique(facets):
                columns = np.flatnonzero(facets == facet)
                scores[:, columns] = softmax(logits[:, [*columns, -1]], axis=1)[:, :-1]
            scores *= embedded[_VECTORS].any(axis=1, keepdims=True)
        count = len(self.tags)
        return restated(scores, embedded[CASES], prior_effects(count), np.zeros(count))

    def group_of(self, column: int) -> int:
        return 0

    def similarity(self, a: Features, b: Features, group: int) -> Floats:
        near: Floats = np.exp(_DECAY * np.minimum(a[_VECTORS] @ b[_VECTORS].T - 1, 0))
        return near
