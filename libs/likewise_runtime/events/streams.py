"""Redis streams: one for each consuming service, whose replicas form its consumer group.

An entry only names outbox rows, which stay until they are handled. So losing Redis loses nothing.
"""

import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from likewise_runtime.errors import InvalidArgument, Unavailable
from likewise_runtime.events.consumer import Delivery
from likewise_runtime.storage.records import Records
from likewise_runtime.tables import outbox

DEAD_LETTERS = "likewise:dead-letters"

_BLOCK_MS = 1000
_FORGET_CONSUMER_MS = 3600 * 1000


def stream_of(service: str) -> str:
    return f"likewise:events:{service}"


def connect(url: str) -> Any:
    """Without the client's own retries, which would hide an outage and repeat an XADD."""
    try:
        return redis.Redis.from_url(
            url,
            decode_responses=True,
            protocol=2,
            socket_connect_timeout=2,
            socket_timeout=5,
            retry=Retry(NoBackoff(), 0),
        )
    except ValueError:
        raise InvalidArgument(
            "LIKEWISE_REDIS_URL must look like redis://:PASSWORD@HOST:PORT/0, or rediss:// for TLS"
        ) from None


@contextmanager
def reaching_redis() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise Unavailable(f"Redis is not available: {error}") from error


class StreamInbox:
    blocks = True

    def __init__(self, client: Any, records: Records, service: str, lease_s: float) -> None:
        self._redis = client
        self._records = records
        self._service = service
        self._stream = stream_of(service)
        self._name = f"{socket.gethostname()}-{uuid.uuid4().hex[:8]}"
        self._lease_s = lease_s

    @contextmanager
    def take(self) -> Iterator[Delivery | None]:
        with reaching_redis():
            found = self._next_entry()
        if found is None:
            yield None
            return
        entry, delivery = found
        try:
            with self._claim_kept(entry):
                yield delivery
        finally:
            self._finish(entry, delivery)

    def _next_entry(self) -> tuple[str, Delivery] | None:
        stream, group = self._stream, self._service
        try:
            silence = int(self._lease_s * 1000)
            claimed = self._redis.xautoclaim(stream, group, self._name, silence, count=1)[1]
            if claimed:
                return _parsed(*claimed[0], abandoned=True)
            read = self._redis.xreadgroup(group, self._name, {stream: ">"}, 1, _BLOCK_MS)
        except redis.ResponseError as error:
            if not str(error).startswith(("NOGROUP", "UNBLOCKED")):
                raise
            self._create_group()
            return None
        return _parsed(*read[0][1][0], abandoned=False) if read else None

    def _create_group(self) -> None:
        try:
            self._redis.xgroup_create(self._stream, self._service, "0", mkstream=True)
        except redis.ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise

    @contextmanager
    def _claim_kept(self, entry: str) -> Iterator[None]:
        done = threading.Event()

        def renew() -> None:
            while not done.wait(self._lease_s / 4):
                with suppress(redis.RedisError):
                    self._redis.xclaim(
                        self._stream, self._service, self._name, 0, [entry], justid=True
                    )

        threading.Thread(target=renew, name=f"{self._service}-claim", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _finish(self, entry: str, delivery: Delivery) -> None:
        """Trims by deleting each entry as it is acknowledged, which cannot touch a pending one.

        The rows that are left go back to the relay. If either step fails, its audit catches up.
        """
        with suppress(redis.RedisError), self._redis.pipeline() as both:
            both.xack(self._stream, self._service, entry).xdel(self._stream, entry).execute()
        left = outbox.update().where(outbox.c.id.in_(delivery.row_ids)).filter_by(entry=entry)
        with self._records.write("relay") as sql:
            sql.execute(left.values(entry=""))


def forget_idle_consumers(client: Any, service: str) -> None:
    """Every start of a replica adds a name. Deleting one with pending entries would drop them."""
    with suppress(redis.ResponseError):
        for consumer in client.xinfo_consumers(stream_of(service), service):
            if not consumer["pending"] and consumer["idle"] > _FORGET_CONSUMER_MS:
                client.xgroup_delconsumer(stream_of(service), service, consumer["name"])


def as_entry(delivery: Delivery) -> dict[str, str]:
    rows = ",".join(map(str, delivery.row_ids))
    return {"catalog": delivery.catalog, "topic": delivery.topic, "rows": rows}


def _parsed(entry: str, fields: dict[str, str], *, abandoned: bool) -> tuple[str, Delivery]:
    rows = [int(row) for row in fields["rows"].split(",")]
    return entry, Delivery(fields["catalog"], fields["topic"], rows, abandoned)
