"""Finding and listing groups of items that are the same product."""

import time
import zlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import sqlalchemy as sa

from likewise.v1 import search_pb2 as pb
from likewise_core.arrays import Floats, Progress
from likewise_core.duplicates import Sketch, appearance
from likewise_core.encoders import Block, with_role
from likewise_core.repeats import WORDS_ALONE, Listings, repeated_pairs
from likewise_domain.image_keys import preview_key
from likewise_formats.pixels import sketch
from likewise_runtime.context import Context
from likewise_runtime.operations.backlog import Scope
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.operations.run import Run
from likewise_runtime.rpc.pages import page
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.tables import outbox
from likewise_search.dismissals import grouped, ungroup
from likewise_search.spaces import word_encoders
from likewise_search.tables import duplicate_members as members
from likewise_search.tables import duplicate_scans as scans

SCAN_JOB = "find-duplicates"
DEFAULT_DISTANCE = 0.25


def scan(context: Context, run: Run) -> pb.DuplicateScan:
    _await_features(context, run)
    key, started = {"catalog": run.catalog}, time.time()
    with run.write() as tx:
        upsert(tx.sql, scans, [key], keep=True)
    size = context.require_catalog(run.catalog).item_count
    features = context.features(run.catalog)
    items = (
        context.items(run.catalog, descriptions=True) if word_encoders(features.encoders) else ()
    )
    words = {item.id: (item.title, zlib.crc32(item.description.encode())) for item in items}
    limit = run.params["distance"]
    pairs = run.compute("Comparing products", _find, run.catalog, features, words, limit)
    contents = {item: features.contents[features.row_of[item]] for pair in pairs for item in pair}
    with run.write() as tx:
        groups = grouped(tx.sql, run.catalog, pairs)
        rows = [
            key | {"item_id": i, "hash": contents[i], "group_number": number, "distance": distance}
            for number, (distance, items) in enumerate(groups)
            for i in items
        ]
        result = pb.DuplicateScan(
            group_count=len(groups),
            item_count=len(features),
            skipped_item_count=max(0, size - len(features)),
            start_time=timestamp(started),
        )
        tx.sql.execute(members.delete().filter_by(**key))
        upsert(tx.sql, members, rows)
        upsert(tx.sql, scans, [key | {"started": started, "result": result.SerializeToString()}])
    forget_changed(context, run.catalog, [item for _, items in groups for item in items])
    return result


def _await_features(context: Context, run: Run) -> None:
    """Of the items that came before. Events that keep failing are not waited for."""
    earlier = Scope(run.catalog, ["embedding", "search"]).events
    waiting = sa.select(sa.func.sum(outbox.c.item_count)).where(earlier, outbox.c.error_code == 0)
    most = 0
    while True:
        with context.read() as sql:
            left = sql.scalar(waiting)
        if not left:
            return
        most = max(most, left)
        run.progress(most - left, most, "Waiting for the products to be read")
        run.stopped.wait(0.2)


def _find(
    progress: Progress,
    catalog: str,
    features: FeatureRows,
    words: Mapping[str, tuple[str, int]],
    distance: float,
) -> dict[tuple[str, str], float]:
    if not len(features):
        return {}
    features = features.subset(features.storage_order())
    pairs = repeated_pairs(_listings(catalog, features, words), distance, progress)
    ids = features.ids
    return {(ids[first], ids[second]): gap for (first, second), gap in pairs.items()}


def _listings(
    catalog: str, features: FeatureRows, words: Mapping[str, tuple[str, int]]
) -> Listings:
    """A catalog without photos is judged by its supplied vectors, if it has any."""

    def read(block: Block) -> Floats:
        parts = (block.euclidean(batch.blocks([block.name])) for batch in features.batches())
        return np.concatenate([part.astype(np.float16) for part in parts])

    def sketch_of(row: int) -> Sketch:
        return sketch(features.blobs.get(preview_key(catalog, features.hashes[row])))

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
        sketch_of if seen and seen[0].reads == "photo" else None,
    )


def note_arrivals(context: Context, catalog: str, ids: Sequence[str]) -> None:
    """Items that came or changed outdate the last look, and one that is under way."""
    with context.read() as sql:
        has_looked = sql.execute(sa.select(scans.c.catalog).filter_by(catalog=catalog)).first()
    if has_looked and len(context.features(catalog, ids)):
        with context.write(lazy=True) as tx:
            tx.sql.execute(scans.update().filter_by(catalog=catalog).values(touched=time.time()))


def group_numbers(sql: sa.Connection, catalog: str, ids: Iterable[str]) -> dict[str, int]:
    """Of those of these items that are in a group."""
    listed = sa.select(members.c.item_id, members.c.group_number).filter_by(catalog=catalog)
    return {
        item: number
        for some in chunks(ids)
        for item, number in sql.execute(listed.where(members.c.item_id.in_(some)))
    }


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
            ungroup(tx.sql, catalog, some)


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
    return pb.ListDuplicateGroupsResponse(
        groups=found.values(), next_page_token=token, scan=_last_scan(sql, request.catalog)
    )


def _last_scan(sql: sa.Connection, catalog: str) -> pb.DuplicateScan | None:
    row = sql.execute(sa.select(scans).filter_by(catalog=catalog)).first()
    if row is None or row.result is None:
        return None
    last = pb.DuplicateScan.FromString(row.result)
    last.outdated = row.touched > row.started
    return last
