"""Checks an item's attributes, and merges them into those that it has."""

import math
from functools import lru_cache

from likewise.v1 import catalog_pb2 as pb
from likewise_formats import limits
from likewise_formats.attributes import NUMBER, TEXT, USUAL, attribute_name
from likewise_formats.errors import quoted

Values = list[tuple[str, str | None, pb.AttributeValue]]
"""Each attribute's name, type and value. One without a type is to be removed."""

_LONGEST_CURRENCY = 8


def values_of(message: pb.ItemInput | pb.ItemPatch) -> Values:
    """A protobuf map is slow to go through, so that is done once."""
    given = message.attributes
    return [(name, (value := given[name]).WhichOneof("kind"), value) for name in given]


def problem_of(values: Values) -> str:
    for name, kind, value in values:
        if len(name) > limits.ATTRIBUTE_NAME_CHARACTERS or not _is_name(name):
            return (
                f"the attribute {quoted(name)} needs a name like "
                f"{attribute_name(name[:200]) or 'size'!r}: up to "
                f"{limits.ATTRIBUTE_NAME_CHARACTERS} lower-case letters and digits, with _ between"
            )
        if kind and USUAL.get(name, kind) != kind:
            return f"the attribute {name} is of the type {USUAL[name]}, not {kind}"
        if kind == NUMBER:
            number = value.number
            if not math.isfinite(number) or (number < 0 and name == "price"):
                return f"the attribute {name} cannot be {number}"
            if len(value.currency) > _LONGEST_CURRENCY or "\0" in value.currency:
                return f"the currency of {name} has at most {_LONGEST_CURRENCY} characters"
        elif value.currency:
            return f"the attribute {name} has a currency but no number"
        elif kind == TEXT and (len(value.text) > limits.ATTRIBUTE_CHARACTERS or "\0" in value.text):
            limit = limits.ATTRIBUTE_CHARACTERS
            return f"the attribute {name} has more than {limit:,} characters, or a NUL character"
    return ""


def merged(stored: bytes | None, values: Values) -> bytes:
    """The cell of `items.attributes` with these values in it. Equal ones give equal bytes."""
    holder = pb.Item.FromString(stored or b"")
    held = holder.attributes
    for name, kind, value in values:
        if kind == NUMBER and not value.currency:
            held[name].number = value.number
        elif kind:
            held[name].CopyFrom(value)
        elif name in held:
            del held[name]
    return holder.SerializeToString(deterministic=True)


@lru_cache(maxsize=1024)
def _is_name(name: str) -> bool:
    return bool(name) and attribute_name(name) == name
