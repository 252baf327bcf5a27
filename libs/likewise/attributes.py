"""Attributes as Python's own values."""

from collections.abc import Mapping
from decimal import Decimal

from likewise.v1 import catalog_pb2 as pb

Plain = str | float | Decimal | bool | pb.AttributeValue | None
"""None removes an attribute. An `AttributeValue` can also give a currency."""


def attributes_of(item: pb.Item) -> dict[str, str | float | bool]:
    """An item's attributes by name, as text, numbers and booleans."""
    values = sorted(item.attributes.items())
    return {name: getattr(v, kind) for name, v in values if (kind := v.WhichOneof("kind"))}


def set_attributes(message: pb.ItemInput | pb.ItemPatch, attributes: Mapping[str, Plain]) -> int:
    """Returns the length of their text."""
    size = 0
    for name, plain in attributes.items():
        value = message.attributes[name]
        if isinstance(plain, bool):
            value.flag = plain
        elif isinstance(plain, str):
            value.text = plain
            size += len(plain)
        elif isinstance(plain, pb.AttributeValue):
            value.CopyFrom(plain)
            size += len(plain.text)
        elif plain is not None:
            value.number = float(plain)
    return size
