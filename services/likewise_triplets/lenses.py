"""Lenses and their settings."""

from typing import Any

import sqlalchemy as sa

from likewise.v1 import triplets_pb2 as pb
from likewise.v1.operations_pb2 import OPERATION_STATE_RUNNING
from likewise_domain.answers import check_method
from likewise_runtime.errors import (
    AlreadyExists,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    Unavailable,
)
from likewise_runtime.events.topics import Topic
from likewise_runtime.names import DEFAULT, check_name, checked_title
from likewise_runtime.storage.records import upsert
from likewise_runtime.tables import operations
from likewise_runtime.transaction import Transaction
from likewise_triplets.identity import Scope
from likewise_triplets.tables import answers, lenses, queue

PICKERS = ("information", "bayes-factor", "random")

_LONGEST_QUESTION = 500
_NEW_LENS = {
    "question": "",
    "picker": PICKERS[0],
    "method": "default",
    "learn_from_tags": False,
    "hide_titles": False,
    "title": "",
}
_DEFAULT_LENS = _NEW_LENS | {
    "question": "Which of these two is more like this one?",
    "learn_from_tags": True,
}
_SETTINGS = sa.select(*(lenses.c[name] for name in _NEW_LENS)).filter_by(
    catalog=sa.bindparam("in_catalog"), name=sa.bindparam("in_lens")
)


def names(sql: sa.Connection, catalog: str) -> list[str]:
    stored = sql.scalars(sa.select(lenses.c.name).filter_by(catalog=catalog))
    return [DEFAULT, *sorted(set(stored) - {DEFAULT})]


def settings_of(sql: sa.Connection, scope: Scope) -> dict[str, Any]:
    """Fails with NOT_FOUND for an unknown lens."""
    row = sql.execute(_SETTINGS, scope.params).first()
    if row is None and scope.lens != DEFAULT:
        known = ", ".join(names(sql, scope.catalog))
        raise NotFound(f"the catalog {scope.catalog!r} has no lens {scope.lens!r}; it has {known}")
    return dict(_DEFAULT_LENS) if row is None else row._asdict()


def describe(sql: sa.Connection, scope: Scope) -> pb.Lens:
    count = scope.select(answers, sa.func.count()).where(answers.c.retracted.is_(None))
    return pb.Lens(name=scope.lens, answer_count=sql.scalar(count), **settings_of(sql, scope))


def create(tx: Transaction, scope: Scope, settings: pb.LensSettings) -> pb.Lens:
    check_name(scope.lens, "lens")
    if scope.lens in names(tx.sql, scope.catalog):
        raise AlreadyExists(f"the catalog {scope.catalog!r} already has a lens {scope.lens!r}")
    if tx.is_being_deleted(scope.catalog, scope.lens):
        raise Unavailable(
            f"an earlier lens {scope.lens!r} is still being deleted; try again shortly"
        )
    return _store(tx, scope, _NEW_LENS, settings)


def delete(tx: Transaction, scope: Scope) -> None:
    settings_of(tx.sql, scope)
    if scope.lens == DEFAULT:
        raise InvalidArgument("every catalog has the lens 'default', so it cannot be deleted")
    tx.sql.execute(lenses.delete().filter_by(catalog=scope.catalog, name=scope.lens))
    tx.delete_lens(scope.catalog, scope.lens)
    # That work refits every lens that it found, and would bring this one's metrics back.
    refitting = sa.select(operations.c.id).filter_by(
        catalog=scope.catalog, kind="change-encoders", state=OPERATION_STATE_RUNNING
    )
    if tx.sql.execute(refitting).first():
        raise FailedPrecondition("the catalog's encoders are being changed; delete it after that")


def update(tx: Transaction, scope: Scope, settings: pb.LensSettings) -> pb.Lens:
    if settings.HasField("picker"):
        tx.sql.execute(queue.delete().where(scope.rows_of(queue)))
    return _store(tx, scope, settings_of(tx.sql, scope), settings)


def _store(tx: Transaction, scope: Scope, old: dict[str, Any], changes: pb.LensSettings) -> pb.Lens:
    new = old | {field.name: value for field, value in changes.ListFields()}
    question = new["question"] = new["question"].strip()
    if not 0 < len(question) <= _LONGEST_QUESTION or "\0" in question:
        raise InvalidArgument(
            f"a lens needs a question of up to {_LONGEST_QUESTION} characters, "
            'such as "Which is more alike in colour?"'
        )
    if new["picker"] not in PICKERS:
        raise InvalidArgument(f"unknown picker {new['picker']!r}; use {', '.join(PICKERS)}")
    check_method(new["method"])
    new["title"] = checked_title(new["title"])
    others = sa.select(lenses.c.name, lenses.c.title).filter_by(catalog=scope.catalog)
    shown = {DEFAULT: ""} | {row.name: row.title for row in tx.sql.execute(others)}
    shown.pop(scope.lens, None)
    if new["title"].casefold() in {(title or name).casefold() for name, title in shown.items()}:
        raise AlreadyExists(f"another lens is called {new['title']!r}")
    upsert(tx.sql, lenses, [{"catalog": scope.catalog, "name": scope.lens, **new}])
    # Sent for a change of settings too: either way, training has to look at the lens afresh.
    tx.emit(Topic.LENS_CREATED, scope.catalog, scope.lens)
    return describe(tx.sql, scope)
