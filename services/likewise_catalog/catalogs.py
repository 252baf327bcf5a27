"""Creating, finding and deleting catalogs."""

import time
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog.tables import catalogs
from likewise_runtime.errors import AlreadyExists, NotFound, Unavailable
from likewise_runtime.names import check_name, checked_title
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.transaction import Transaction


def as_message(row: sa.Row[Any]) -> pb.Catalog:
    return pb.Catalog(
        name=row.name,
        item_count=row.item_count,
        create_time=timestamp(row.created),
        vector_length=row.vector_length,
        title=row.title,
    )


def require(sql: sa.Connection, name: str) -> pb.Catalog:
    row = sql.execute(sa.select(catalogs).filter_by(name=name)).first()
    if row is None:
        raise NotFound(f"there is no catalog {name!r}")
    return as_message(row)


def create(tx: Transaction, name: str, title: str = "") -> pb.Catalog:
    check_name(name, "catalog")
    if tx.sql.execute(sa.select(catalogs).filter_by(name=name)).first():
        raise AlreadyExists(f"the catalog {name!r} already exists")
    if tx.is_being_deleted(name):
        raise Unavailable(f"an earlier catalog {name!r} is still being deleted; try again shortly")
    tx.sql.execute(catalogs.insert().values(name=name, created=time.time()))
    return set_title(tx.sql, name, title)


def set_title(sql: sa.Connection, name: str, title: str) -> pb.Catalog:
    sql.execute(catalogs.update().filter_by(name=name).values(title=checked_title(title)))
    return require(sql, name)


def delete(tx: Transaction, name: str) -> None:
    require(tx.sql, name)
    tx.sql.execute(catalogs.delete().filter_by(name=name))
    tx.delete_catalog(name)


def count_items(sql: sa.Connection, name: str, change: int) -> None:
    count = catalogs.c.item_count + change
    sql.execute(catalogs.update().filter_by(name=name).values(item_count=count))


def set_vector_length(sql: sa.Connection, name: str, length: int) -> None:
    sql.execute(catalogs.update().filter_by(name=name).values(vector_length=length))
