"""Frees the features that no item has any longer."""

import time
from collections import defaultdict
from typing import Any

import numpy as np
import sqlalchemy as sa

from likewise_embedding.cache import LOCK, ROWS_PER_SHARD, SHARDS
from likewise_embedding.tables import computed_features, feature_rows
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.operations.tidying import EVERY_CATALOG, TIDY_JOB, UNCLAIMED_S
from likewise_runtime.storage.records import ROWS_PER_WRITE, chunks, upsert
from likewise_runtime.storage.shards import stored_rows, write_shard

_SHARDS_AT_ONCE = 128


def sweep(context: Context) -> None:
    """Compacting is left to an operation, and the shards that it empties to a later sweep."""
    if old := _old_shards(context):
        with context.read() as sql:
            uses, sizes = _counts(sql, feature_rows), _counts(sql, computed_features)
        _drop(context, old - uses.keys())
        if any(2 * uses[shard] <= sizes.get(shard, 0) for shard in old & uses.keys()):
            with context.write() as tx:
                tx.schedule(TIDY_JOB, EVERY_CATALOG)


def tidy(context: Context, run: Run) -> None:
    """Moves the rows out of shards that are half unused."""
    with context.read() as sql:
        uses = _counts(sql, feature_rows, feature_rows.c.row.distinct())
        sizes = _counts(sql, computed_features)
    sparse = sorted(shard for shard in uses if 2 * uses[shard] <= sizes.get(shard, 0))
    for number, some in enumerate(chunks(sparse, _SHARDS_AT_ONCE)):
        run.progress(number * _SHARDS_AT_ONCE, len(sparse), "Compacting features")
        with context.lock(LOCK):
            _empty(context, run, some)
    if not run.background:
        _drop(context, _old_shards(context) | sizes.keys())


def _old_shards(context: Context) -> set[str]:
    due = time.time() - UNCLAIMED_S
    return {key for key, written in context.blobs.list(SHARDS) if written < due}


def _counts(sql: sa.Connection, table: sa.Table, *what: sa.ColumnElement[Any]) -> dict[str, int]:
    query = sa.select(table.c.shard, sa.func.count(*what)).group_by(table.c.shard)
    return dict(sql.execute(query).all())


def _drop(context: Context, shards: set[str]) -> None:
    """Those of them that no item uses."""
    if not shards:
        return
    with context.lock(LOCK):
        with context.read() as sql:
            unused = shards - set(sql.scalars(sa.select(feature_rows.c.shard).distinct()))
        for some in chunks(unused, 16):
            with context.write() as tx:
                theirs = computed_features.c.shard.in_(some)
                tx.sql.execute(computed_features.delete().where(theirs))
    for shard in unused:
        context.blobs.delete(shard)


def _empty(context: Context, run: Run, shards: list[str]) -> None:
    """Old and new shards both hold a row while its place changes, so it can stop anywhere."""
    with context.read() as sql:
        users = sql.execute(sa.select(feature_rows).where(feature_rows.c.shard.in_(shards))).all()
    by_recipe: dict[str, dict[str, tuple[str, int]]] = defaultdict(dict)
    for user in sorted(users, key=lambda user: (user.shard, user.row)):
        by_recipe[_recipe(user.shard)].setdefault(user.hash, (user.shard, user.row))
    moved: dict[tuple[str, str], dict[str, Any]] = {}
    for recipe, places in by_recipe.items():
        for hashes in chunks(places, ROWS_PER_SHARD):
            shard = _copy(context, recipe, [places[digest] for digest in hashes])
            moved |= {(recipe, h): {"shard": shard, "row": row} for row, h in enumerate(hashes)}
    cached = [{"recipe": recipe, "hash": h} | place for (recipe, h), place in moved.items()]
    for rows in chunks(cached, ROWS_PER_WRITE):
        with run.write(lazy=True) as tx:
            upsert(tx.sql, computed_features, rows)
    # An update, and no upsert: the rows of a deleted catalog go without the lock.
    key: dict[str, Any] = {c.name: sa.bindparam(f"its_{c.name}") for c in feature_rows.primary_key}
    for some in chunks(users, ROWS_PER_WRITE):
        changes = [
            {f"its_{name}": user._mapping[name] for name in key}
            | moved[_recipe(user.shard), user.hash]
            for user in some
        ]
        with run.write(lazy=True) as tx:
            tx.sql.execute(feature_rows.update().filter_by(**key), changes)


def _copy(context: Context, recipe: str, places: list[tuple[str, int]]) -> str:
    """`places` come shard by shard."""
    wanted = defaultdict(list)
    for shard, row in places:
        wanted[shard].append(row)
    parts = [stored_rows(context.blobs, shard, rows) for shard, rows in wanted.items()]
    blocks = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return write_shard(context.blobs, f"{SHARDS}/{recipe}", blocks, packed=True)


def _recipe(shard: str) -> str:
    return shard.split("/")[1]
