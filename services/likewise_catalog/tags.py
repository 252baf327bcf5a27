"""Given tags, and people's decisions on tags."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog.tables import given_tags, items, tag_decisions, tag_renames
from likewise_formats import limits
from likewise_formats.tags import tag_key
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.events.topics import Topic
from likewise_runtime.rpc.pages import page
from likewise_runtime.storage.records import upsert
from likewise_runtime.transaction import Transaction

_DECIDED = {True: pb.TAG_STATE_ACCEPTED, False: pb.TAG_STATE_REJECTED}


def of_items(sql: sa.Connection, catalog: str, ids: Sequence[str]) -> dict[str, list[pb.ItemTag]]:
    found: dict[str, dict[str, pb.ItemTag]] = defaultdict(dict)
    for row in sql.execute(_rows(given_tags, catalog, ids)).all():
        tag = pb.ItemTag(tag=row.tag, spelling=row.spelling, state=pb.TAG_STATE_GIVEN, given=True)
        found[row.item_id][row.tag] = tag
    for row in sql.execute(_rows(tag_decisions, catalog, ids)):
        tag = found[row.item_id].setdefault(row.tag, pb.ItemTag(tag=row.tag, spelling=row.spelling))
        tag.state = _DECIDED[row.accepted]
    return {item: [tags[key] for key in sorted(tags)] for item, tags in found.items()}


def set_given(sql: sa.Connection, catalog: str, spellings: Mapping[str, Sequence[str]]) -> None:
    """Replaces these items' given tags with what their feed lists, after renames."""
    renamed = sql.execute(sa.select(tag_renames).filter_by(catalog=catalog))
    renames = {row.tag: row.new_spelling for row in renamed}
    of_these = given_tags.c.item_id.in_(list(spellings))
    sql.execute(given_tags.delete().filter_by(catalog=catalog).where(of_these))
    rows = [
        {"catalog": catalog, "item_id": item, "tag": tag_key(spelling), "spelling": spelling}
        for item, written in spellings.items()
        for spelling in (renames.get(tag_key(tag), tag) for tag in written)
    ]
    upsert(sql, given_tags, rows, keep=True)


def carriers(catalog: str, spelling: str) -> sa.Select[Any]:
    """The ids of the items that have a tag as given or accepted."""
    held = _held(catalog)
    return sa.select(held.c.item_id).where(held.c.tag == tag_key(spelling))


def list_page(sql: sa.Connection, request: pb.ListTagsRequest) -> tuple[list[pb.TagCount], str]:
    held = _held(request.catalog)
    totals = sa.func.min(held.c.spelling).label("spelling"), sa.func.count().label("item_count")
    counts = sa.select(held.c.tag, *totals).group_by(held.c.tag).subquery()
    rows, token = page(sql, sa.select(counts), request, [-counts.c.item_count, counts.c.tag])
    return [
        pb.TagCount(tag=r.tag, spelling=r.spelling, item_count=r.item_count) for r in rows
    ], token


def decide(tx: Transaction, catalog: str, ids: Sequence[str], written: str, state: int) -> int:
    spelling = _usual_spelling(tx.sql, catalog, checked(written))
    if state not in (*_DECIDED.values(), pb.TAG_STATE_UNSPECIFIED):
        raise InvalidArgument(
            "a decision's state is accepted, rejected, or unspecified to withdraw"
        )
    key = {"catalog": catalog, "tag": tag_key(spelling)}
    earlier = tx.sql.execute(_rows(tag_decisions, catalog, ids).filter_by(**key))
    before = {row.item_id: _DECIDED[row.accepted] for row in earlier}
    changed = [item for item in ids if before.get(item, pb.TAG_STATE_UNSPECIFIED) != state]
    if state == pb.TAG_STATE_UNSPECIFIED:
        of_changed = tag_decisions.c.item_id.in_(changed)
        tx.sql.execute(tag_decisions.delete().filter_by(**key).where(of_changed))
    else:
        decision = {**key, "spelling": spelling, "accepted": state == pb.TAG_STATE_ACCEPTED}
        upsert(tx.sql, tag_decisions, [decision | {"item_id": item} for item in changed])
    if changed:
        tx.emit(Topic.TAGS_CHANGED, catalog, item_ids=changed)
    return len(changed)


def new_names(sql: sa.Connection, catalog: str) -> dict[str, str]:
    """The new spelling of each tag that was renamed, unless another has since taken its name."""
    rows = sql.execute(sa.select(tag_renames).filter_by(catalog=catalog)).all()
    in_use = {row.new_tag for row in rows}
    return {row.tag: row.new_spelling for row in rows if row.tag not in in_use}


def checked(written: str) -> str:
    if not tag_key(written) or len(written) > limits.TAG_CHARACTERS:
        raise InvalidArgument(f"a tag has from 1 to {limits.TAG_CHARACTERS} characters")
    return written.strip()


def _usual_spelling(sql: sa.Connection, catalog: str, written: str) -> str:
    """The shop's own spelling, so that accepting `wool` does not add a twin of `Wool`."""
    written = new_names(sql, catalog).get(tag_key(written), written)
    key = {"catalog": catalog, "tag": tag_key(written)}
    for column in (given_tags.c.spelling, tag_decisions.c.spelling):
        if spelling := sql.scalar(sa.select(column).filter_by(**key).limit(1)):
            return str(spelling)
    return written


def _rows(table: sa.Table, catalog: str, ids: Sequence[str]) -> sa.Select[Any]:
    return sa.select(table).filter_by(catalog=catalog).where(table.c.item_id.in_(ids))


def _held(catalog: str) -> sa.Subquery:
    given, decided = given_tags.c, tag_decisions.c
    has_decision = sa.exists().where(
        decided.catalog == catalog, decided.item_id == given.item_id, decided.tag == given.tag
    )
    exists = sa.exists().where(items.c.catalog == catalog, items.c.id == decided.item_id)
    return sa.union_all(
        sa.select(given.item_id, given.tag, given.spelling).where(
            given.catalog == catalog, ~has_decision
        ),
        sa.select(decided.item_id, decided.tag, decided.spelling).where(
            decided.catalog == catalog, decided.accepted, exists
        ),
    ).subquery()
