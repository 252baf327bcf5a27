"""A service's write: its own rows, with the events and operations that they cause."""

import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import sqlalchemy as sa

from likewise.stubs import SERVICES
from likewise.v1 import operations_pb2 as pb
from likewise_runtime.events.change_types import ChangeType
from likewise_runtime.events.changes import NewChange, append
from likewise_runtime.events.topics import CONSUMERS, UNHURRIED, Topic
from likewise_runtime.operations.rows import OPEN, as_message
from likewise_runtime.storage.records import chunks, exclude_writers, unlocked, upsert
from likewise_runtime.tables import catalog_deletions, changes, operations, outbox, replies

_GATHERED_S = 4
_LONGEST_WAIT_FOR_QUIET_S = 120
_ITEMS_PER_SECOND_OF_PATIENCE = 50
_PATIENT = {"patient": True}
_ALSO_CHANGES = {
    Topic.TAGS_CHANGED: ChangeType.TAGS_CHANGED,
    Topic.ITEMS_DELETED: ChangeType.ITEMS_DELETED,
}
_EMIT = outbox.insert()
_DELETION = (
    sa.select(outbox.c.id)
    .filter_by(catalog=sa.bindparam("catalog"))
    .where(outbox.c.topic.in_([Topic.CATALOG_DELETED.value, Topic.LENS_DELETED.value]))
    .where((outbox.c.lens == "") | (outbox.c.lens == sa.bindparam("lens")))
    .limit(1)
)

_origin: ContextVar[float | None] = ContextVar("origin", default=None)


@contextmanager
def caused_at(origin: float) -> Iterator[None]:
    """Dates the work that is started inside back to the request that led to it."""
    token = _origin.set(origin)
    try:
        yield
    finally:
        _origin.reset(token)


