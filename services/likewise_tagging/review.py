"""What reviewers read: tag summaries, a tag's grid, an item's tags and the doubtful ones.

Scores come from this service's rows. States and images come from the catalog at the time of the
call, so a decision or a deletion shows before its event has been handled.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import sqlalchemy as sa

from likewise.v1 import catalog_pb2
from likewise.v1 import tagging_pb2 as pb
from likewise.v1.catalog_pb2 import (
    TAG_STATE_ACCEPTED,
    TAG_STATE_AUTO,
    TAG_STATE_GIVEN,
    TAG_STATE_REJECTED,
    TAG_STATE_SUGGESTED,
    TAG_STATE_UNSPECIFIED,
)
from likewise_core.tagging.terms import STATED
from likewise_formats.tags import tag_key
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.rpc.pages import page
from likewise_runtime.storage.records import chunks
from likewise_tagging import taggers
from likewise_tagging.inputs import first_image
from likewise_tagging.known import Known, spellings
from likewise_tagging.lag import await_decisions, new_names
from likewise_tagging.tables import NEVER, UNSCORED, tag_doubts, tag_facts, tag_scores

State: TypeAlias = catalog_pb2.TagState.ValueType

_COUNTS = {
    TAG_STATE_GIVEN: "given_count",
    TAG_STATE_SUGGESTED: "suggested_count",
    TAG_STATE_AUTO: "auto_count",
    TAG_STATE_ACCEPTED: "accepted_count",
    TAG_STATE_REJECTED: "rejected_count",
}
_FACTS = sa.select(*tag_facts.c["tag", "spelling", "threshold", "further_thresholds"])


@dataclass(frozen=True)
class Fact:
    tag: str
    spelling: str
    thresholds: Sequence[float] = ()
    """By ground."""

    @classmethod
    def of(cls, row: sa.Row[Any]) -> "Fact":
        return cls(row.tag, row.spelling, (row.threshold, *row.further_thresholds))

    def named(self, renamed: Mapping[str, str]) -> "Fact":
        name = renamed.get(self.tag)
        return replace(self, tag=tag_key(name), spelling=name) if name else self

    def threshold(self, ground: int) -> float | None:
        found = self.thresholds[ground] if ground < len(self.thresholds) else NEVER
        return found if found < NEVER else None

    @property
    def reached(self) -> sa.ColumnElement[bool]:
        """Whether a row of `tag_scores` reaches its threshold."""
        by_ground = dict(enumerate(self.thresholds or [NEVER]))
        return tag_scores.c.score >= sa.case(by_ground, value=tag_scores.c.ground, else_=NEVER)

    def scored(
        self,
        item_id: str,
        score: float,
        ground: int,
        state: State = TAG_STATE_SUGGESTED,
        image_hash: str = "",
    ) -> pb.ScoredTag:
        automatic = state == TAG_STATE_SUGGESTED and score >= (self.threshold(ground) or NEVER)
        return pb.ScoredTag(
            item_id=item_id,
            tag=self.tag,
            spelling=self.spelling,
            score=None if score == UNSCORED else score,
            state=TAG_STATE_AUTO if automatic else state,
            image_hash=image_hash,
            stated=bool(ground & STATED),
        )

    def on(self, item: catalog_pb2.Item, score: float, ground: int = 0) -> pb.ScoredTag:
        state = Known.of(item).states.get(self.tag, TAG_STATE_SUGGESTED)
        return self.scored(item.id, score, ground, state, first_image(item))


def facts(sql: sa.Connection, catalog: str, tags: Iterable[str]) -> dict[str, Fact]:
    found = {tag: Fact(tag, tag) for tag in tags}
    for some in chunks(list(found)):
        query = _FACTS.where(tag_facts.c.catalog == catalog, tag_facts.c.tag.in_(some))
        found |= {row.tag: Fact.of(row) for row in sql.execute(query)}
    return found


def best_first(tags: Iterable[pb.ScoredTag]) -> list[pb.ScoredTag]:
    return sorted(tags, key=lambda tag: (-tag.score, tag.tag))


def checked_tag(written: str) -> str:
    if not tag_key(written):
        raise InvalidArgument("name a tag")
    return tag_key(written)


def summaries(context: Context, request: pb.ListTagSummariesRequest) -> pb.ListTagSummariesResponse:
    catalog, c = request.catalog, tag_facts.c
    counted, renamed = await_decisions(context, catalog), new_names(context, catalog)
    used = sa.exists().where(tag_scores.c.catalog == c.catalog, tag_scores.c.tag == c.tag)
    query = _FACTS.where(c.catalog == catalog, used)
    if text := tag_key(request.text):
        query = query.where(c.tag.contains(text, autoescape=True))
    with context.read() as sql:
        state = taggers.read(sql, catalog)
        rows, token = page(sql, query, request, [c.tag])
        shown = [row for row in rows if row.tag not in renamed or row.tag in state.word_tags]
        return pb.ListTagSummariesResponse(
            tags=[_summary(sql, catalog, Fact.of(row)) for row in shown],
            next_page_token=token,
            behind=not counted or state.needs_fit,
        )


def _summary(sql: sa.Connection, catalog: str, fact: Fact) -> pb.TagSummary:
    c = tag_scores.c
    above = sa.func.count().filter(fact.reached)
    query = sa.select(c.state, sa.func.count(), above).filter_by(catalog=catalog, tag=fact.tag)
    counts: dict[str, Any] = {}
    for state, count, automatic in sql.execute(query.group_by(c.state)):
        counts[_COUNTS[state]] = count
        if state == TAG_STATE_SUGGESTED:
            counts |= {"suggested_count": count - automatic, "auto_count": automatic}
    return pb.TagSummary(
        tag=fact.tag,
        spelling=fact.spelling,
        threshold=fact.threshold(0),
        stated_threshold=fact.threshold(STATED),
        **counts,
    )


def grid(context: Context, request: pb.ListTaggedItemsRequest) -> pb.ListTaggedItemsResponse:
    catalog, tag = request.catalog, checked_tag(request.tag)
    states = set(request.states) or {TAG_STATE_SUGGESTED, TAG_STATE_AUTO}
    if not states <= _COUNTS.keys():
        raise InvalidArgument("states are given, suggested, auto, accepted and rejected")
    await_decisions(context, catalog)
    c = tag_scores.c
    with context.read() as sql:
        fact = facts(sql, catalog, [tag])[tag]
        query = sa.select(c.item_id, c.score, c.ground).filter_by(catalog=catalog, tag=tag)
        query = query.where(*_in_states(states, fact))
        rows, token = page(sql, query, request, [c.score, c.item_id], descending=True)
        summary = _summary(sql, catalog, fact)
    items = _items(context, catalog, rows)
    tags = (fact.on(items[r.item_id], r.score, r.ground) for r in rows if r.item_id in items)
    return pb.ListTaggedItemsResponse(
        items=[tag for tag in tags if tag.state in states], next_page_token=token, summary=summary
    )


def _in_states(states: set[State], fact: Fact) -> list[sa.ColumnElement[bool]]:
    c = tag_scores.c
    stored = {TAG_STATE_SUGGESTED if state == TAG_STATE_AUTO else state for state in states}
    conditions: list[sa.ColumnElement[bool]] = [c.state.in_(stored)]
    if (TAG_STATE_AUTO in states) != (TAG_STATE_SUGGESTED in states):
        side = fact.reached if TAG_STATE_AUTO in states else ~fact.reached
        conditions.append(side if len(stored) == 1 else side | (c.state != TAG_STATE_SUGGESTED))
    return conditions


def item_tags(context: Context, catalog: str, item_id: str) -> list[pb.ScoredTag]:
    request = catalog_pb2.GetItemRequest(catalog=catalog, item_id=item_id)
    item = context.peers.catalog.GetItem(request).item
    return stored_tags(context, catalog, [item])


def stored_tags(
    context: Context, catalog: str, items: Sequence[catalog_pb2.Item]
) -> list[pb.ScoredTag]:
    """By item, with the states and names that the catalog has now."""
    renamed, scores = new_names(context, catalog), defaultdict(list)
    query = sa.select(tag_scores).filter_by(catalog=catalog)
    with context.read() as sql:
        for row in sql.execute(query.where(tag_scores.c.item_id.in_([item.id for item in items]))):
            scores[row.item_id].append(row)
        found = facts(sql, catalog, {row.tag for rows in scores.values() for row in rows})
    tags = []
    for item in items:
        own, states, image = spellings(item), Known.of(item).states, first_image(item)
        shown = {
            tag: Fact(tag, spelling).scored(item.id, UNSCORED, 0, states[tag], image)
            for tag, spelling in own.items()
        }
        for row in sorted(scores[item.id], key=lambda row: row.score):
            fact = found[row.tag].named(renamed)
            if fact.tag in own or row.state == TAG_STATE_SUGGESTED:
                fact = replace(fact, spelling=own.get(fact.tag, fact.spelling))
                state = states.get(fact.tag, TAG_STATE_SUGGESTED)
                shown[fact.tag] = fact.scored(item.id, row.score, row.ground, state, image)
        tags += best_first(shown.values())
    return tags


def doubtful(context: Context, request: pb.ListDoubtfulTagsRequest) -> pb.ListDoubtfulTagsResponse:
    catalog, c = request.catalog, tag_doubts.c
    with context.read() as sql:
        query = sa.select(tag_doubts).filter_by(catalog=catalog)
        rows, token = page(sql, query, request, [c.doubt, c.item_id, c.tag], descending=True)
        found = facts(sql, catalog, {tag for row in rows for tag in (row.tag, row.alternative)})
    items = _items(context, catalog, rows)
    reply = pb.ListDoubtfulTagsResponse(next_page_token=token)
    for row in rows:
        item = items.get(row.item_id)
        if item and Known.of(item).states.get(row.tag, TAG_STATE_UNSPECIFIED) == TAG_STATE_GIVEN:
            # No threshold: a value that contradicts the feed is never automatic.
            other = Fact(row.alternative, found[row.alternative].spelling)
            reply.tags.add(
                given=found[row.tag].on(item, row.score),
                alternative=other.on(item, row.alternative_score) if row.alternative else None,
                doubt=row.doubt,
            )
    return reply


def _items(
    context: Context, catalog: str, rows: Sequence[sa.Row[Any]]
) -> Mapping[str, catalog_pb2.Item]:
    return {item.id: item for item in context.items(catalog, {row.item_id for row in rows})}
