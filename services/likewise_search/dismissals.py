"""People's word that items which look the same are not one product."""

import time
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from likewise.v1 import search_pb2 as pb
from likewise_core.duplicates import groups_of
from likewise_runtime.errors import NotFound
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.rpc.pages import page
from likewise_runtime.storage.records import upsert
from likewise_search.tables import dismissals
from likewise_search.tables import duplicate_members as members

_PARTNERS = 8


def dismiss(sql: sa.Connection, catalog: str, ids: Sequence[str], others: Sequence[str]) -> str:
    key = {"catalog": catalog, "dismissal": uuid.uuid4().hex, "created": time.time()}
    listed = _members(sql, catalog, members.c.item_id.in_([*ids, *others]))
    rows = [
        key | {"item_id": item, "stays": stays, "member": listed.get(item)}
        for stays, items in ((False, ids), (True, others))
        for item in items
    ]
    upsert(sql, dismissals, rows)
    ungroup(sql, catalog, ids)
    return str(key["dismissal"])


def undo(sql: sa.Connection, catalog: str, dismissal: str) -> list[str]:
    """Returns the items that are grouped again, which may have changed since."""
    delete = dismissals.delete().filter_by(catalog=catalog, dismissal=dismissal)
    rows = sql.execute(delete.returning(dismissals)).all()
    if not rows:
        raise NotFound(f"there is no dismissal {dismissal!r}; it may have been undone already")
    earlier = {row.item_id: row.member for row in rows if row.member}
    # A look in between has numbered the groups anew, and may have added to them.
    theirs = sa.select(members.c.group_number).filter_by(catalog=catalog)
    theirs = theirs.where(members.c.item_id.in_(list(earlier))).correlate(None)
    now = _members(sql, catalog, members.c.group_number.in_(theirs))
    hashes = {item: member["hash"] for item, member in (earlier | now).items()}
    highest = sa.select(sa.func.max(members.c.group_number)).filter_by(catalog=catalog)
    groups = grouped(sql, catalog, _pairs(earlier) | _pairs(now))
    regrouped = [
        {"catalog": catalog, "item_id": i, "hash": hashes[i], "group_number": n, "distance": gap}
        for n, (gap, items) in enumerate(groups, (sql.scalar(highest) or 0) + 1)
        for i in items
    ]
    ungroup(sql, catalog, list(now))
    upsert(sql, members, regrouped)
    return list(hashes)


def list_page(
    sql: sa.Connection, request: pb.ListDuplicateDismissalsRequest
) -> pb.ListDuplicateDismissalsResponse:
    c = dismissals.c
    query = sa.select(c.created, c.dismissal).filter_by(catalog=request.catalog).distinct()
    rows, token = page(sql, query, request, [c.created, c.dismissal], descending=True)
    found = {
        row.dismissal: pb.DuplicateDismissal(
            id=row.dismissal, create_time=timestamp(row.created) if row.created else None
        )
        for row in rows
    }
    inside = sa.select(dismissals).filter_by(catalog=request.catalog)
    for row in sql.execute(inside.where(c.dismissal.in_(list(found))).order_by(c.item_id)):
        dismissal = found[row.dismissal]
        (dismissal.other_item_ids if row.stays else dismissal.item_ids).append(row.item_id)
    return pb.ListDuplicateDismissalsResponse(dismissals=found.values(), next_page_token=token)


def grouped(
    sql: sa.Connection, catalog: str, pairs: Mapping[tuple[str, str], float]
) -> list[tuple[float, list[str]]]:
    """The groups that these pairs form, as far as the dismissals allow."""
    ids = sorted({item for pair in pairs for item in pair})
    row_of = {item: row for row, item in enumerate(ids)}
    apart: dict[int, set[str]] = defaultdict(set)
    staying: dict[int, set[str]] = defaultdict(set)
    c = dismissals.c
    query = sa.select(c.item_id, c.dismissal, c.stays).filter_by(catalog=catalog)
    for item, dismissal, stays in sql.execute(query):
        if item in row_of:
            (staying if stays else apart)[row_of[item]].add(dismissal)
    numbered = {(row_of[first], row_of[second]): gap for (first, second), gap in pairs.items()}
    groups = groups_of(numbered, apart, staying)
    return [(closest, [ids[row] for row in rows]) for closest, rows in groups]


def ungroup(sql: sa.Connection, catalog: str, ids: Sequence[str]) -> None:
    sql.execute(members.delete().filter_by(catalog=catalog).where(members.c.item_id.in_(ids)))


def _members(
    sql: sa.Connection, catalog: str, which: sa.ColumnElement[bool]
) -> dict[str, dict[str, Any]]:
    rows = sql.execute(sa.select(members).filter_by(catalog=catalog).where(which))
    return {r.item_id: {"hash": r.hash, "group": r.group_number, "gap": r.distance} for r in rows}


def _pairs(listed: Mapping[str, Mapping[str, Any]]) -> dict[tuple[str, str], float]:
    """Enough within each group to join it again around any that are still dismissed."""
    groups = defaultdict(list)
    for item, member in listed.items():
        groups[member["group"]].append(item)
    return {
        (item, other): listed[item]["gap"]
        for items in groups.values()
        for place, item in enumerate(items, 1)
        for other in items[place : place + _PARTNERS]
    }
