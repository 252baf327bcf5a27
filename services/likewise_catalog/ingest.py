"""Stores a batch of items: first their images, then their rows and events in one transaction."""

from dataclasses import dataclass, field
from typing import Any

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import catalogs, images, items, tables, tags
from likewise_formats import limits
from likewise_formats.errors import FormatError
from likewise_formats.images import content_hash
from likewise_formats.tags import distinct_tags
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.events import Topic
from likewise_runtime.records import upsert
from likewise_runtime.transaction import Transaction


@dataclass
class _Draft:
    item: pb.ItemInput
    hashes: list[str] = field(default_factory=list)
    failures: list[pb.IngestFailure] = field(default_factory=list)

    def fail(self, source: str, reason: str) -> None:
        self.failures.append(pb.IngestFailure(source=source or self.item.id, reason=reason))

    def columns(self) -> dict[str, Any]:
        return {
            "title": self.item.title,
            "image_hashes": list(dict.fromkeys(self.hashes)),
            "feed_tags": distinct_tags(self.item.tags),
            "categories": [list(path.levels) for path in self.item.categories if path.levels],
        }


def ingest(context: Context, request: pb.IngestItemsRequest) -> pb.IngestItemsResponse:
    if len(request.items) > items.MOST_IDS:
        raise InvalidArgument(f"a batch holds at most {items.MOST_IDS:,} items")
    drafts = [_Draft(item) for item in request.items]
    new_images = _store_images(context, request.catalog, drafts)

    def record(tx: Transaction) -> pb.IngestItemsResponse:
        upsert(tx.sql, tables.images, new_images, keep=True)
        return pb.IngestItemsResponse(results=_store_items(tx, request.catalog, drafts))

    return context.once(request, pb.IngestItemsResponse, record)


def _store_images(context: Context, catalog: str, drafts: list[_Draft]) -> list[dict[str, Any]]:
    wanted = []
    for draft in drafts:
        if problem := _problem(draft.item):
            draft.fail(draft.item.id, problem)
        else:
            wanted += [(draft, i, i.hash or content_hash(i.data)) for i in draft.item.images]
    have = images.known(context, catalog, (image_hash for _, _, image_hash in wanted))
    rows = []
    for draft, image, image_hash in wanted:
        try:
            if image.error:
                raise FormatError(image.error)
            if image_hash not in have:
                if image.hash:
                    raise FormatError("the catalog has no image with this hash; send its data")
                rows.append(images.store(context, catalog, image.data))
                have.add(image_hash)
            draft.hashes.append(image_hash)
        except FormatError as error:
            draft.fail(image.reference, str(error))
    return rows


def _problem(item: pb.ItemInput) -> str:
    if not item.id.strip() or len(item.id) > limits.ID_CHARACTERS:
        return f"an id has from 1 to {limits.ID_CHARACTERS} characters"
    return "" if item.images else "the item has no image"


def _store_items(tx: Transaction, catalog: str, drafts: list[_Draft]) -> list[pb.IngestResult]:
    rows = items.rows_of(tx.sql, catalog, [draft.item.id for draft in drafts])
    before = {item: dict(row._mapping) for item, row in rows.items()}
    after = dict(before)
    results = []
    for draft in drafts:
        item, outcome = draft.item.id, pb.INGEST_OUTCOME_FAILED
        if draft.hashes:
            row = {"catalog": catalog, "id": item, **draft.columns()}
            outcome = pb.INGEST_OUTCOME_CHANGED if item in after else pb.INGEST_OUTCOME_ADDED
            if row == after.get(item):
                outcome = pb.INGEST_OUTCOME_UNCHANGED
            after[item] = row
        results.append(pb.IngestResult(item_id=item, outcome=outcome, failures=draft.failures))

    def changed(*columns: str) -> list[str]:
        return [
            item
            for item, row in after.items()
            if any((row[c] or None) != (before.get(item, {}).get(c) or None) for c in columns)
        ]

    upsert(tx.sql, tables.items, [row for item, row in after.items() if row != before.get(item)])
    tags.set_given(tx.sql, catalog, {i: after[i]["feed_tags"] for i in changed("feed_tags")})
    catalogs.count_items(tx.sql, catalog, len(after) - len(before))
    if stored := changed("image_hashes"):
        tx.emit(Topic.ITEMS_STORED, catalog, item_ids=stored)
    if relabelled := changed("feed_tags", "categories"):
        tx.emit(Topic.TAGS_CHANGED, catalog, item_ids=relabelled)
    return results
