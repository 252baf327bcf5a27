"""Tells the change feed which items gained or lost an automatic tag."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest

import sqlalchemy as sa

from likewise.v1.catalog_pb2 import TAG_STATE_SUGGESTED
from likewise_runtime.events.change_types import ChangeType
from likewise_runtime.storage.records import chunks
from likewise_runtime.transaction import Transaction
from likewise_tagging.tables import NEVER, tag_facts, tag_scores

Thresholds = Mapping[str, Sequence[float]]
"""By tag and then by ground."""


@contextmanager
def recording_scores(tx: Transaction, catalog: str, ids: Sequence[str]) -> Iterator[None]:
    """Put around a write of these items' scores."""
    thresholds = _thresholds(tx.sql, catalog)
    before = _automatic(tx.sql, catalog, ids, thresholds)
    yield
    flipped = before ^ _automatic(tx.sql, catalog, ids, thresholds)
    _record(tx, catalog, {item for item, _ in flipped})


@contextmanager
def recording_thresholds(tx: Transaction, catalog: str) -> Iterator[None]:
    """Put around a write of thresholds, which changes automatic tags while no score changes."""
    before = _thresholds(tx.sql, catalog)
    yield
    after, c = _thresholds(tx.sql, catalog), tag_scores.c
    flipped: set[str] = set()
    for tag in before.keys() | after.keys():
        pairs = zip_longest(before.get(tag, ()), after.get(tag, ()), fillvalue=NEVER)
        for ground, (low, high) in enumerate(map(sorted, pairs)):
            if low < high:
                between = sa.select(c.item_id).where(c.score >= low, c.score < high)
                of_tag = {"catalog": catalog, "tag": tag, "ground": ground}
                flipped.update(
                    tx.sql.scalars(between.filter_by(**of_tag, state=TAG_STATE_SUGGESTED))
                )
    _record(tx, catalog, flipped)


def _thresholds(sql: sa.Connection, catalog: str) -> Thresholds:
    query = sa.select(*tag_facts.c["tag", "threshold", "further_thresholds"])
    rows = sql.execute(query.filter_by(catalog=catalog))
    return {tag: each for tag, first, further in rows if min(each := [first, *further]) < NEVER}


def _automatic(
    sql: sa.Connection, catalog: str, ids: Sequence[str], thresholds: Thresholds
) -> set[tuple[str, str]]:
    if not thresholds:
        return set()
    c = tag_scores.c
    # `+ 0` keeps SQLite on the primary key, and off the index that holds the whole catalog.
    query = sa.select(c.item_id, c.tag, c.score, c.ground).where(
        c.catalog == catalog,
        c.state + 0 == TAG_STATE_SUGGESTED,
        c.score >= min(map(min, thresholds.values())),
    )
    return {
        (item, tag)
        for some in chunks(ids)
        for item, tag, score, ground in sql.execute(query.where(c.item_id.in_(some)))
        if ground < len(each := thresholds.get(tag, ())) and score >= each[ground]
    }


def _record(tx: Transaction, catalog: str, ids: set[str]) -> None:
    if ids:
        tx.record(ChangeType.TAGS_CHANGED, catalog, sorted(ids), automatic=True)
