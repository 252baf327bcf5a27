"""Storing and serving images."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import catalogs
from likewise_catalog.staging import stage
from likewise_catalog.tables import downloads, images
from likewise_domain.image_keys import original_key, preview_key
from likewise_formats.errors import FormatError
from likewise_formats.images import (
    PREVIEW_SIDE,
    content_hash,
    render,
    rendered_media_type,
)
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument, NotFound
from likewise_runtime.storage.records import chunks, upsert

_LARGEST_SIDE = 2048
_KEPT_UNUSED_S = 24 * 3600
_PROMISED_S = 3600
"""An image that an item is about to use is dated this far ahead, so that no tidying takes it."""
# As two texts, since SQLite's driver hands over the interpreter for every row.
_USED_AND_UNUSED = sa.select(
    *(
        sa.func.aggregate_strings(sa.case((which, images.c.hash)), " ")
        for which in (images.c.uses != 0, images.c.uses == 0)
    )
).where(
    images.c.catalog == sa.bindparam("catalog"),
    images.c.hash.in_(sa.bindparam("hashes", expanding=True)),
)


def known(context: Context, catalog: str, hashes: Iterable[str]) -> set[str]:
    """Those that the catalog has, and will still have when an item is about to use them."""
    with context.read() as sql:
        catalogs.require(sql, catalog)
        asked = ({"catalog": catalog, "hashes": some} for some in chunks(hashes))
        rows = [sql.execute(_USED_AND_UNUSED, values).one() for values in asked]
    found = {image for row in rows for image in (row[0] or "").split()}
    touch = images.update().filter_by(catalog=catalog).values(touched=time.time() + _PROMISED_S)
    for unused in (row[1].split() for row in rows if row[1]):
        with context.write() as tx:
            found.update(
                tx.sql.scalars(touch.where(images.c.hash.in_(unused)).returning(images.c.hash))
            )
    return found


def record(sql: sa.Connection, rows: Iterable[dict[str, Any]]) -> None:
    upsert(sql, images, [row | {"touched": time.time() + _PROMISED_S} for row in rows], keep=True)


def upload(context: Context, catalog: str, data: bytes) -> str:
    if have := known(context, catalog, [content_hash(data)]):
        return have.pop()
    try:
        row = stage(context.blobs, catalog, data)
    except FormatError as error:
        raise InvalidArgument(str(error)) from None
    context.blobs.flush()
    with context.write() as tx:
        catalogs.require(tx.sql, catalog)
        record(tx.sql, [row])
    return str(row["hash"])


def count_uses(
    sql: sa.Connection, catalog: str, before: Iterable[list[str]], after: Iterable[list[str]]
) -> None:
    """Follows some items' lists of images from `before` to `after`."""
    change = Counter(image for hashes in after for image in hashes)
    change.subtract(image for hashes in before for image in hashes)
    update = images.update().filter_by(catalog=catalog, hash=sa.bindparam("image"))
    update = update.values(uses=images.c.uses + sa.bindparam("change"), touched=time.time())
    if rows := [{"image": image, "change": count} for image, count in change.items() if count]:
        sql.execute(update, rows)


def forget_unused(context: Context, *, at_once: bool = False) -> None:
    """After a grace, so that a product that was dropped by mistake needs no new download."""
    due = time.time() - (0 if at_once else _KEPT_UNUSED_S)
    unused = images.c.uses == 0, images.c.touched < due
    while True:
        with context.write() as tx:
            query = sa.select(images.c.catalog, images.c.hash).where(*unused).limit(200)
            rows = tx.sql.execute(query).all()
            for row in rows:
                for table in (images, downloads):
                    tx.sql.execute(table.delete().filter_by(catalog=row.catalog, hash=row.hash))
        if not rows:
            return
        for row in rows:
            for key in (original_key, preview_key):
                context.blobs.delete(key(row.catalog, row.hash))


def get(context: Context, catalog: str, image_hash: str, max_side: int) -> pb.GetImageResponse:
    if not 0 <= max_side <= _LARGEST_SIDE:
        raise InvalidArgument(f"max_side is {max_side}; it must be from 0 to {_LARGEST_SIDE}")
    with context.read() as sql:
        catalogs.require(sql, catalog)
        if not sql.scalar(sa.select(images.c.uses).filter_by(catalog=catalog, hash=image_hash)):
            raise NotFound(f"no item of the catalog {catalog!r} has the image {image_hash!r}")
    key = original_key if max_side > PREVIEW_SIDE else preview_key
    data = context.blobs.get(key(catalog, image_hash))
    if max_side not in (0, PREVIEW_SIDE):
        data = render(data, max_side)
    return pb.GetImageResponse(data=data, media_type=rendered_media_type(data))
