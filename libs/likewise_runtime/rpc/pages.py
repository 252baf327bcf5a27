"""Pages of a list, continued from the last row's sort key so that deep pages stay cheap."""

import base64
import json
from collections.abc import Sequence
from typing import Any, Protocol

import sqlalchemy as sa

from likewise_runtime.errors import InvalidArgument

DEFAULT_PAGE = 100
LARGEST_PAGE = 1000


class PageRequest(Protocol):
    @property
    def page_size(self) -> int: ...
    @property
    def page_token(self) -> str: ...


def page_size(request: PageRequest) -> int:
    if request.page_size < 0:
        raise InvalidArgument(f"page_size is {request.page_size}; it cannot be negative")
    return min(request.page_size or DEFAULT_PAGE, LARGEST_PAGE)


def page(
    sql: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    request: PageRequest,
    order: Sequence[sa.ColumnElement[Any]],
    *,
    descending: bool = False,
) -> tuple[list[sa.Row[*tuple[Any, ...]]], str]:
    """One page of `query` and the next token. Together the `order` values must be unique."""
    size = page_size(request)
    if request.page_token:
        values = _decode(request.page_token, len(order))
        if not all(map(_fits, values, order)):
            raise _foreign_token()
        key, last = sa.tuple_(*order), sa.tuple_(*values)
        query = query.where(key < last if descending else key > last)
    query = query.add_columns(*(column.label(f"page_key_{i}") for i, column in enumerate(order)))
    query = query.order_by(*(column.desc() if descending else column for column in order))
    rows = list(sql.execute(query.limit(size + 1)))
    return rows[:size], _encode(rows[size - 1][-len(order) :]) if len(rows) > size else ""


def page_of(length: int, request: PageRequest) -> tuple[slice, str]:
    """The same for a sequence of this length in memory."""
    start = _decode(request.page_token, 1)[0] if request.page_token else 0
    if not isinstance(start, int) or start < 0:
        raise _foreign_token()
    end = start + page_size(request)
    return slice(start, end), _encode([end]) if end < length else ""


def _encode(values: Sequence[Any]) -> str:
    return base64.urlsafe_b64encode(json.dumps(list(values)).encode()).decode()


def _decode(token: str, count: int) -> list[Any]:
    try:
        values = json.loads(base64.urlsafe_b64decode(token))
    except (ValueError, RecursionError):
        raise _foreign_token() from None
    if not isinstance(values, list) or len(values) != count or not all(map(_is_key, values)):
        raise _foreign_token()
    return values


def _is_key(value: object) -> bool:
    return isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63)


def _fits(value: object, column: sa.ColumnElement[Any]) -> bool:
    """PostgreSQL refuses to compare text with a number."""
    is_untyped = isinstance(column.type, sa.types.NullType)
    return is_untyped or isinstance(value, str) == isinstance(column.type, sa.String)


def _foreign_token() -> InvalidArgument:
    return InvalidArgument("page_token is not one that this list gave out")
