"""The features of a photo, words or a vector that is not stored."""

from collections.abc import Sequence

import numpy as np

from likewise.v1 import embedding_pb2 as pb
from likewise_core.arrays import Floats
from likewise_core.encoders import Encoders, blocks_of, of_kind
from likewise_embedding.inference import Inference
from likewise_embedding.inputs import Content, Input, encode
from likewise_formats.errors import FormatError
from likewise_formats.images import prepare
from likewise_runtime.errors import FailedPrecondition, InvalidArgument

MOST_QUERIES = 1000
_LONGEST_TEXT = 5000


def embed_queries(
    inference: Inference, encoders: Encoders, queries: Sequence[pb.Query]
) -> dict[str, Floats]:
    if not 0 < len(queries) <= MOST_QUERIES:
        raise InvalidArgument(f"give from 1 to {MOST_QUERIES:,} queries")
    contents = [_content(query, encoders) for query in queries]
    blocks: dict[str, Floats] = {
        block.name: np.zeros((len(queries), block.width), np.float32)
        for block in blocks_of(encoders)
    }
    for encoder in encoders:
        values = {n: each.value for n, c in enumerate(contents) for each in c.inputs(encoder)}
        if not values:
            continue
        try:
            embedded = encode(inference, encoder, list(values.values()))
        except FailedPrecondition:
            # As for stored items, terms stand in while the sentence model is not at hand.
            if encoder.kind == "words" and of_kind(encoders, "lexical"):
                continue
            raise
        rows = [row for place, row in enumerate(values) if place not in embedded.failures]
        for name, block in embedded.blocks.items():
            blocks[name][rows] = block
    return blocks


def _content(query: pb.Query, encoders: Encoders) -> Content:
    if max(len(query.title), len(query.description)) > _LONGEST_TEXT:
        raise InvalidArgument(f"a query's words can have at most {_LONGEST_TEXT:,} characters")
    if query.vector:
        _check_vector(query.vector, encoders)
    try:
        photos = [Input("", prepare(query.image).preview)] if query.image else []
    except FormatError as error:
        raise InvalidArgument(f"the image cannot be read: {error}") from None
    content = Content(photos, query.title, query.description, query.vector)
    if not photos and not query.vector and not content.has_words:
        raise InvalidArgument("the query is empty: give an image, words or a vector")
    given = {"photo": photos, "words": content.has_words, "vector": query.vector}
    if not any(given[encoder.reads] for encoder in encoders):
        what, option = ("photos", "--photo") if photos else ("words", "--words")
        raise FailedPrecondition(
            f"this catalog does not read {what}; `likewise encoders set {option} default` "
            "turns them on"
        )
    return content


def _check_vector(vector: Sequence[float], encoders: Encoders) -> None:
    supplied = of_kind(encoders, "supplied")
    if supplied is None:
        raise FailedPrecondition(
            "this catalog does not read vectors: ingest items with theirs, "
            "then run `likewise encoders set --vectors`"
        )
    if len(vector) != supplied.main.width:
        raise InvalidArgument(
            f"the vector has {len(vector):,} numbers, and the items' have {supplied.main.width:,}"
        )
    if not np.isfinite(vector).all():
        raise InvalidArgument("the vector holds NaN or an infinite number")
    if not any(vector):
        raise InvalidArgument("the vector is all zeros, so it has no direction")
