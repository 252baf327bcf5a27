"""The background operation that fills a lens's queue with its picker's questions."""

import random
import time
from dataclasses import dataclass

import numpy as np

from likewise.v1 import triplets_pb2 as pb
from likewise_core.arrays import Bools, Ints, Progress
from likewise_core.metric import POOL_SAMPLE, Answers, pool_blocks
from likewise_core.questions import Key, choose_questions, question_key
from likewise_domain.answers import about_current_photos, items_of, pool_of
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.shards import ArraySet
from likewise_triplets import lenses
from likewise_triplets.annotators import weights_of
from likewise_triplets.answers import STANDING, as_message
from likewise_triplets.identity import Scope, Shown, is_validation, key_of
from likewise_triplets.queues import LEASE_S, queue_length
from likewise_triplets.tables import answers, leases, queue

_LATEST_ANSWERS = 10_000


def refill(context: Context, run: Run) -> None:
    scope = Scope(run.catalog, run.lens)
    with context.read() as sql:
        picker, count = lenses.settings_of(sql, scope)["picker"], queue_length(sql, scope)
        latest = scope.select(answers).where(STANDING).order_by(answers.c.id.desc())
        given = [as_message(row) for row in sql.execute(latest.limit(_LATEST_ANSWERS))]
        held = scope.select(leases, leases.c.shown).where(leases.c.leased > time.time() - LEASE_S)
        reserved = [[item_id for item_id, _ in shown] for shown in sql.scalars(held)]
        weights = weights_of(sql, scope)
    seed = random.getrandbits(31)
    pool = pool_of(context, scope.catalog, items_of(given), POOL_SAMPLE, seed)
    vectors = None
    if picker == "bayes-factor":
        vectors = context.vectors(scope.catalog, scope.lens, pool.ids)[1]
        pool = pool.subset([row for row, item in enumerate(pool.ids) if item in vectors.row_of])
        vectors = vectors.subset([vectors.row_of[item] for item in pool.ids])
    if len(pool) < 3:
        return
    current = about_current_photos(pool, given)
    asked = {question_key(*rows) for _, rows in current}
    for ids in reserved:
        if all(item_id in pool.row_of for item_id in ids):
            asked.add(question_key(*(pool.row_of[item_id] for item_id in ids)))
    training = [(answer, rows) for answer, rows in current if not answer.validation]
    evidence = Answers.of(
        [rows for _, rows in training],
        [answer.tie for answer, _ in training],
        [weights.get(answer.annotator, 1.0) for answer, _ in training],
    )
    order = _Order(picker, pool, vectors, evidence, asked, count, seed)
    chosen = run.compute("Choosing questions", _choose, order)
    with run.write() as tx:
        tx.sql.execute(queue.delete().where(scope.rows_of(queue)))
        if chosen and lenses.settings_of(tx.sql, scope)["picker"] == picker:
            tx.sql.execute(queue.insert(), [scope.question_row(*question) for question in chosen])


@dataclass(frozen=True)
class _Order:
    picker: str
    pool: FeatureRows
    vectors: ArraySet | None
    """The pool under the live metric, for the picker that needs it."""
    answers: Answers
    asked: set[Key]
    count: int
    seed: int

    def shown(self, questions: Ints) -> list[Shown]:
        photos = list(zip(self.pool.ids, self.pool.hashes, strict=True))
        return [[photos[row] for row in question] for question in questions.tolist()]

    def is_validation(self, questions: Ints) -> Bools:
        return np.array([is_validation(key_of(shown)) for shown in self.shown(questions)], bool)


def _choose(_progress: Progress, order: _Order) -> list[tuple[Shown, int]]:
    batch = choose_questions(
        order.picker,
        order.pool.blocks(pool_blocks(order.pool.encoders)),
        order.pool.encoders,
        order.answers,
        order.count,
        np.random.default_rng(order.seed),
        is_validation=order.is_validation,
        exclude=order.asked,
        vectors=None if order.vectors is None else order.vectors.read(),
    )
    purposes = np.where(batch.picked, pb.QUESTION_PURPOSE_PICKED, pb.QUESTION_PURPOSE_RANDOM)
    return list(zip(order.shown(batch.questions), purposes.tolist(), strict=True))