class Transaction:
    def __init__(self, sql: sa.Connection, service: str, delay_scale: float = 1) -> None:
        self.sql = sql
        self.given_work: set[str] = set()
        self._service = service
        self._changes: list[NewChange] = []
        self._delay_scale = delay_scale

    def emit(
        self,
        topic: Topic,
        catalog: str,
        lens: str = "",
        item_ids: Iterable[str] = (),
        *,
        gathered: bool = False,
    ) -> None:
        """Writes an event for each of the topic's consumers.

        One that is `gathered` waits a few seconds for more of its kind, or until `hasten`.
        """
        if not CONSUMERS[topic] or self.is_being_deleted(catalog, lens):
            return
        item_ids = list(item_ids)
        if item_ids and topic in _ALSO_CHANGES:
            self.record(_ALSO_CHANGES[topic], catalog, item_ids)
        origin = _origin.get() or time.time()
        event = {"topic": topic.value, "catalog": catalog, "lens": lens, "origin": origin}
        event["not_before"] = (time.time() // _GATHERED_S + 1) * _GATHERED_S if gathered else 0
        rows = [
            event | {"consumer": consumer, "item_ids": ids, "item_count": len(ids)}
            for ids in list(chunks(item_ids)) or [[]]
            for consumer in CONSUMERS[topic]
        ]
        self.sql.execute(_EMIT, rows)
        if topic not in UNHURRIED and not gathered:
            self.given_work.update(CONSUMERS[topic])

    def hasten(self, catalog: str) -> None:
        """Lets a catalog's gathered events go."""
        c = outbox.c
        held = unlocked(outbox, (c.catalog == catalog) & (c.attempts == 0) & (c.not_before > 0))
        update = outbox.update().where(held).values(not_before=0).returning(c.consumer)
        self.given_work.update(self.sql.scalars(update))

    def record(
        self, kind: ChangeType, catalog: str, item_ids: Iterable[str] = (), **details: Any
    ) -> None:
        """Adds to the catalog's change feed. `details` are fields of the message `Change`."""
        self._changes.append(NewChange(kind, catalog, list(item_ids), details))

    def finish(self) -> None:
        """Called just before the commit."""
        if new := [change for change in self._changes if not self.is_being_deleted(change.catalog)]:
            append(self.sql, new)
            # That service sends the webhooks.
            self.given_work.add("catalog")

    def start(
        self,
        kind: str,
        catalog: str,
        lens: str = "",
        params: Mapping[str, Any] | None = None,
        *,
        service: str = "",
    ) -> pb.Operation:
        """Starts an operation that a caller asked for. `params` must be JSON.

        `service` hands it to another service, which as with an event may lie above this one.
        """
        performer = service or self._service
        return as_message(
            self._insert(performer, kind, catalog, lens, params or {}, False, _times(0))
        )

    def schedule(
        self, kind: str, catalog: str, lens: str = "", delay: float = 0, *, items: int | None = None
    ) -> None:
        """Asks for background work. Requests that come while it waits are served by one run.

        With a delay it also waits until the catalog's events are handled, for up to two minutes,
        so that a long ingest causes few runs. Work that goes over all of a catalog's `items` is
        more patient the more there are by now, and each request starts its delay afresh. Settling
        cuts every delay short.
        """
        if self.is_being_deleted(catalog, lens):
            return
        waiting = self.sql.execute(
            sa.select(operations).filter_by(
                service=self._service,
                state=pb.OPERATION_STATE_PENDING,
                kind=kind,
                catalog=catalog,
                lens=lens,
                background=True,
            )
        ).first()
        asked = _times(delay * self._delay_scale, items or 0)
        params = _PATIENT if items is not None and delay else {}
        if waiting is None:
            self._insert(self._service, kind, catalog, lens, params, True, asked)
            return
        times = {name: min(at, waiting._mapping[name]) for name, at in asked.items()}
        # Once anyone has asked for it sooner, the catalog's growth no longer puts it off.
        params = params and waiting.params
        if params == _PATIENT and waiting.quiet_until:
            times["quiet_until"] = waiting.created + _patience(items or 0)
        if items is not None:
            put_off = min(asked["not_before"], times["quiet_until"])
            times["not_before"] = max(times["not_before"], put_off)
        changes = {**times, "params": params}
        if any(value != waiting._mapping[name] for name, value in changes.items()):
            self.sql.execute(operations.update().filter_by(id=waiting.id).values(changes))
            self.given_work.add(self._service)

    def delete_catalog(self, catalog: str) -> None:
        """Drops a catalog's waiting work and tells every service to drop its data."""
        # A write that is under way in another service could add work after the work was dropped.
        exclude_writers(self.sql, (*SERVICES, "relay"))
        for table in (outbox, replies, changes):
            self.sql.execute(table.delete().filter_by(catalog=catalog))
        self.sql.execute(operations.delete().filter_by(catalog=catalog))
        times = self.sql.scalar(sa.select(catalog_deletions.c.times).filter_by(name=catalog)) or 0
        upsert(self.sql, catalog_deletions, [{"name": catalog, "times": times + 1}])
        self.emit(Topic.CATALOG_DELETED, catalog)

    def delete_lens(self, catalog: str, lens: str) -> None:
        """The same for one lens."""
        exclude_writers(self.sql, (*SERVICES, "relay"))
        for table in (outbox, operations):
            self.sql.execute(table.delete().filter_by(catalog=catalog, lens=lens))
        self.emit(Topic.LENS_DELETED, catalog, lens)

    def is_being_deleted(self, catalog: str, lens: str = "") -> bool:
        """Whether a service has yet to drop a deleted catalog, or lens, of this name."""
        return self.sql.execute(_DELETION, {"catalog": catalog, "lens": lens}).first() is not None

    def open_operations(self, kind: str, catalog: str, lens: str = "") -> list[pb.Operation]:
        """This service's pending and running operations of one kind."""
        query = sa.select(operations).filter_by(
            service=self._service, kind=kind, catalog=catalog, lens=lens
        )
        return [as_message(row) for row in self.sql.execute(query.where(OPEN))]

    def _insert(
        self,
        service: str,
        kind: str,
        catalog: str,
        lens: str,
        params: Mapping[str, Any],
        background: bool,
        times: Mapping[str, float],
    ) -> sa.Row[Any]:
        self.given_work.add(service)
        now = time.time()
        insert = operations.insert().values(
            id=uuid.uuid4().hex,
            service=service,
            kind=kind,
            catalog=catalog,
            lens=lens,
            params=dict(params),
            background=background,
            state=pb.OPERATION_STATE_PENDING,
            created=now,
            updated=now,
            **times,
        )
        return self.sql.execute(insert.returning(operations)).one()


def _patience(items: int) -> float:
    return _LONGEST_WAIT_FOR_QUIET_S + items / _ITEMS_PER_SECOND_OF_PATIENCE


def _times(delay: float, items: int = 0) -> dict[str, float]:
    now = time.time()
    return {
        "origin": _origin.get() or now,
        "not_before": now + delay,
        "quiet_until": now + _patience(items) if delay else 0,
    }
