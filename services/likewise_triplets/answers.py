"""Recording, retracting and importing answers."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from likewise.v1 import triplets_pb2 as pb
from likewise_runtime.errors import InvalidArgument, NotFound
from likewise_runtime.events.topics import Topic
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.rpc.caller import require_own
from likewise_runtime.transaction import Transaction
from likewise_triplets.identity import (
    Scope,
    Shown,
    annotator_name,
    is_validation,
    key_of,
    of_the_lens,
    shown_messages,
)
from likewise_triplets.tables import answers, leases

STANDING = answers.c.retracted.is_(None)

_CLOSE_LEASE = (
    leases.update()
    .where(of_the_lens(leases), leases.c.id == sa.bindparam("question"))
    .values(open=False)
    .returning(leases)
)
_TO_LEASE = sa.select(answers).where(answers.c.lease_id == sa.bindparam("question"), STANDING)
_INSERT = answers.insert().returning(answers)


def as_message(row: sa.Row[Any]) -> pb.Answer:
    anchor, near, far = shown_messages(row.shown)
    return pb.Answer(
        id=str(row.id),
        anchor=anchor,
        near=near,
        far=far,
        tie=row.tie,
        annotator=row.annotator,
        purpose=row.purpose,
        validation=row.validation,
        retracted=row.retracted is not None,
        create_time=timestamp(row.created),
    )


def counts(sql: sa.Connection, scope: Scope) -> pb.CountAnswersResponse:
    ties = sa.func.count().filter(answers.c.tie)
    counted = scope.select(answers, answers.c.annotator, sa.func.count(), ties).where(STANDING)
    reply = pb.CountAnswersResponse()
    for name, given, tied in sql.execute(counted.group_by(answers.c.annotator)):
        reply.answer_counts[name], reply.tie_counts[name] = given, tied
    return reply


def record(tx: Transaction, scope: Scope, question_id: str, choice: int) -> tuple[pb.Answer, str]:
    """The answer, and the holder of its question."""
    lease = tx.sql.execute(_CLOSE_LEASE, scope.params | {"question": question_id}).first()
    if lease is None:
        raise NotFound(f"the lens {scope.lens!r} has asked no question {question_id!r}")
    require_own(lease.annotator)
    anchor, a, b = lease.shown
    shown = [anchor, b, a] if choice == pb.CHOICE_B else [anchor, a, b]
    tie = choice == pb.CHOICE_TIE
    earlier = tx.sql.execute(_TO_LEASE, {"question": lease.id}).first()
    if earlier is not None:
        if (earlier.shown, earlier.tie) == (shown, tie):
            return as_message(earlier), lease.holder
        tx.sql.execute(answers.update().filter_by(id=earlier.id).values(retracted=time.time()))
    row = _row(scope, shown, tie, lease.annotator, lease.purpose) | {"lease_id": lease.id}
    tx.emit(Topic.ANSWERS_RECORDED, scope.catalog, scope.lens)
    return as_message(tx.sql.execute(_INSERT, row).one()), lease.holder


def retract(tx: Transaction, scope: Scope, answer_id: str) -> tuple[pb.Answer, sa.Row[Any] | None]:
    """The retracted answer, and the lease that it answered."""
    number = int(answer_id) if answer_id.isdecimal() and len(answer_id) < 19 else -1
    row = tx.sql.execute(scope.select(answers).filter_by(id=number)).first()
    if row is None:
        raise NotFound(f"the lens {scope.lens!r} has no answer {answer_id!r}")
    require_own(row.annotator)
    if row.retracted is None:
        undo = answers.update().filter_by(id=row.id).values(retracted=time.time())
        row = tx.sql.execute(undo.returning(answers)).one()
        tx.sql.execute(leases.update().filter_by(id=row.lease_id).values(open=True))
        tx.emit(Topic.ANSWERS_RECORDED, scope.catalog, scope.lens)
    return as_message(row), tx.sql.execute(sa.select(leases).filter_by(id=row.lease_id)).first()


def add_imported(
    tx: Transaction, scope: Scope, inputs: Sequence[pb.AnswerInput], photos: Mapping[str, str]
) -> pb.ImportAnswersResponse:
    """`photos` holds the first image, if any, of each named item that exists."""
    failures, valid = [], []
    for index, given in enumerate(inputs):
        try:
            shown, annotator = _checked(given, photos), annotator_name(given.annotator)
        except InvalidArgument as error:
            failures.append(pb.AnswerFailure(index=index, reason=str(error)))
        else:
            row = _row(scope, shown, given.tie, annotator, pb.QUESTION_PURPOSE_IMPORTED)
            valid.append((row, given.occurrence))
    same_questions = answers.c.key.in_({row["key"] for row, _ in valid})
    stored = tx.sql.execute(scope.select(answers).where(same_questions)).mappings()
    counts = Counter(_statement(dict(row)) for row in stored if row["retracted"] is None)
    new = []
    for row, occurrence in valid:
        if counts[_statement(row)] <= max(0, occurrence):
            counts[_statement(row)] += 1
            new.append(row)
    if new:
        tx.sql.execute(answers.insert(), new)
        tx.emit(Topic.ANSWERS_RECORDED, scope.catalog, scope.lens)
    return pb.ImportAnswersResponse(
        imported_count=len(new), skipped_count=len(valid) - len(new), failures=failures
    )


def _checked(given: pb.AnswerInput, photos: Mapping[str, str]) -> Shown:
    ids = {"anchor": given.anchor, "near": given.near, "far": given.far}
    for column, item_id in ids.items():
        if not item_id:
            raise InvalidArgument(f"{column} is empty")
        if item_id not in photos:
            raise InvalidArgument(f"{column}: unknown item {item_id[:200]!r}")
        if list(ids.values()).count(item_id) > 1:
            raise InvalidArgument(
                f"repeated item {item_id!r}: a question needs three different ones"
            )
    return [[item_id, photos[item_id]] for item_id in ids.values()]


def _statement(row: Mapping[str, Any]) -> tuple[object, ...]:
    """Who said what about which ids."""
    return row["annotator"], row["tie"], *(item_id for item_id, _ in row["shown"])


def _row(scope: Scope, shown: Shown, tie: bool, annotator: str, purpose: int) -> dict[str, Any]:
    return scope.question_row(shown, purpose) | {
        "tie": tie,
        "annotator": annotator,
        "validation": is_validation(key_of(shown)),
        "created": time.time(),
    }
