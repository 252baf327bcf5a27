"""Reading and deleting items."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import catalogs, images, tags
from likewise_catalog.item_fields import SHOWN, as_message, asked_for
from likewise_catalog.tables import given_tags, items, listings
from likewise_runtime.errors import InvalidArgument, NotFound
from likewise_runtime.events.topics import Topic
from likewise_runtime.rpc.pages import page
from likewise_runtime.transaction import Transaction

MOST_IDS = 1000


def get_many(
    sql: sa.Connection, catalog: str, ids: Sequence[str], fields: Sequence[str] = SHOWN
) -> list[pb.Item]:
    rows = _found(sql, _select(fields), catalog, ids)
    return _messages(sql, catalog, fields, [rows[i] for i in dict.fromkeys(ids) if i in rows])


def get_unlabelled(sql: sa.Connection, request: pb.BatchGetItemsRequest) -> list[pb.Item]:
    """In one prepared query, since every search of a storefront waits for it."""
    ids = list(dict.fromkeys(request.item_ids))
    _check_count(ids)
    fields = tuple(name for name in asked_for(request) if name not in ("categories", "attributes"))
    found = sql.execute(_by_ids(fields), {"catalog": request.catalog, "ids": ids}).all()
    if not (rows := {row[0]: row for row in found}):
        catalogs.require(sql, request.catalog)
    messages = [as_message(fields, rows[i], None) for i in ids if i in rows]
    for message in messages if request.with_attributes else ():
        message.MergeFromString(rows[message.id][-1] or b"")
    return messages


@cache
def _by_ids(fields: tuple[str, ...]) -> sa.Select[*tuple[Any, ...]]:
    named = items.c.id.in_(sa.bindparam("ids", expanding=True))
    return _select([*fields, "attributes"]).filter_by(catalog=sa.bindparam("catalog")).where(named)


def list_page(sql: sa.Connection, request: pb.ListItemsRequest) -> tuple[list[pb.Item], str]:
    catalogs.require(sql, request.catalog)
    fields = asked_for(request)
    query = _select(fields).filter_by(catalog=request.catalog)
    if request.tag:
        query = query.where(items.c.id.in_(tags.carriers(request.catalog, request.tag)))
    if request.text:
        holds = [c.icontains(request.text, autoescape=True) for c in (items.c.id, items.c.title)]
        query = query.where(sa.or_(*holds))
    rows, token = page(sql, query, request, [items.c.id])
    return _messages(sql, request.catalog, fields, rows), token


def rows_of(
    sql: sa.Connection, catalog: str, ids: Sequence[str], fields: Iterable[str]
) -> dict[str, sa.Row[*tuple[Any, ...]]]:
    """Each has the id, then these fields."""
    return _found(sql, _select(fields), catalog, ids)


def _select(fields: Iterable[str]) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(items.c.id, *(items.c[name] for name in fields))


def _found(
    sql: sa.Connection, query: sa.Select[*tuple[Any, ...]], catalog: str, ids: Sequence[str]
) -> dict[str, sa.Row[*tuple[Any, ...]]]:
    catalogs.require(sql, catalog)
    _check_count(ids)
    query = query.filter_by(catalog=catalog).where(items.c.id.in_(list(ids)))
    return {row[0]: row for row in sql.execute(query).all()}


def _check_count(ids: Sequence[str]) -> None:
    if len(ids) > MOST_IDS:
        raise InvalidArgument(f"{len(ids):,} items were named; at most {MOST_IDS:,} can be at once")


def require(sql: sa.Connection, catalog: str, ids: Sequence[str]) -> list[str]:
    """The distinct ids, all of which must exist."""
    known = rows_of(sql, catalog, ids, [])
    for item_id in ids:
        if item_id not in known:
            raise NotFound(f"the catalog {catalog!r} has no item {item_id!r}")
    return list(known)


def delete(tx: Transaction, catalog: str, ids: Sequence[str]) -> int:
    known = require(tx.sql, catalog, ids)
    rows = rows_of(tx.sql, catalog, known, ["image_hashes"])
    held = (row.image_hashes for row in rows.values())
    images.count_uses(tx.sql, catalog, before=held, after=[])
    for column in (items.c.id, given_tags.c.item_id, listings.c.item_id):
        tx.sql.execute(sa.delete(column.table).filter_by(catalog=catalog).where(column.in_(known)))
    if known:
        catalogs.count_items(tx.sql, catalog, -len(known))
        tx.emit(Topic.ITEMS_DELETED, catalog, item_ids=known)
    return len(known)


def _messages(
    sql: sa.Connection, catalog: str, fields: Sequence[str], rows: Sequence[Any]
) -> list[pb.Item]:
    tags_of = tags.of_items(sql, catalog, [row.id for row in rows])
    return [as_message(fields, row, tags_of.get(row[0])) for row in rows]
