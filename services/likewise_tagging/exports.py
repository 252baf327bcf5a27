"""Whole lists of tags: for an uploaded photo, and for every item of a catalog."""

from collections.abc import Iterator, Sequence

import numpy as np

from likewise.v1 import catalog_pb2
from likewise.v1 import tagging_pb2 as pb
from likewise.v1.catalog_pb2 import TAG_STATE_REJECTED, TAG_STATE_SUGGESTED
from likewise_runtime.context import Context
from likewise_runtime.storage.records import chunks
from likewise_tagging import taggers
from likewise_tagging.inputs import first_image
from likewise_tagging.known import Known, spellings
from likewise_tagging.lag import new_names
from likewise_tagging.models import Models, Suggester
from likewise_tagging.review import Fact, best_first, facts, stored_tags
from likewise_tagging.scorer import entry, rounded

_ITEMS_PER_BATCH = 500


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
    row, renamed = (rounded(scores[0]), grounds[0]), new_names(context, request.catalog)
    return best_first(
        fact.named(renamed).scored("", *entry(vocabulary, tag, *row)) for tag, fact in found.items()
    )


def catalog_tags(
    context: Context, models: Models, catalog: str, top: int
) -> Iterator[pb.ScoredTag]:
    """By item. The `top` best are scored afresh, because only likely suggestions are stored."""
    with context.read() as sql:
        state = taggers.read(sql, catalog)
    for items in chunks(context.items(catalog), _ITEMS_PER_BATCH):
        if top:
            yield from _best(context, models.suggester(state), items, top)
        else:
            yield from stored_tags(context, catalog, items)


def _best(
    context: Context, suggester: Suggester, items: Sequence[catalog_pb2.Item], top: int
) -> Iterator[pb.ScoredTag]:
    vocabulary, known = suggester.vocabulary, list(map(Known.of, items))
    scores, grounds = suggester.score_items([item.id for item in items])
    best = vocabulary.best(scores, top, [own.tags for own in known])
    renamed = new_names(context, suggester.catalog)
    with context.read() as sql:
        found = facts(sql, suggester.catalog, vocabulary.tags)
    for item, own, chosen, *row in zip(items, known, best, rounded(scores), grounds, strict=True):
        states, image = own.states, first_image(item)
        suggested = {
            fact.tag: fact.scored(
                item.id, *entry(vocabulary, tag, *row), TAG_STATE_SUGGESTED, image
            )
            for tag in (vocabulary.tags[c] for c in np.flatnonzero(chosen))
            if (fact := found[tag].named(renamed)).tag not in states
        }
        held = best_first(
            Fact(tag, spelling).scored(item.id, *entry(vocabulary, tag, *row), states[tag], image)
            for tag, spelling in spellings(item).items()
            if states[tag] != TAG_STATE_REJECTED
        )
        yield from best_first([*suggested.values(), *held[: top - len(suggested)]])
