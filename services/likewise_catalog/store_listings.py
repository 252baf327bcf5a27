"""What a store has of each of its items, and what people have decided about their tags."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import tags
from likewise_catalog.imports import FINISHED
from likewise_catalog.tables import imports, items, listings, tag_renames
from likewise_formats.tags import tag_key
from likewise_runtime.operations.rows import timestamp

_PAGE = 1000


def list_page(
    sql: sa.Connection, request: pb.ListStoreListingsRequest
) -> pb.ListStoreListingsResponse:
    """Where several sources list an item, the one that was read last."""
    of_store = [imports.c.catalog == request.catalog, imports.c.format == request.store]
    if request.source:
        of_store.append(imports.c.source == request.source)
    listed = sa.select(listings, imports.c.feed_time)
    listed = listed.join_from(listings, imports, imports.c.id == listings.c.import_id)
    listed = listed.where(listings.c.catalog == request.catalog, *of_store)
    reply = pb.ListStoreListingsResponse()
    if not request.after_item_id:
        count = sa.func.count(listings.c.item_id.distinct())
        reply.total = sql.execute(listed.with_only_columns(count)).scalar_one()
        newest = sa.select(imports.c.feed_time).where(*of_store).order_by(imports.c.id.desc())
        reply.feed_time.CopyFrom(timestamp(sql.scalar(newest.limit(1)) or 0))
    query = listed.where(listings.c.item_id > request.after_item_id)
    query = query.order_by(listings.c.item_id, listings.c.import_id.desc()).limit(_PAGE)
    rows: dict[str, sa.Row[Any]] = {}
    for row in sql.execute(query):
        rows.setdefault(row.item_id, row)
    whole = sa.select(imports.c.source, sa.func.max(imports.c.id))
    whole = whole.where(*of_store, FINISHED, ~imports.c.retry).group_by(imports.c.source)
    latest_whole = dict(sql.execute(whole).all())
    found = {
        item: reply.listings.add(
            item_id=item,
            record=pb.StoreRecord.FromString(row.store_record) if row.store_record else None,
            feed_time=timestamp(row.feed_time),
            dropped=row.import_id < latest_whole.get(row.source, 0),
        )
        for item, row in rows.items()
    }
    if request.with_decisions:
        _add_decisions(sql, request.catalog, found)
    return reply


def _add_decisions(sql: sa.Connection, catalog: str, found: Mapping[str, pb.StoreListing]) -> None:
    old_names, new_names = defaultdict(list), {}
    for rename in sql.execute(sa.select(tag_renames).filter_by(catalog=catalog)):
        old_names[rename.new_tag].append(rename.tag)
        new_names[rename.tag] = rename.new_spelling
    if new_names:
        _add_renames(sql, catalog, found, new_names)
    for item, item_tags in tags.of_items(sql, catalog, list(found)).items():
        for tag in item_tags:
            if tag.state == pb.TAG_STATE_ACCEPTED and not tag.given:
                found[item].accepted_tags.append(tag.spelling)
            elif tag.state == pb.TAG_STATE_REJECTED:
                found[item].rejected_tags.extend([tag.tag, *old_names[tag.tag]])


def _add_renames(
    sql: sa.Connection,
    catalog: str,
    found: Mapping[str, pb.StoreListing],
    new_names: Mapping[str, str],
) -> None:
    query = sa.select(items.c.id, items.c.feed_tags).filter_by(catalog=catalog)
    for item, feed_tags in sql.execute(query.where(items.c.id.in_(found))):
        for old in feed_tags:
            if (new := new_names.get(tag_key(old), old)) != old:
                found[item].renamed_tags[old] = new
                if tag_key(new_names.get(tag_key(new), new)) != tag_key(new):
                    found[item].reused_tags.append(new)
