"""Renaming and merging tags, with a preview and an undo."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import tags
from likewise_catalog.tables import given_tags, items, tag_decisions, tag_rename_log, tag_renames
from likewise_formats.tags import tag_key
from likewise_runtime.errors import FailedPrecondition, NotFound
from likewise_runtime.events.topics import Topic
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.transaction import Transaction

_UNDOABLE = 20

Decision = bool | None
"""Accepted, rejected or neither."""


@dataclass(frozen=True)
class _Tag:
    key: str
    spelling: str
    given: set[str]
    decided: dict[str, bool]

    @classmethod
    def read(cls, sql: sa.Connection, catalog: str, written: str) -> "_Tag":
        key = {"catalog": catalog, "tag": tag_key(written)}
        given = sql.execute(sa.select(*given_tags.c["item_id", "spelling"]).filter_by(**key)).all()
        decided = sql.execute(sa.select(tag_decisions).filter_by(**key)).all()
        spelling = next((row.spelling for row in (*given[:1], *decided[:1])), written)
        verdicts = {row.item_id: row.accepted for row in decided}
        return cls(key["tag"], spelling, {row.item_id for row in given}, verdicts)

    @property
    def ids(self) -> set[str]:
        return self.given | self.decided.keys()

    def is_on(self, item: str) -> bool:
        return self.decided.get(item, item in self.given)


def rename(tx: Transaction, request: pb.RenameTagRequest) -> pb.RenameTagResponse:
    """Whoever held either tag of a merge holds the merged one."""
    sql, catalog, written = tx.sql, request.catalog, tags.checked(request.new_spelling)
    old, new = (_Tag.read(sql, catalog, name) for name in (request.tag, written))
    if not old.ids:
        raise NotFound(f"no item of {catalog!r} has the tag {request.tag!r}")
    merges = old.key != new.key and bool(new.ids)
    spelling = new.spelling if merges else written
    decided = old.decided.keys() | new.decided.keys()
    deleted = decided - set(_feed_tags(sql, catalog, decided)) if merges else set()
    merged = {item: _merged(old, new, item, item in deleted) for item in decided}
    rejected = {item for tag in (old, new) for item, yes in tag.decided.items() if not yes}
    described = pb.TagRename(
        spelling=old.spelling,
        new_spelling=spelling,
        merged=merges,
        held_count=sum(map(old.is_on, old.ids - deleted)),
        target_count=sum(map(new.is_on, new.ids - deleted)) if merges else 0,
        overruled_count=sum(merged[item] is not False for item in rejected - deleted),
    )
    if not request.validate_only:
        before = {i: [old.decided.get(i), new.decided.get(i), merged[i]] for i in decided}
        described.create_time.CopyFrom(timestamp(time.time()))
        described.id = _log(sql, catalog, described, before)
        _redirect(sql, catalog, old.key, spelling)
        sql.execute(given_tags.delete().filter_by(catalog=catalog, tag=old.key))
        row = {"catalog": catalog, "tag": new.key, "spelling": spelling}
        upsert(sql, given_tags, [row | {"item_id": item} for item in old.given], keep=True)
        _set_decisions(sql, catalog, old.spelling, {})
        _set_decisions(sql, catalog, spelling, merged)
        changed = old.ids | {i for i in new.decided if merged[i] != new.decided[i]}
        tx.emit(Topic.TAGS_CHANGED, catalog, item_ids=sorted(changed))
    return pb.RenameTagResponse(item_count=len(old.ids), rename=described)


def _merged(old: _Tag, new: _Tag, item: str, deleted: bool) -> Decision:
    if old.decided.get(item) or new.decided.get(item):
        return True
    # A deleted item may come back with the other tag from its feed.
    return None if old.is_on(item) or new.is_on(item) or deleted else False


def undo(tx: Transaction, catalog: str, rename_id: int) -> pb.TagRename:
    """Takes back the latest rename. Feeds and decisions that came after it still count."""
    sql = tx.sql
    latest = sql.execute(_newest_first(catalog, *tag_rename_log.c).limit(1)).first()
    if latest is None or rename_id not in (0, latest.id):
        raise FailedPrecondition(
            "only the latest rename can be undone, and that is another one"
            if latest
            else "there is no rename to undo"
        )
    described = _message(latest)
    now = _Tag.read(sql, catalog, described.new_spelling)
    sql.execute(tag_rename_log.delete().filter_by(id=latest.id))
    sql.execute(tag_renames.delete().filter_by(catalog=catalog))
    upsert(sql, tag_renames, [row | {"catalog": catalog} for row in latest.renames])
    for some in chunks(now.given):
        tags.set_given(sql, catalog, _feed_tags(sql, catalog, some))
    names = described.spelling, described.new_spelling
    old, new = (_Tag.read(sql, catalog, name) for name in names)
    on_old: dict[str, Decision] = {}
    on_new: dict[str, Decision] = {}
    decided = latest.decisions.keys() | now.decided.keys()
    for item in decided:
        on_old[item], on_new[item], merged = latest.decisions.get(item, [None] * 3)
        if (later := now.decided.get(item)) != merged:
            had_old = not described.merged or item in old.given or on_old[item] is not None
            on_old[item] = later if had_old else None
            on_new[item] = later if described.merged or item in new.given else None
    _set_decisions(sql, catalog, described.new_spelling, on_new)
    if old.key != new.key:
        # The old name may be in use again, and those decisions are newer still.
        on_old |= old.decided
    _set_decisions(sql, catalog, described.spelling, on_old)
    if changed := now.given | decided:
        tx.emit(Topic.TAGS_CHANGED, catalog, item_ids=sorted(changed))
    return described


def listed(sql: sa.Connection, catalog: str) -> pb.ListTagRenamesResponse:
    log = sql.execute(_newest_first(catalog, *tag_rename_log.c["id", "rename"]))
    return pb.ListTagRenamesResponse(
        renames=map(_message, log), new_names=tags.new_names(sql, catalog)
    )


def _newest_first(catalog: str, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
    c = tag_rename_log.c
    return sa.select(*columns).where(c.catalog == catalog).order_by(c.id.desc())


def _message(row: sa.Row[Any]) -> pb.TagRename:
    described = pb.TagRename.FromString(row.rename)
    described.id = row.id
    return described


def _log(
    sql: sa.Connection, catalog: str, described: pb.TagRename, decisions: Mapping[str, Any]
) -> int:
    c = tag_rename_log.c
    stale = sql.scalars(_newest_first(catalog, c.id).offset(_UNDOABLE - 1)).all()
    sql.execute(tag_rename_log.delete().where(c.id.in_(stale)))
    renames = sa.select(*tag_renames.c["tag", "new_tag", "new_spelling"]).filter_by(catalog=catalog)
    insert = tag_rename_log.insert().values(
        catalog=catalog,
        rename=described.SerializeToString(),
        renames=[dict(row) for row in sql.execute(renames).mappings()],
        decisions=decisions,
    )
    return int(sql.execute(insert.returning(c.id)).scalar_one())


def _redirect(sql: sa.Connection, catalog: str, old: str, spelling: str) -> None:
    """What feeds call `old` keeps going where an earlier rename sent it."""
    target = {"new_tag": tag_key(spelling), "new_spelling": spelling}
    sql.execute(tag_renames.update().filter_by(catalog=catalog, new_tag=old).values(target))
    upsert(sql, tag_renames, [{"catalog": catalog, "tag": old, **target}], keep=True)


def _set_decisions(
    sql: sa.Connection, catalog: str, spelling: str, decisions: Mapping[str, Decision]
) -> None:
    key = {"catalog": catalog, "tag": tag_key(spelling)}
    sql.execute(tag_decisions.delete().filter_by(**key))
    rows = [
        {**key, "spelling": spelling, "item_id": item, "accepted": accepted}
        for item, accepted in decisions.items()
        if accepted is not None
    ]
    upsert(sql, tag_decisions, rows)


def _feed_tags(sql: sa.Connection, catalog: str, ids: Iterable[str]) -> dict[str, list[str]]:
    """Of those items that exist."""
    query = sa.select(items.c.id, items.c.feed_tags).filter_by(catalog=catalog)
    rows = (row for some in chunks(ids) for row in sql.execute(query.where(items.c.id.in_(some))))
    return {row.id: row.feed_tags for row in rows}
