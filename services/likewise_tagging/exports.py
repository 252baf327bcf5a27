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
from likewise_tagging.scorer import entry, rounded
from likewise_tagging.tables import tag_scores, tagged_items

_ITEMS_PER_BATCH = 500

_Row = sa.Row[*tuple[Any, ...]]


def photo_tags(context: Context, models: Models, request: pb.TagImageRequest) -> list[pb.ScoredTag]:
    with context.read() as sql:
        state = taggers.read(sql, request.catalog)
    suggester = models.suggester(state)
    (scores, grounds), vocabulary = suggester.score_photo(request.image), suggester.vocabulary
    chosen = (
        vocabulary.best(scores, request.top) if request.top else vocabulary.worth_a_look(scores)
    )
    with context.read() as sql:
        found = facts(sql, request.catalog, (vocabulary.tags[c] for c in np.flatnonzero(chosen)))
    row = rounded(scores[0]), grounds[0]
    return best_first(fact.scored("", *entry(vocabulary, tag, *row)) for tag, fact in found.items())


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
            found = facts(sql, catalog, {row[1] for row in rows})
        hashes = {item.item_id: item.image_hash for item in items}
        for item_id, own in groupby(rows, key=lambda row: row[0]):
            yield from best_first(
                found[tag].scored(item_id, score, ground, held, hashes[item_id])
                for _, tag, score, ground, held in own
            )


def _stored(context: Context, catalog: str, items: Sequence[_Row]) -> Sequence[Any]:
    c = tag_scores.c
    query = sa.select(c.item_id, c.tag, c.score, c.ground, c.state).filter_by(catalog=catalog)
    query = query.where(c.item_id.in_([item.item_id for item in items]))
    with context.read() as sql:
        return sql.execute(query.order_by(c.item_id)).all()


def _best(suggester: Suggester, items: Sequence[_Row], top: int) -> Iterator[Any]:
    vocabulary = suggester.vocabulary
    known = [Known.from_json(item.known) for item in items]
    scores, grounds = suggester.score_items([item.item_id for item in items])
    best = vocabulary.best(scores, top, [item.tags for item in known])
    for item, own, chosen, *row in zip(items, known, best, rounded(scores), grounds, strict=True):
        suggested = (vocabulary.tags[c] for c in np.flatnonzero(chosen))
        rows = [(tag, *entry(vocabulary, tag, *row), TAG_STATE_SUGGESTED) for tag in suggested]
        held = [
            (tag, *entry(vocabulary, tag, *row), state)
            for tag, state in own.states.items()
            if state != TAG_STATE_REJECTED
        ]
        rows += sorted(held, key=lambda found: (-found[1], found[0]))[: top - len(rows)]
        yield from ((item.item_id, *found) for found in rows)
