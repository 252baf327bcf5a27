"""What a search may find, and which of its finds it gives."""

import json
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from likewise.v1 import search_pb2 as pb
from likewise_formats.errors import FormatError
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_search import indexes
from likewise_search.conditions import condition_of, one_per_key
from likewise_search.indexes import IndexRow
from likewise_search.payloads import ITEM, Among, Condition, Types

_DEFAULT_LIMIT = 10
_MOST_EXCLUDED = 10_000

Request = pb.SearchSimilarRequest | pb.SearchTextRequest | pb.ExportRelatedRequest


@dataclass(frozen=True)
class Scope:
    limit: int
    where: Condition | None = None
    without: Sequence[str] = ()
    """The query's own items. So few are dropped afterwards, which spares Qdrant a filter."""
    max_distance: float = math.inf
    one_per: str = ""
    """A key of the payload."""
    without_duplicates: bool = False


def only(item_ids: Collection[str], one_per: str = "") -> Scope:
    return Scope(len(item_ids), Among(ITEM, tuple(item_ids)), one_per=one_per)


def scope_of(context: Context, request: Request, index: IndexRow | None, most: int = 1000) -> Scope:
    """An index knows its attributes' types, and the catalog is asked only about a mistake."""
    narrowed = request.filter
    if not 0 <= request.limit <= most:
        raise InvalidArgument(f"limit is {request.limit}; it can be up to {most:,}")
    if len(narrowed.excluded_item_ids) > _MOST_EXCLUDED:
        raise InvalidArgument(f"at most {_MOST_EXCLUDED:,} items can be excluded")
    if not narrowed.max_distance >= 0:
        raise InvalidArgument(f"max_distance is {narrowed.max_distance:g}; it can be 0 or more")

    def given(types: Types) -> Scope:
        return Scope(
            request.limit or _DEFAULT_LIMIT,
            condition_of(narrowed, types),
            max_distance=narrowed.max_distance if narrowed.HasField("max_distance") else math.inf,
            one_per=one_per_key(narrowed, types),
            without_duplicates=narrowed.without_duplicates,
        )

    try:
        return given(_types(index.attributes or "{}") if index else {})
    except FormatError:
        types = indexes.attribute_types(context, request.catalog)
    try:
        return given(types)
    except FormatError as error:
        raise InvalidArgument(str(error)) from None


@lru_cache(maxsize=64)
def _types(recorded: str) -> Types:
    types: Types = json.loads(recorded)
    return types
