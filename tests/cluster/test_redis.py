"""Consumer groups, claims and the loss of Redis."""

import threading
import time

import pytest

from likewise_runtime.errors import InvalidArgument
from likewise_runtime.events import consumer, dead_letters
from likewise_runtime.events.relay import Relay
from likewise_runtime.events.streams import DEAD_LETTERS, connect, stream_of
from likewise_runtime.events.topics import Topic
from tests.eventful import emit, replica, until, waiting

pytestmark = pytest.mark.programs

STORED, STREAM = Topic.ITEMS_STORED, stream_of("embedding")


@pytest.fixture
def redis(settings):
    with connect(settings.redis_url) as client:
        yield client


def embedding(settings, handle):
    return replica(settings, "embedding", lambda _: {STORED: handle})


def relayed(redis, records, *ids):
    for item in ids:
        emit(records, STORED, ids=[item])
        assert Relay(redis, records, 60).step()


def test_replicas_share_an_ingest_and_leave_the_stream_empty(settings, records, redis):
    both = threading.Barrier(2, timeout=30)
    emit(records, STORED, ids=[str(n) for n in range(64)], times=2)
    with embedding(settings, lambda _: both.wait()), embedding(settings, lambda _: both.wait()):
        until(lambda: not waiting(records, "embedding") and not redis.xlen(STREAM))
    assert redis.xpending(STREAM, "embedding")["pending"] == 0


def test_a_dead_consumers_entry_outlasts_trimming_and_is_reclaimed(settings, records, redis):
    relayed(redis, records, "orphan", "other")
    redis.xgroup_create(STREAM, "embedding", "0")
    redis.xreadgroup("embedding", "dead", {STREAM: ">"}, count=1)
    seen = []
    with embedding(settings, lambda event: seen.extend(event.item_ids)):
        until(lambda: not waiting(records, "embedding") and not redis.xlen(STREAM))
    assert sorted(seen) == ["orphan", "other"]


def test_a_long_handler_keeps_its_claim(settings, records):
    calls = []

    def slowly(event):
        calls.append(event)
        time.sleep(2.2 * settings.lease_seconds)
        calls.extend(row.attempts for row in waiting(records, "embedding"))

    with embedding(settings, slowly), embedding(settings, slowly):
        emit(records, STORED, ids=["a"])
        until(lambda: not waiting(records, "embedding"))
    assert calls[1:] == [0]


def test_a_flush_loses_nothing(settings, records, redis):
    relayed(redis, records, "a", "b")
    redis.flushdb()
    seen = []
    with embedding(settings, lambda event: seen.extend(event.item_ids)):
        until(lambda: not waiting(records, "embedding"))
    assert sorted(seen) == ["a", "b"]


def test_events_say_why_they_wait_while_redis_is_down(settings, records, stores):
    seen = []
    with embedding(settings, seen.append):
        stores["redis"].kill()
        try:
            emit(records, STORED, ids=["a"])
            until(lambda: "Redis is not available" in waiting(records, "embedding")[0].error)
        finally:
            stores["redis"].start()
        until(lambda: not waiting(records, "embedding"))
    assert len(seen) == 1


def test_the_dead_letter_stream_follows_the_records(settings, records, redis, monkeypatch):
    monkeypatch.setattr(consumer, "MOST_FAILURES", 1)
    failures = [InvalidArgument("no")]

    def handle(_):
        if failures:
            raise failures.pop()

    emit(records, STORED, ids=["a"])
    with embedding(settings, handle):
        for _ in range(2):
            ((_, letter),) = until(lambda: redis.xrange(DEAD_LETTERS))
            assert (letter["service"], letter["error"]) == ("embedding", "no")
            redis.flushdb()
        until(lambda: redis.xlen(DEAD_LETTERS))
        with records.write() as sql:
            dead_letters.replay(sql)
        until(lambda: not redis.xlen(DEAD_LETTERS) and not waiting(records, "embedding"))
