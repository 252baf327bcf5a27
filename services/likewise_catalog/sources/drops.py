"""The items that a source listed earlier and no longer does."""

from typing import Any

import sqlalchemy as sa

from likewise.v1 import sources_pb2 as pb
from likewise_catalog.tables import import_drops, imports, items, listings
from likewise_runtime.rpc.pages import page


def elsewhere(catalog: str, source: str, item: sa.ColumnElement[str] | None = None) -> sa.Exists:
    """Whether another source lists an item, by default that of the row of `listings`."""
    other = listings.alias()
    return sa.exists().where(
        other.c.catalog == catalog,
        other.c.item_id == (listings.c.item_id if item is None else item),
        other.c.source != source,
    )


def before(catalog: str, source: str, import_id: int | None) -> sa.Select[str, bool]:
    """The items that a source listed before an import, or ever, and whether another does too."""
    query = sa.select(listings.c.item_id, elsewhere(catalog, source).label("elsewhere"))
    query = query.where(listings.c.catalog == catalog, listings.c.source == source)
    return query if import_id is None else query.where(listings.c.import_id < import_id)


def deletable_count(sql: sa.Connection, catalog: str, source: str, import_id: int) -> int:
    dropped = before(catalog, source, import_id).subquery()
    return sql.scalar(sa.select(sa.func.count()).where(~dropped.c.elsewhere)) or 0


def record(sql: sa.Connection, catalog: str, source: str, import_id: int) -> None:
    """Notes them with their titles, which a deleted item no longer has."""
    noted = sa.exists().where(
        import_drops.c.import_id == import_id, import_drops.c.item_id == listings.c.item_id
    )
    columns = sa.literal(import_id, sa.BigInteger), items.c.id, items.c.catalog, items.c.title
    same = (items.c.catalog == listings.c.catalog) & (items.c.id == listings.c.item_id)
    query = before(catalog, source, import_id).with_only_columns(*columns).where(same, ~noted)
    sql.execute(
        import_drops.insert().from_select(["import_id", "item_id", "catalog", "title"], query)
    )
    count = sa.select(sa.func.count()).where(import_drops.c.import_id == import_id)
    sql.execute(imports.update().filter_by(id=import_id).values(dropped=count.scalar_subquery()))


def list_page(
    sql: sa.Connection, request: pb.ListDroppedItemsRequest, source: str
) -> pb.ListDroppedItemsResponse:
    catalog, item = request.catalog, import_drops.c.item_id
    returned = sa.exists().where(
        listings.c.catalog == catalog,
        listings.c.item_id == item,
        listings.c.source == source,
        listings.c.import_id >= request.import_id,
    )
    state: sa.Case[Any] = sa.case(
        (returned, pb.DROP_STATE_RETURNED),
        (elsewhere(catalog, source, item), pb.DROP_STATE_LISTED_ELSEWHERE),
        (sa.exists().where(items.c.catalog == catalog, items.c.id == item), pb.DROP_STATE_KEPT),
        else_=pb.DROP_STATE_DELETED,
    )
    query = sa.select(item, import_drops.c.title, state.label("state"))
    rows, token = page(
        sql, query.where(import_drops.c.import_id == request.import_id), request, [item]
    )
    return pb.ListDroppedItemsResponse(
        items=[pb.DroppedItem(id=row.item_id, title=row.title, state=row.state) for row in rows],
        next_page_token=token,
    )
