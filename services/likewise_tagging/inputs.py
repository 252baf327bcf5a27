"""What the service reads of items beside their features, and which models a catalog has."""

from collections.abc import Iterable

from likewise.v1 import catalog_pb2, embedding_pb2
from likewise_core.encoders import Encoders
from likewise_core.tagging.terms import Wording
from likewise_runtime.context import Context


def reads_words(encoders: Encoders) -> bool:
    return any(encoder.reads == "words" for encoder in encoders)


def has_text_model(context: Context, catalog: str) -> bool:
    request = embedding_pb2.GetFeatureSetRequest(catalog=catalog)
    return bool(context.peers.embedding.GetFeatureSet(request).feature_set.text_model)


def wording_of(item: catalog_pb2.Item) -> Wording:
    brand = item.attributes["brand"].text if "brand" in item.attributes else ""
    return Wording(item.title, item.description, brand)


def wordings(context: Context, catalog: str, ids: Iterable[str]) -> dict[str, Wording]:
    """An item that is gone says nothing."""
    found = dict.fromkeys(ids, Wording())
    items = context.items(catalog, list(found), descriptions=True, attributes=True)
    return found | {item.id: wording_of(item) for item in items}


def first_image(item: catalog_pb2.Item) -> str:
    return next(iter(item.image_hashes), "")
