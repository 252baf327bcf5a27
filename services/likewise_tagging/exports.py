"""Whole lists of tags: for an uploaded photo, and for every item of a catalog."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import sqlalchemy as sa

from likewise.v1 import tagging_pb2 as pb
from likewise.v1.catalog_pb2 import TAG_STATE_REJECTED, TAG_STATE_SUGGESTED
from likewise_runtime.context import Context
from likewise_tagging import taggers
from likewise_tagging.known import Known
from likewise_tagging.models import Models, Suggester
from likewise_tagging.review import best_first, facts
from likewise_tagging.scorer import rounded
from likewise_tagging.tables import UNSCORED, tag_scores, tagged_items

_ITEMS_PER_BATCH = 500

_Row = sa.Row[*tuple[Any, ...]]


def photo_tags(context: Context, models: Models, request: pb.TagImageRequest) -> list[pb.ScoredTag]:
    with context.read() as sql:
        state = taggers.read(sql, request.catalog)
    suggester = models.suggester(state)
    scores, vocabulary = suggester.score_photo(request.image), suggester.vocabulary
    chosen = (
        vocabulary.best(scores, request.top) if request.top else vocabulary.worth_a_look(scores)
    )
    shown = {vocabulary.tags[c]: rounded(scores[0, c]).item() for c in np.flatnonzero(chosen)}
    with context.read() as sql:
        found = facts(sql, request.catalog, shown)
    return best_first(found[tag].scored("", score) for tag, score in shown.items())


def catalog_tags(
    context: Context, models: Models, catalog: str, top: int
) -> Iterator[pb.ScoredTag]:
    """By item. The `top` best are scored afresh, because only likely suggestions are stored."""
    with context.read() as sql:
        state = taggers.read(sql, catalog)
    suggester = models.suggester(state) if top else None
    c = tagged_items.c
    last = ""
    while True:
        query = sa.select(c.item_id, c.image_hash, c.known).filter_by(catalog=catalog)
        query = query.where(c.item_id > last).order_by(c.item_id).limit(_ITEMS_PER_BATCH)
        with context.read() as sql:
            items = sql.execute(query).all()
        if not items:
            return
        last = items[-1].item_id
        rows = list(_best(suggester, items, top)) if suggester else _stored(context, catalog, items)
        with context.read() as sql:
            found = facts(sql, catalog, {tag for _, tag, _, _ in rows})
        hashes = {item.item_id: item.image_hash for item in items}
        for item_id, own in groupby(rows, key=lambda row: row[0]):
            yield from best_first(
                found[tag].scored(item_id, score, held, hashes[item_id])
                for _, tag, score, held in own
            )


def _stored(context: Context, catalog: str, items: Sequence[_Row]) -> Sequence[Any]:
    c = tag_scores.c
    query = sa.select(c.item_id, c.tag, c.score, c.state).filter_by(catalog=catalog)
    query = query.where(c.item_id.in_([item.item_id for item in items]))
    with context.read() as sql:
        return sql.execute(query.order_by(c.item_id)).all()


def _best(suggester: Suggester, items: Sequence[_Row], top: int) -> Iterator[Any]:
    vocabulary = suggester.vocabulary
    known = [Known.from_json(item.known) for item in items]
    scores = suggester.score_items([item.item_id for item in items])
    best = vocabulary.best(scores, top, [item.tags for item in known])
    for item, own, row, chosen in zip(items, known, rounded(scores), best, strict=True):
        rows = [(vocabulary.tags[c], row[c], TAG_STATE_SUGGESTED) for c in np.flatnonzero(chosen)]
        columns = vocabulary.column_of
        held = [
            (tag, row[columns[tag]] if tag in columns else UNSCORED, state)
            for tag, state in own.states.items()
            if state != TAG_STATE_REJECTED
        ]
        rows += sorted(held, key=lambda entry: (-entry[1], entry[0]))[: top - len(rows)]
        yield from ((item.item_id, tag, float(score), state) for tag, score, state in rows)
