"""Finding, listing and dismissing groups of items that are the same product."""

import uuid
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

import numpy as np
import sqlalchemy as sa

from likewise.v1 import search_pb2 as pb
from likewise_core.arrays import Floats, Progress
from likewise_core.duplicates import appearance, groups_of
from likewise_core.encoders import Block, with_role
from likewise_core.repeats import WORDS_ALONE, Listings, repeated_pairs
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.rpc.pages import page
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.transaction import Transaction
from likewise_search.spaces import word_encoders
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
    items = (
        context.items(run.catalog, descriptions=True) if word_encoders(features.encoders) else ()
    )
    words = {item.id: (item.title, zlib.crc32(item.description.encode())) for item in items}
    limit = run.params["distance"]
    groups = run.compute("Comparing products", _find, features, words, limit, dismissed)
    rows = [
        {
            "catalog": run.catalog,
            "item_id": item,
            "hash": features.contents[features.row_of[item]],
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
    progress: Progress,
    features: FeatureRows,
    words: Mapping[str, tuple[str, int]],
    distance: float,
    dismissed: Mapping[str, Set[str]],
) -> list[tuple[float, list[str]]]:
    if not len(features):
        return []
    features = features.subset(features.storage_order())
    ids = features.ids
    marks = {row: dismissed[item] for row, item in enumerate(ids) if item in dismissed}
    groups = groups_of(repeated_pairs(_listings(features, words), distance, progress), marks)
    return [(closest, [ids[row] for row in rows]) for closest, rows in groups]


def _listings(features: FeatureRows, words: Mapping[str, tuple[str, int]]) -> Listings:
    """A catalog without photos is judged by its supplied vectors, if it has any."""

    def read(block: Block) -> Floats:
        parts = (block.euclidean(batch.blocks([block.name])) for batch in features.batches())
        return np.concatenate([part.astype(np.float16) for part in parts])

    nothing = np.empty((len(features), 0), np.float16)
    seen = [e for e in features.encoders if e.reads != "words" and features.has(e).any()][:1]
    readers = word_encoders(features.encoders)
    has_words = np.any([np.zeros(len(features), bool), *map(features.has, readers)], axis=0)
    texts = [
        words.get(i, ("", 0)) if has else ("", 0)
        for i, has in zip(features.ids, has_words, strict=True)
    ]
    main = read(seen[0].main) if seen else nothing
    colours = next(map(read, with_role(seen, "colour")), nothing)
    return Listings(
        appearance(main, colours),
        np.asarray(main.any(axis=1)),
        colours,
        read(readers[0].main) if readers else nothing,
        [title for title, _ in texts],
        [description for _, description in texts],
    )


def forget_changed(context: Context, catalog: str, ids: Sequence[str]) -> None:
    """Takes those of these items out of their groups that are gone, or look or read otherwise."""
    listed = sa.select(members.c.item_id, members.c.hash).filter_by(catalog=catalog)
    with context.read() as sql:
        hashes = {
            item: image_hash
            for some in chunks(ids)
            for item, image_hash in sql.execute(listed.where(members.c.item_id.in_(some)))
        }
    now = context.features(catalog, hashes)
    same = {item for item, row in now.row_of.items() if now.contents[row] == hashes[item]}
    for some in chunks(hashes.keys() - same):
        with context.write() as tx:
            _ungroup(tx, catalog, some)


def list_page(
    sql: sa.Connection, request: pb.ListDuplicateGroupsRequest
) -> pb.ListDuplicateGroupsResponse:
    number = members.c.group_number
    groups = sa.select(number, sa.func.min(members.c.distance)).filter_by(catalog=request.catalog)
    rows, token = page(sql, groups.group_by(number).having(sa.func.count() > 1), request, [number])
    found = {
        row[0]: pb.DuplicateGroup(distance=row[1], words_alone=row[1] == WORDS_ALONE)
        for row in rows
    }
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
