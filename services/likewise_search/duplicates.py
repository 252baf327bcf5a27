"""Finding, listing and dismissing groups of near-identical items."""

import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

import numpy as np
import sqlalchemy as sa

from likewise.v1 import search_pb2 as pb
from likewise_core.arrays import Progress
from likewise_core.duplicates import appearance, groups_of, near_pairs
from likewise_core.encoders import with_role
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.rpc.pages import page
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.transaction import Transaction
from likewise_search.tables import dismissals
from likewise_search.tables import duplicate_members as members

SCAN_JOB = "find-duplicates"
DEFAULT_DISTANCE = 0.25


def scan(context: Context, run: Run) -> pb.DuplicateScan:
    features = context.features(run.catalog)
    dismissed = defaultdict(set)
    with context.read() as sql:
        for row in sql.execute(sa.select(dismissals).filter_by(catalog=run.catalog)):
            dismissed[row.item_id].add(row.dismissal)
    groups = run.compute("Comparing images", _find, features, run.params["distance"], dismissed)
    rows = [
        {
            "catalog": run.catalog,
            "item_id": item,
            "hash": features.hashes[features.row_of[item]],
            "group_number": number,
            "distance": distance,
        }
        for number, (distance, items) in enumerate(groups)
        for item in items
    ]
    with run.write() as tx:
        tx.sql.execute(members.delete().filter_by(catalog=run.catalog))
        upsert(tx.sql, members, rows)
    forget_changed(context, run.catalog, [item for _, items in groups for item in items])
    return pb.DuplicateScan(group_count=len(groups))


def _find(
    progress: Progress, features: FeatureRows, distance: float, dismissed: Mapping[str, Set[str]]
) -> list[tuple[float, list[str]]]:
    if not len(features):
        return []
    batches = list(features.batches())
    ids = [item for batch in batches for item in batch.ids]
    blocks = features.encoders[0].main, *with_role(features.encoders, "colour")
    names = [block.name for block in blocks]
    vectors = np.concatenate([appearance(batch.blocks(names), blocks) for batch in batches])
    marks = {row: dismissed[item] for row, item in enumerate(ids) if item in dismissed}
    groups = groups_of(near_pairs(vectors, distance, progress), marks)
    return [(closest, [ids[row] for row in rows]) for closest, rows in groups]


def forget_changed(context: Context, catalog: str, ids: Sequence[str]) -> None:
    """Takes those of these items out of their groups that are gone or have a new first image."""
    listed = sa.select(members.c.item_id, members.c.hash).filter_by(catalog=catalog)
    with context.read() as sql:
        hashes = {
            item: image_hash
            for some in chunks(ids)
            for item, image_hash in sql.execute(listed.where(members.c.item_id.in_(some)))
        }
    same = {i.id for i in context.items(catalog, hashes) if i.image_hashes[0] == hashes[i.id]}
    for some in chunks(hashes.keys() - same):
        with context.write() as tx:
            _ungroup(tx, catalog, some)


def list_page(
    sql: sa.Connection, request: pb.ListDuplicateGroupsRequest
) -> pb.ListDuplicateGroupsResponse:
    number = members.c.group_number
    groups = sa.select(number, sa.func.min(members.c.distance)).filter_by(catalog=request.catalog)
    rows, token = page(sql, groups.group_by(number).having(sa.func.count() > 1), request, [number])
    found = {row[0]: pb.DuplicateGroup(distance=row[1]) for row in rows}
    inside = sa.select(members).filter_by(catalog=request.catalog).where(number.in_(list(found)))
    for member in sql.execute(inside.order_by(members.c.item_id)):
        found[member.group_number].item_ids.append(member.item_id)
    return pb.ListDuplicateGroupsResponse(groups=found.values(), next_page_token=token)


def dismiss(tx: Transaction, catalog: str, ids: Sequence[str]) -> None:
    key = {"catalog": catalog, "dismissal": uuid.uuid4().hex}
    upsert(tx.sql, dismissals, [key | {"item_id": item} for item in ids])
    _ungroup(tx, catalog, ids)


def _ungroup(tx: Transaction, catalog: str, ids: Sequence[str]) -> None:
    tx.sql.execute(members.delete().filter_by(catalog=catalog).where(members.c.item_id.in_(ids)))
