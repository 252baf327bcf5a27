"""The background operation that fills a lens's queue with its picker's questions."""

import random
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from likewise.v1 import triplets_pb2 as pb
from likewise_core.arrays import Bools, Ints, Progress
from likewise_core.metric import POOL_SAMPLE, Answers, pool_blocks
from likewise_core.questions import Key, choose_questions, question_key, random_questions
from likewise_domain.answers import pool_of, rows_of_photos
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.shards import ArraySet
from likewise_triplets import lenses, queues
from likewise_triplets.annotators import weights_of
from likewise_triplets.answers import STANDING
from likewise_triplets.identity import Scope, Shown, is_validation, key_of
from likewise_triplets.queues import LEASE_S
from likewise_triplets.tables import answers, leases, queue

_LATEST_ANSWERS = 10_000
_POOL_FOR_A_RESERVE = 200
_RANDOM = pb.QUESTION_PURPOSE_RANDOM


def refill(context: Context, run: Run) -> None:
    scope = Scope(run.catalog, run.lens)
    with context.read() as sql:
        picker, count = lenses.settings_of(sql, scope)["picker"], queues.queue_length(sql, scope)
        lacking = queues.RESERVE - queues.left(sql, scope, reserve=True)
        weights = weights_of(sql, scope)
        c = answers.c
        latest = scope.select(answers, c.shown, c.tie, c.validation, c.annotator).where(STANDING)
        given = [
            _Given(shown, tie, validation, weights.get(annotator, 1.0))
            for shown, tie, validation, annotator in sql.execute(
                latest.order_by(c.id.desc()).limit(_LATEST_ANSWERS)
            )
        ]
        held = scope.select(leases, leases.c.shown).where(leases.c.leased > time.time() - LEASE_S)
        reserved = [[item_id for item_id, _ in shown] for shown in sql.scalars(held)]
    seed = random.getrandbits(31)
    answered = {item_id for answer in given for item_id, _ in answer.shown}
    pool = pool_of(context, scope.catalog, answered, POOL_SAMPLE, seed)
    vectors = None
    if picker == "bayes-factor":
        vectors = context.vectors(scope.catalog, scope.lens, pool.ids)[1]
        pool = pool.subset([row for row, item in enumerate(pool.ids) if item in vectors.row_of])
        vectors = vectors.subset([vectors.row_of[item] for item in pool.ids])
    if len(pool) < 3:
        return
    # A small catalog's questions are drawn on the spot quickly enough, and would soon run out.
    spare = lacking if 2 * lacking > queues.RESERVE and len(pool) >= _POOL_FOR_A_RESERVE else 0
    order = _Order(picker, pool, vectors, given, reserved, count, spare, seed)
    chosen, reserve = run.compute("Choosing questions", _choose, order)
    rows = [scope.question_row(*question) | {"reserve": False} for question in chosen]
    rows += [scope.question_row(shown, _RANDOM) | {"reserve": True} for shown in reserve]
    with run.write(lazy=True) as tx:
        tx.sql.execute(queue.delete().where(scope.rows_of(queue)).filter_by(reserve=False))
        if rows and lenses.settings_of(tx.sql, scope)["picker"] == picker:
            tx.sql.execute(queue.insert(), rows)


class _Given(NamedTuple):
    shown: Shown
    tie: bool
    validation: bool
    weight: float


@dataclass(frozen=True)
class _Order:
    """Plain rows. The child process works through them, while this one serves people."""

    picker: str
    pool: FeatureRows
    vectors: ArraySet | None
    """The pool under the live metric, for the picker that needs it."""
    given: list[_Given]
    reserved: list[list[str]]
    count: int
    spare: int
    seed: int

    def evidence(self) -> tuple[Answers, set[Key]]:
        """The answers to learn from, and the questions not to ask."""
        row_of, photo_rows = self.pool.row_of, rows_of_photos(self.pool)
        asked = {
            question_key(*(row_of[item_id] for item_id in ids))
            for ids in self.reserved
            if all(item_id in row_of for item_id in ids)
        }
        triplets, ties, weights = [], [], []
        for answer in self.given:
            anchor, near, far = (photo_rows.get((item, photo), -1) for item, photo in answer.shown)
            if min(anchor, near, far) < 0:
                continue
            asked.add(question_key(anchor, near, far))
            if not answer.validation:
                triplets.append((anchor, near, far))
                ties.append(answer.tie)
                weights.append(answer.weight)
        return Answers.of(triplets, ties, weights), asked

    def shown(self, questions: Ints) -> list[Shown]:
        photos = list(zip(self.pool.ids, self.pool.hashes, strict=True))
        return [[photos[row] for row in question] for question in questions.tolist()]

    def is_validation(self, questions: Ints) -> Bools:
        return np.array([is_validation(key_of(shown)) for shown in self.shown(questions)], bool)


def _choose(_progress: Progress, order: _Order) -> tuple[list[tuple[Shown, int]], list[Shown]]:
    """The queue's questions with their purposes, and those for the reserve."""
    (evidence, asked), encoders = order.evidence(), order.pool.encoders
    features, rng = order.pool.blocks(pool_blocks(encoders)), np.random.default_rng(order.seed)
    batch = choose_questions(
        order.picker,
        features,
        encoders,
        evidence,
        order.count,
        rng,
        is_validation=order.is_validation,
        exclude=asked,
        vectors=None if order.vectors is None else order.vectors.read(),
    )
    purposes = np.where(batch.picked, pb.QUESTION_PURPOSE_PICKED, _RANDOM)
    chosen = list(zip(order.shown(batch.questions), purposes.tolist(), strict=True))
    if not order.spare:
        return chosen, []
    reserve = random_questions(features, order.spare, rng, exclude=asked, encoders=encoders)
    return chosen, order.shown(reserve)
