"""A lens's stored metrics, and which of them is live."""

import time
from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from likewise.v1 import training_pb2 as pb
from likewise_core.encoders import Encoders, dump_encoders, load_encoders
from likewise_runtime.context import Context
from likewise_runtime.errors import Aborted, FailedPrecondition, NotFound
from likewise_runtime.events.topics import Topic
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.rpc.encoders import encoder_messages, encoders_of
from likewise_runtime.rpc.pages import PageRequest, page_of
from likewise_runtime.storage.records import upsert
from likewise_runtime.transaction import Transaction
from likewise_training.tables import metrics, states

UNTRAINED = "backbone"
"""The method of version 0, and of any other that has seen no judgment."""


def read_by(context: Context, catalog: str, metric: pb.Metric) -> Encoders:
    """A version's encoders. Call it outside a transaction."""
    return encoders_of(metric.encoders) or context.encoders(catalog, first=True)


@dataclass(frozen=True)
class State:
    live_version: int = 0
    held: bool = False
    curve: bytes = b""
    studied: bytes = b""
    switches: int = 0
    encoders: str = ""
    completed: bytes | None = None
    last_training: bytes | None = None

    @property
    def last(self) -> pb.LastTraining | None:
        return pb.LastTraining.FromString(self.last_training) if self.last_training else None


@dataclass(frozen=True)
class Versions:
    """One lens's, within one transaction or snapshot."""

    sql: sa.Connection
    catalog: str
    lens: str

    def state(self) -> State:
        row = self.sql.execute(self._select(states)).first()
        return State(*(row._mapping[f.name] for f in fields(State))) if row else State()

    def require_unchanged(self, before: State) -> None:
        now = self.state()
        if (now.live_version, now.held) != (before.live_version, before.held):
            raise Aborted("the lens's live version changed meanwhile, so training starts again")

    def begin(self, tx: Transaction, encoders: Encoders) -> None:
        """Makes a new lens's version 0 live, which gives it an index and a tree."""
        if self.sql.execute(self._select(states)).first() is None:
            self.set_state(encoders=dump_encoders(encoders) if encoders else "")
            tx.emit(Topic.METRIC_PROMOTED, self.catalog, self.lens)

    def set_state(self, **changes: object) -> None:
        upsert(self.sql, states, [{"catalog": self.catalog, "lens": self.lens, **changes}])

    def newest(self) -> int:
        return self.sql.scalar(self._select(metrics, sa.func.max(metrics.c.version))) or 0

    def numbers(self) -> list[int]:
        """Of those that are kept, newest first."""
        return [*sorted(self.sql.scalars(self._select(metrics, metrics.c.version)))[::-1], 0]

    def get(self, version: int | None = None) -> pb.Metric:
        """By default the live one. Without encoders it reads the catalog's first: see `read_by`."""
        state = self.state()
        version = state.live_version if version is None else version
        metric = self.result(version).metric if version else pb.Metric(method=UNTRAINED)
        if not version and state.encoders:
            metric.encoders.extend(encoder_messages(load_encoders(state.encoders)))
        metric.live = version == state.live_version
        metric.held = metric.live and state.held
        if (last := state.last) and version in last.scores:
            metric.score.CopyFrom(last.scores[version])
        return metric

    def result(self, version: int) -> pb.TrainingResult:
        """As it was when the version was trained."""
        return pb.TrainingResult.FromString(self._row(version).result)

    def page(self, request: PageRequest) -> tuple[list[pb.Metric], str]:
        numbers = self.numbers()
        part, token = page_of(len(numbers), request)
        return [self.get(version) for version in numbers[part]], token

    def blob_keys(self, version: int) -> list[str]:
        return [self.get(version).weights_key, *self._row(version).fold_keys] if version else []

    def with_fingerprint(self, fingerprint: str) -> list[pb.Metric]:
        query = self._select(metrics, metrics.c.version).filter_by(fingerprint=fingerprint)
        return [self.get(version) for version in sorted(self.sql.scalars(query), reverse=True)]

    def add(self, result: pb.TrainingResult, fingerprint: str, keys: list[str]) -> None:
        """`keys` are the blobs of the metric and then of its fold fits."""
        result.metric.weights_key = keys[0]
        result.metric.ClearField("score")
        result.metric.create_time.CopyFrom(timestamp(time.time()))
        insert = metrics.insert().values(
            catalog=self.catalog,
            lens=self.lens,
            version=result.metric.version,
            fingerprint=fingerprint,
            has_been_live=False,
            fold_keys=keys[1:],
            result=result.SerializeToString(),
        )
        self.sql.execute(insert)

    def remove(self, version: int) -> list[str]:
        """Returns the blobs to delete once this is committed."""
        keys = self.blob_keys(version)
        own = metrics.delete().filter_by(catalog=self.catalog, lens=self.lens, version=version)
        self.sql.execute(own)
        return keys

    def previous(self) -> int:
        """The newest version before the live one that has been live itself."""
        live = self.state().live_version
        if live == 0:
            raise FailedPrecondition("version 0 is live, and there is nothing before it")
        earlier = self._select(metrics, sa.func.max(metrics.c.version))
        return (
            self.sql.scalar(earlier.where(metrics.c.version < live, metrics.c.has_been_live)) or 0
        )

    def make_live(self, tx: Transaction, version: int, *, held: bool) -> None:
        if not self.get(version).live:
            self.set_state(switches=self.state().switches + 1)
            tx.emit(Topic.METRIC_PROMOTED, self.catalog, self.lens)
        own = metrics.update().filter_by(catalog=self.catalog, lens=self.lens, version=version)
        self.sql.execute(own.values(has_been_live=True))
        self.set_state(live_version=version, held=held)

    def _row(self, version: int) -> sa.Row[Any]:
        row = self.sql.execute(self._select(metrics).filter_by(version=version)).first()
        if row is None and 0 < version < self.newest():
            raise NotFound(
                f"metric version {version} of the lens {self.lens!r} is no longer kept; "
                "`likewise metrics list` shows those that are"
            )
        if row is None:
            raise NotFound(
                f"the lens {self.lens!r} has no metric version {version}; "
                f"its newest is {self.newest()}"
            )
        return row

    def _select(self, table: sa.Table, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
        query = sa.select(*columns or [table]).select_from(table)
        return query.where(table.c.catalog == self.catalog, table.c.lens == self.lens)
