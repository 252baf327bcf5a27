"""Each lens's live metric, as the training service last told it."""

import time

import sqlalchemy as sa

from likewise.v1 import search_pb2 as pb
from likewise_runtime.context import Context
from likewise_runtime.events.topics import Topic
from likewise_runtime.rpc.encoders import encoder_messages
from likewise_runtime.storage.records import upsert
from likewise_runtime.tables import outbox
from likewise_runtime.transaction import Transaction
from likewise_search.spaces import TEXT, WORDS, word_encoders
from likewise_search.tables import live_metrics

LiveMetric = pb.SetLiveMetricRequest


def get(sql: sa.Connection, catalog: str, lens: str) -> LiveMetric | None:
    stored = sql.scalar(sa.select(live_metrics.c.request).filter_by(catalog=catalog, lens=lens))
    return None if stored is None else LiveMetric.FromString(stored)


def wanted(context: Context, catalog: str, lens: str) -> LiveMetric | None:
    """What an index is to follow. None for words that are off, or if training has not told."""
    if lens == TEXT:
        return LiveMetric()
    if lens == WORDS:
        encoders = encoder_messages(word_encoders(context.encoders(catalog)))
        return LiveMetric(encoders=encoders) if encoders else None
    with context.read() as sql:
        return get(sql, catalog, lens)


def record(tx: Transaction, metric: LiveMetric) -> bool:
    """Tells whether it counts: one that a later call has overtaken does not."""
    known = get(tx.sql, metric.catalog, metric.lens)
    if tx.is_being_deleted(metric.catalog, metric.lens) or (
        known and known.sequence > metric.sequence
    ):
        return False
    row = {"catalog": metric.catalog, "lens": metric.lens, "request": metric.SerializeToString()}
    upsert(tx.sql, live_metrics, [row])
    return True


def promoted_at(sql: sa.Connection, metric: LiveMetric) -> float:
    """The origin of the event that training is handling, which a call does not carry.

    Whoever waits for the effects of that promotion must also wait for the index.
    """
    waiting = sa.select(sa.func.min(outbox.c.origin)).filter_by(
        topic=Topic.METRIC_PROMOTED.value, catalog=metric.catalog, lens=metric.lens
    )
    return sql.scalar(waiting) or time.time()


def ask_for(context: Context, catalog: str, lens: str) -> None:
    """Training answers this event with SetLiveMetric, which has the index built."""
    with context.write() as tx:
        tx.emit(Topic.METRIC_PROMOTED, catalog, lens)
