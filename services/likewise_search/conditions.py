"""Turns a search's filter into a condition on payloads, given the attributes' types."""

import difflib
import math
import re
from collections.abc import Mapping, Sequence

from likewise.v1 import search_pb2 as pb
from likewise_formats import filters
from likewise_formats.attributes import FLAG, NUMBER, TEXT
from likewise_formats.errors import FormatError, quoted
from likewise_formats.filters import And, Comparison, Filter, FilterError, Not, Or
from likewise_formats.tags import tag_key
from likewise_runtime.errors import FailedPrecondition
from likewise_search import payloads
from likewise_search.payloads import ITEM, TAGS, Among, Condition, InNode, Missing, Range, Types

Nodes = Mapping[str, Sequence[str]]

_BOUNDS = {"=": ("gte", "lte"), "<": ("lt",), "<=": ("lte",), ">": ("gt",), ">=": ("gte",)}
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NAMES_SHOWN = 20


def condition_of(narrowed: pb.SearchFilter, types: Types) -> Condition | None:
    """None if it keeps every item. Raises FormatError."""
    nodes = {node.node: node.item_ids for node in narrowed.nodes}
    parts: list[Condition] = [Among(TAGS, (tag_key(tag),)) for tag in narrowed.tags]
    if narrowed.expression.strip():
        parts.append(_bound(filters.parse_filter(narrowed.expression), types, nodes))
    if narrowed.node_id:
        parts.append(_under(narrowed.node_id, nodes))
    if narrowed.excluded_item_ids:
        parts.append(Not(Among(ITEM, tuple(narrowed.excluded_item_ids))))
    return all_of(*parts)


def one_per_key(narrowed: pb.SearchFilter, types: Types) -> str:
    """Empty if the search asks for none. Raises FormatError."""
    name = filters.folded_name(narrowed.one_per)
    if name and name not in types:
        raise FormatError(f"one_per: {_no_attribute(name, types)}")
    return name and payloads.key_of(name)


def all_of(*parts: Condition | None) -> Condition | None:
    """Qdrant plans best when the parts of a conjunction lie side by side."""
    flat = [p for part in parts if part for p in (part.parts if isinstance(part, And) else [part])]
    return And(tuple(flat)) if flat[1:] else next(iter(flat), None)


def any_of(*parts: Condition) -> Condition:
    """Texts for one key are looked up together."""
    texts: dict[str, tuple[str, ...]] = {}
    others: list[Condition] = []
    for part in parts:
        if isinstance(part, Among):
            texts[part.key] = texts.get(part.key, ()) + part.texts
        else:
            others.append(part)
    merged = [*(Among(key, wanted) for key, wanted in texts.items()), *others]
    return Or(tuple(merged)) if merged[1:] else merged[0]


def _bound(parsed: Filter, types: Types, nodes: Nodes) -> Condition:
    if isinstance(parsed, Not):
        return Not(_bound(parsed.part, types, nodes))
    if isinstance(parsed, And | Or):
        parts = [_bound(part, types, nodes) for part in parsed.parts]
        return And(tuple(parts)) if isinstance(parsed, And) else any_of(*parts)
    value = parsed.value
    match parsed.field:
        case filters.ID:
            return Among(ITEM, (value,))
        case filters.NODE:
            return _under(value, nodes)
        case filters.TAG:
            return Among(TAGS, (tag_key(filters.tag_of(parsed)),))
        case filters.CATEGORY:
            # A level's own name may hold the sign that parts levels.
            either = {tag_key(filters.tag_of(parsed)), payloads.category_tag(value)}
            return Among(TAGS, tuple(either))
    return _on_attribute(parsed, types)


def _under(node: str, nodes: Nodes) -> Condition:
    if node not in nodes:
        raise FailedPrecondition("a search within a node must go through the gateway")
    return InNode(ITEM, tuple(nodes[node][:]))


def _on_attribute(comparison: Comparison, types: Types) -> Condition:
    name, operator, text = comparison.name, comparison.operator, comparison.value
    if name not in types:
        raise FilterError(comparison.position, _no_attribute(name, types))
    key, kind = payloads.key_of(name), types[name]
    if operator == filters.PRESENT:
        return Not(Missing(key))
    if kind != NUMBER and operator != "=":
        raise FilterError(comparison.position, f"{name} is no number, so it cannot take {operator}")
    if kind == TEXT or (kind == FLAG and text.lower() in payloads.FLAG_TEXTS):
        return Among(key, (payloads.text_of(text),))
    if kind == NUMBER and _NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
        return Range(key, **dict.fromkeys(_BOUNDS[operator], number))
    expected = "true or false" if kind == FLAG else "a number such as 29.5"
    raise FilterError(comparison.value_position, f"{name} takes {expected}, not {quoted(text)}")


def _no_attribute(name: str, types: Types) -> str:
    """The likeliest ones come first."""
    known = sorted(types, key=lambda other: -difflib.SequenceMatcher(a=name, b=other).ratio())
    listed = ", ".join(known[:_NAMES_SHOWN]) + (" and more" if known[_NAMES_SHOWN:] else "")
    return f"the catalog has no attribute {quoted(name)}; it has {listed or 'none'}"
