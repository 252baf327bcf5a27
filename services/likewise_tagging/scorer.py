"""Writes items' rows: their known tags with scores, their suggestions, and their doubts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import count
from typing import Any

import numpy as np
import sqlalchemy as sa

from likewise.v1 import catalog_pb2
from likewise_core.arrays import Floats, Ints
from likewise_core.tagging.selection import LEAST_DOUBT, Vocabulary
from likewise_runtime.context import Context
from likewise_runtime.storage.records import chunks
from likewise_runtime.transaction import Transaction
from likewise_tagging import taggers
from likewise_tagging.automatic import recording_scores
from likewise_tagging.known import Known
from likewise_tagging.models import Models, Scores
from likewise_tagging.tables import UNSCORED, tag_doubts, tag_scores, tagged_items
from likewise_tagging.taggers import State

Write = Callable[[], AbstractContextManager[Transaction]]
Row = dict[str, Any]


def item_rows(catalog: str, ids: Sequence[str]) -> sa.Select[*tuple[Any, ...]]:
    query = sa.select(tagged_items).filter_by(catalog=catalog)
    return query.where(tagged_items.c.item_id.in_(ids))


def erase(sql: sa.Connection, catalog: str, ids: Sequence[str]) -> None:
    for table in (tag_scores, tag_doubts):
        sql.execute(table.delete().filter_by(catalog=catalog).where(table.c.item_id.in_(ids)))


def rounded(scores: Floats) -> Floats:
    """The one form in which scores are stored, compared with thresholds and shown."""
    return np.where(scores > 0, scores.astype(np.float64).round(5), UNSCORED)


class Scorer:
    def __init__(self, context: Context, models: Models) -> None:
        self._context = context
        self._models = models

    def rescore(self, catalog: str, ids: Sequence[str], write: Write) -> None:
        for some in chunks(ids):
            # Decisions may come faster than scores, so they earn only two more attempts.
            for attempt in count():
                used, now = self._attempt(catalog, some, write)
                if used.edition == now.edition and (used.decisions == now.decisions or attempt > 1):
                    break

    def _attempt(self, catalog: str, ids: Sequence[str], write: Write) -> tuple[State, State]:
        """Returns the state that scored, and the one at the time of writing."""
        with self._context.read() as sql:
            state = taggers.read(sql, catalog)
            items = sql.execute(item_rows(catalog, ids)).all()
        suggester = self._models.suggester(state)
        known = {item.item_id: Known.from_json(item.known) for item in items}
        scores = suggester.score_items(list(known))
        rows = {
            tag_scores: list(_score_rows(suggester.vocabulary, known, scores)),
            tag_doubts: list(_doubt_rows(suggester.vocabulary, known, scores.values)),
        }
        with write() as tx:
            now = taggers.read(tx.sql, catalog)
            if now.edition != state.edition:
                return state, now
            # An item that changed meanwhile is scored by whoever changed it.
            c = tagged_items.c
            current = item_rows(catalog, ids).with_only_columns(c.item_id, c.revision)
            same = set(map(tuple, tx.sql.execute(current))) & {
                (i.item_id, i.revision) for i in items
            }
            fresh = {item_id for item_id, _ in same}
            with recording_scores(tx, catalog, list(fresh)):
                erase(tx.sql, catalog, list(fresh))
                for table, values in rows.items():
                    if kept := [
                        row | {"catalog": catalog} for row in values if row["item_id"] in fresh
                    ]:
                        tx.sql.execute(table.insert(), kept)
            done = tagged_items.update().where(c.catalog == catalog, c.item_id.in_(list(fresh)))
            tx.sql.execute(done.values(edition=state.edition))
        return state, now


def _score_rows(vocabulary: Vocabulary, known: dict[str, Known], scores: Scores) -> Iterator[Row]:
    suggested = vocabulary.worth_a_look(scores.values, [item.tags for item in known.values()])
    rows = zip(known.items(), rounded(scores.values), scores.grounds, suggested, strict=True)
    for (item_id, item), row, grounds, chosen in rows:
        states = {
            vocabulary.tags[c]: catalog_pb2.TAG_STATE_SUGGESTED for c in np.flatnonzero(chosen)
        }
        for tag, state in (states | dict(item.states)).items():
            score, ground = entry(vocabulary, tag, row, grounds)
            yield {"item_id": item_id, "tag": tag, "state": state, "score": score, "ground": ground}


def entry(vocabulary: Vocabulary, tag: str, scores: Floats, grounds: Ints) -> tuple[float, int]:
    """A tag's score and ground, out of one item's."""
    column = vocabulary.column_of.get(tag)
    return (UNSCORED, 0) if column is None else (float(scores[column]), int(grounds[column]))


def _doubt_rows(vocabulary: Vocabulary, known: dict[str, Known], scores: Floats) -> Iterator[Row]:
    doubts = vocabulary.doubt(scores)
    for (item_id, item), row, doubt in zip(known.items(), scores, doubts, strict=True):
        for tag in item.tags.given - item.tags.accepted - item.tags.rejected:
            column = vocabulary.column_of.get(tag)
            if column is None or row[column] == 0 or doubt[column] < LEAST_DOUBT:
                continue
            other = vocabulary.alternative(row, column)
            if other is not None and vocabulary.tags[other] in item.states:
                other = None
            shown = rounded(row)
            yield {
                "item_id": item_id,
                "tag": tag,
                "score": float(shown[column]),
                "doubt": float(doubt[column]),
                "alternative": "" if other is None else vocabulary.tags[other],
                "alternative_score": UNSCORED if other is None else float(shown[other]),
            }
