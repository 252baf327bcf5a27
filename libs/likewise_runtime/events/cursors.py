"""Reading the change feed from a cursor, and how long a cursor stays good."""

import re
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import grpc
import sqlalchemy as sa

from likewise.v1 import changes_pb2 as pb
from likewise_runtime.errors import InvalidArgument, ServiceError
from likewise_runtime.events.change_types import ChangeType
from likewise_runtime.events.changes import newest
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.rpc.pages import DEFAULT_PAGE, LARGEST_PAGE
from likewise_runtime.tables import changes

NOW = "now"
_START = "0"
"""The cursor of a feed that has no change yet."""
_IDS_PER_PAGE = 20_000

Row = sa.Row[*tuple[Any, ...]]


class OutOfRange(ServiceError):
    code = grpc.StatusCode.OUT_OF_RANGE


def id_of(row: Row) -> str:
    return f"{row.number}-{row.nonce}"


def number_of(change_id: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,18})-[0-9a-f]{12}", change_id)):
        raise InvalidArgument(f"{change_id[:60]!r} is not the id of a change, or a cursor")
    return int(match[1])


def as_message(row: Row) -> pb.Change:
    return pb.Change(
        id=id_of(row),
        type=row.type,
        catalog=row.catalog,
        create_time=timestamp(row.created),
        item_ids=row._mapping.get("item_ids", ()),
        **row.details,
    )


def checked_types(types: Iterable[str]) -> list[str]:
    known = [kind.value for kind in ChangeType]
    if unknown := set(types) - set(known):
        raise InvalidArgument(
            f"{min(unknown)[:60]!r} is not a type of change; choose from {', '.join(known)}"
        )
    return [name for name in known if name in types]


def read(sql: sa.Connection, request: pb.ListChangesRequest) -> pb.ListChangesResponse:
    """`sql` must be one snapshot."""
    if request.page_size < 0:
        raise InvalidArgument(f"page_size is {request.page_size}; it cannot be negative")
    size = min(request.page_size or DEFAULT_PAGE, LARGEST_PAGE)
    c, catalog, cursor = changes.c, request.catalog, request.cursor.strip()
    query = sa.select(c.number, c.item_count).filter_by(catalog=catalog)
    if types := checked_types(request.types):
        query = query.where(c.type.in_(types))
    if request.newest_first:
        query = query.order_by(c.number.desc())
        if cursor not in ("", NOW):
            query = query.where(c.number < _position(sql, catalog, cursor))
    else:
        query = query.where(c.number > _position(sql, catalog, cursor)).order_by(c.number)
    found = sql.execute(query.limit(size + 1)).all()
    totals = accumulate(count for _, count in found[:size])
    numbers = [
        number for (number, _), ids in zip(found, totals, strict=False) if ids <= _IDS_PER_PAGE
    ]
    rows = sa.select(changes).filter_by(catalog=catalog).where(c.number.in_(numbers))
    ordered = sorted(sql.execute(rows), key=lambda row: row.number, reverse=request.newest_first)
    reply = pb.ListChangesResponse(changes=map(as_message, ordered), more=len(found) > len(numbers))
    if reply.more:
        reply.cursor = reply.changes[-1].id
    elif request.newest_first:
        reply.cursor = _START
    else:
        # Past the changes of other types too, or a cursor would grow old while its reader keeps up.
        reply.cursor = _id_at(sql, catalog, newest(sql, catalog)) or _START
    return reply


def expired(sql: sa.Connection, catalog: str, before: float) -> range:
    """The numbers of the changes that may go. The last one from before that time stays.

    So the cursor of a reader who had read everything at that time is still good, however long the
    catalog was quiet, and numbers are never used again.
    """
    c = changes.c
    young = sa.select(c.number).filter_by(catalog=catalog).where(c.created >= before)
    first_young = sql.scalar(young.order_by(c.number).limit(1)) or newest(sql, catalog) + 1
    return range(_oldest(sql, catalog), first_young - 1)


def _position(sql: sa.Connection, catalog: str, cursor: str) -> int:
    if cursor in ("", NOW):
        return newest(sql, catalog) if cursor else 0
    number = 0 if cursor == _START else number_of(cursor)
    if _id_at(sql, catalog, number) == cursor:
        return number
    oldest = _oldest(sql, catalog)
    if cursor == _START and oldest == 1:
        return 0
    cause = (
        "is too old: changes after it are no longer kept"
        if number < oldest
        else f"is not of this feed: it is another catalog's, or {catalog!r} has since been "
        "restored from a backup or made anew"
    )
    raise OutOfRange(
        f'the cursor {cursor} {cause}; take a new one with the cursor "{NOW}", '
        "then read the catalog's whole state again"
    )


def _id_at(sql: sa.Connection, catalog: str, number: int) -> str:
    query = sa.select(*changes.c["number", "nonce"]).filter_by(catalog=catalog, number=number)
    return id_of(row) if (row := sql.execute(query).first()) else ""


def _oldest(sql: sa.Connection, catalog: str) -> int:
    return sql.scalar(sa.select(sa.func.min(changes.c.number)).filter_by(catalog=catalog)) or 1
