"""A made-up service on the real runtime, whose handlers and jobs a test supplies."""

import time
from contextlib import ExitStack, closing, contextmanager

import sqlalchemy as sa

from likewise_runtime.context import Context
from likewise_runtime.events.consumer import Consumer, OutboxInbox
from likewise_runtime.loops import Loops
from likewise_runtime.operations.worker import Worker
from likewise_runtime.service import Service
from likewise_runtime.storage.adapters import open_blobs, open_records
from likewise_runtime.tables import outbox
from likewise_runtime.transaction import Transaction


def until(condition, seconds=60):
    """Waits for a true value and returns it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return value


def emit(records, topic, catalog="shop", ids=(), times=1):
    with records.write("test") as sql:
        for _ in range(times):
            Transaction(sql, "test").emit(topic, catalog, item_ids=ids)
    records.announce()


def waiting(records, consumer):
    with records.read() as sql:
        return sql.execute(sa.select(outbox).filter_by(consumer=consumer)).all()


@contextmanager
def context_of(settings, name):
    with closing(open_records(settings)) as records:
        yield Context(name, settings, records, open_blobs(settings), None, None)


@contextmanager
def replica(settings, name, handlers=lambda context: {}, jobs=None, **service):
    """Runs with connections of its own, as another process would. Yields its context."""
    with ExitStack() as stack:
        context = stack.enter_context(context_of(settings, name))
        records, steps = context.records, []
        inbox = OutboxInbox(records, name)
        if settings.redis_url:
            from likewise_runtime.events.relay import Relay
            from likewise_runtime.events.streams import StreamInbox, connect

            redis = stack.enter_context(connect(settings.redis_url))
            inbox = StreamInbox(redis, records, name, settings.lease_seconds)
            steps.append(Relay(redis, records, settings.lease_seconds).step)
        described = Service(None, sa.MetaData(), handlers(context), **service)
        worker, loops = Worker(context, jobs or {}), Loops(name, records)
        stack.callback(worker.stop)
        stack.callback(loops.stop)
        loops.start(Consumer(context, described, inbox).step, worker.step, *steps)
        yield context
