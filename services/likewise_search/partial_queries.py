"""Ranks again for a query that lacks an input, such as a photo without words.

The metric guesses what is missing. That finds the right kind of product, but the guess is wrong
in its details, so even the photo's own product may not come first. Lending the query each
candidate's own words instead measures only what is known. The geometric mean of both distances
keeps the first's sense of kind, and is 0 for the very product.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from likewise_core.arrays import Features
from likewise_core.encoders import blocks_of
from likewise_runtime.context import Context
from likewise_search.spaces import Space
from likewise_search.vector_store import Hit

DEPTH = 48


def is_partial(space: Space, query: Features) -> bool:
    """A network's own pixels would take too long to read again for each candidate."""
    if space.metric.image_size:
        return False
    return any(not encoder.main.present(query).all() for encoder in space.encoders)


def reranked(context: Context, space: Space, query: Features, hits: Sequence[Hit]) -> list[Hit]:
    """The first `DEPTH` may come nearer, and the others stay, so that pages do not overlap."""
    rows = space.features(context, [hit.item_id for hit in hits[:DEPTH]])
    given = [encoder for encoder in space.encoders if encoder.main.present(query).all()]
    found = {(hit.item_id, hit.image_hash) for hit in hits[:DEPTH]}
    is_found = [place in found for place in zip(rows.ids, rows.hashes, strict=True)]
    rows = rows.subset(np.flatnonzero(is_found))
    if not len(rows):
        return list(hits)
    own = rows.blocks(space.metric.inputs)
    lent = own | {b.name: query[b.name].repeat(len(rows), axis=0) for b in blocks_of(given)}
    gaps = np.linalg.norm(space.transform(lent) - space.transform(own), axis=1)
    # An item that has none of the query's inputs would be compared on its own blocks alone.
    comparable = np.any([rows.has(encoder) for encoder in given], axis=0)
    known = {i: gap for i, gap, can in zip(rows.ids, gaps.tolist(), comparable, strict=True) if can}

    def nearer(hit: Hit) -> Hit:
        gap = min(hit.distance, known.get(hit.item_id, hit.distance))
        return replace(hit, distance=(hit.distance * gap) ** 0.5)

    return sorted(map(nearer, hits), key=lambda hit: (hit.distance, hit.item_id))
