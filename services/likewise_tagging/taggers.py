"""A catalog's tagger row: its settings, and which model is live."""

import time
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import sqlalchemy as sa

from likewise.v1 import tagging_pb2 as pb
from likewise_core.tagging.terms import METHODS
from likewise_core.tagging.thresholds import thresholds_by_ground
from likewise_formats.tags import tag_key
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.storage.records import upsert
from likewise_runtime.transaction import Transaction
from likewise_tagging.automatic import recording_thresholds
from likewise_tagging.tables import NEVER, tag_facts, taggers

FIT, TEACH, WORDS, EVALUATE = "fit-tagger", "teach-tagger", "suggest-from-words", "evaluate-tagger"

_UNUSED_BLOB_S = 3600
_LONGEST_UNLEARNED_S = 7 * 24 * 3600


@dataclass(frozen=True)
class State:
    """A row of `taggers`; the defaults are those of a catalog without one."""

    catalog: str
    method: str = "default"
    precision: float = 0.9
    edition: str = "none"
    version: int = 0
    model_key: str = ""
    words_key: str = ""
    fitted: float = 0
    tagged_count: int = 0
    changes: int = 0
    outdated: int = 0
    decisions: int = 0
    words: list[str] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    def needs_fit(self) -> bool:
        """A few changes among many items are left to the lessons and to the next fit."""
        overdue = self.changes > 0 and self.fitted < time.time() - _LONGEST_UNLEARNED_S
        return self.outdated > 0 or 10 * self.changes > self.tagged_count or overdue

    @property
    def word_tags(self) -> frozenset[str]:
        return frozenset(map(tag_key, self.words))

    def as_message(self) -> pb.Tagger:
        return pb.Tagger(
            method=self.method,
            precision=self.precision,
            words=self.words,
            version=self.version,
            fit_time=timestamp(self.fitted) if self.version else None,
            **self.summary,
        )


def read(sql: sa.Connection, catalog: str) -> State:
    row = sql.execute(sa.select(taggers).filter_by(catalog=catalog)).mappings().first()
    return State(**row) if row else State(catalog)


def change(sql: sa.Connection, catalog: str, **values: Any) -> State:
    """Values may be expressions of the row's own columns."""
    upsert(sql, taggers, [asdict(State(catalog))], keep=True)
    update = taggers.update().filter_by(catalog=catalog).values({"catalog": catalog} | values)
    return State(**sql.execute(update.returning(taggers)).mappings().one())


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InvalidArgument(f"there is no tagger {method!r}; choose from {', '.join(METHODS)}")


def update(tx: Transaction, catalog: str, method: str | None, precision: float | None) -> State:
    state = change(tx.sql, catalog)
    if precision is not None:
        if not 0.5 <= precision <= 0.999:
            raise InvalidArgument(f"the precision is {precision:g}; give from 0.5 to 0.999")
        state = change(tx.sql, catalog, precision=precision)
        with recording_thresholds(tx, catalog):
            _set_thresholds(tx.sql, state)
    if method is not None and method != state.method:
        check_method(method)
        state = change(tx.sql, catalog, method=method)
        outdate(tx, catalog)
    return state


def install(
    sql: sa.Connection,
    before: State,
    precisions: Mapping[str, list[Any]],
    **values: Any,
) -> State:
    """Makes a model live. Changes that came after `before` was read still count."""
    state = change(
        sql,
        before.catalog,
        edition=uuid.uuid4().hex,
        version=taggers.c.version + 1,
        fitted=time.time(),
        changes=taggers.c.changes - before.changes,
        outdated=taggers.c.outdated - before.outdated,
        **values,
    )
    facts = tag_facts.update().filter_by(catalog=state.catalog)
    sql.execute(facts.values(threshold=NEVER, further_thresholds=[], precisions=[]))
    _update_facts(sql, state.catalog, "precisions", precisions)
    _set_thresholds(sql, state)
    return state


def outdate(tx: Transaction, catalog: str) -> None:
    """Asks for a fit. The live tagger answers until then."""
    if not tx.is_being_deleted(catalog):
        change(tx.sql, catalog, outdated=taggers.c.outdated + 1)
        tx.schedule(FIT, catalog)


def new_blob_key(context: Context, catalog: str) -> str:
    return f"{context.blob_prefix(catalog)}/{uuid.uuid4().hex}.safetensors"


def sweep(context: Context) -> None:
    """Asks again for cancelled fits, and drops the blobs that interrupted runs left behind."""
    with context.read() as sql:
        rows = sql.execute(sa.select(taggers)).all()
    for row in rows:
        if State(**row._mapping).needs_fit:
            with context.write() as tx:
                if not tx.open_operations(FIT, row.catalog):
                    tx.schedule(FIT, row.catalog, delay=1)
        for key, written in context.blobs.list(context.blob_prefix(row.catalog)):
            if key not in (row.model_key, row.words_key) and written < time.time() - _UNUSED_BLOB_S:
                context.blobs.delete(key)


def _set_thresholds(sql: sa.Connection, state: State) -> None:
    query = sa.select(tag_facts.c.tag, tag_facts.c.precisions).filter_by(catalog=state.catalog)
    curves = {tag: curve for tag, curve in sql.execute(query) if curve}
    if not curves:
        return
    stacked = np.array(list(curves.values()))
    if stacked.ndim == 3:  # The first release kept one curve: that of ground 0.
        stacked = np.stack([stacked, np.zeros_like(stacked)], axis=1)
    found = np.minimum(thresholds_by_ground(stacked, state.precision), NEVER)
    for column, values in (("threshold", found[:, 0]), ("further_thresholds", found[:, 1:])):
        _update_facts(sql, state.catalog, column, dict(zip(curves, values.tolist(), strict=True)))


def _update_facts(sql: sa.Connection, catalog: str, column: str, values: Mapping[str, Any]) -> None:
    if values:
        one = tag_facts.update().filter_by(catalog=catalog, tag=sa.bindparam("which"))
        sql.execute(one, [{"which": tag, column: value} for tag, value in values.items()])
