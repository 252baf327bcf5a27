"""A lens's stored metrics, and which of them is live."""

from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from likewise.v1 import training_pb2 as pb
from likewise_runtime.errors import FailedPrecondition, NotFound
from likewise_runtime.events.topics import Topic
from likewise_runtime.rpc.pages import PageRequest, page_of
from likewise_runtime.storage.records import upsert
from likewise_runtime.transaction import Transaction
from likewise_training.tables import metrics, states


@dataclass(frozen=True)
class State:
    live_version: int = 0
    held: bool = False
    curve: bytes = b""
    studied: bytes = b""
    switches: int = 0


@dataclass(frozen=True)
class Versions:
    """One lens's, within one transaction or snapshot."""

    sql: sa.Connection
    catalog: str
    lens: str

    def state(self) -> State:
        row = self.sql.execute(self._select(states)).first()
        return State(*(row._mapping[f.name] for f in fields(State))) if row else State()

    def begin(self, tx: Transaction) -> None:
        """Makes a new lens's version 0 live, which gives it an index and a tree."""
        if self.sql.execute(self._select(states)).first() is None:
            self.set_state(live_version=0)
            tx.emit(Topic.METRIC_PROMOTED, self.catalog, self.lens)

    def set_state(self, **changes: object) -> None:
        upsert(self.sql, states, [{"catalog": self.catalog, "lens": self.lens, **changes}])

    def newest(self) -> int:
        return self.sql.scalar(self._select(metrics, sa.func.max(metrics.c.version))) or 0

    def get(self, version: int | None = None) -> pb.Metric:
        """By default the live one."""
        state = self.state()
        version = state.live_version if version is None else version
        metric = self.result(version).metric if version else pb.Metric(method="backbone")
        metric.live = version == state.live_version
        metric.held = metric.live and state.held
        return metric

    def result(self, version: int) -> pb.TrainingResult:
        """As it was when the version was trained."""
        return pb.TrainingResult.FromString(self._row(version).result)

    def page(self, request: PageRequest) -> tuple[list[pb.Metric], str]:
        numbers = range(self.newest(), -1, -1)
        part, token = page_of(len(numbers), request)
        return [self.get(version) for version in numbers[part]], token

    def blob_keys(self, version: int) -> list[str]:
        return [self.get(version).weights_key, *self._row(version).fold_keys] if version else []

    def with_fingerprint(self, fingerprint: str) -> int | None:
        query = self._select(metrics, metrics.c.version).filter_by(fingerprint=fingerprint)
        version: int | None = self.sql.scalar(query)
        return version

    def add(self, result: pb.TrainingResult, fingerprint: str, fold_keys: list[str]) -> None:
        insert = metrics.insert().values(
            catalog=self.catalog,
            lens=self.lens,
            version=result.metric.version,
            fingerprint=fingerprint,
            has_been_live=False,
            fold_keys=fold_keys,
            result=result.SerializeToString(),
        )
        self.sql.execute(insert)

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
        if row is None:
            raise NotFound(
                f"the lens {self.lens!r} has no metric version {version}; "
                f"its newest is {self.newest()}"
            )
        return row

    def _select(self, table: sa.Table, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
        query = sa.select(*columns or [table]).select_from(table)
        return query.where(table.c.catalog == self.catalog, table.c.lens == self.lens)
