"""Stores a batch of items: first their images, then their rows and events in one transaction."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import catalogs, images, imports, items, tables, tags
from likewise_catalog.intake import Intake, LazyDownloader
from likewise_formats.errors import FormatError
from likewise_formats.products import Product, checked
from likewise_formats.tags import distinct_tags
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.events.topics import Topic
from likewise_runtime.storage.records import upsert
from likewise_runtime.transaction import Transaction

Commit = Callable[[Transaction], pb.IngestItemsResponse]

_VISIBLE = ("title", "image_hashes", "feed_tags", "categories")
_LONGEST_REASON = 1000


class Ingest:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._downloader = LazyDownloader(context.settings.allow_networks)

    def prepare(self, request: pb.IngestItemsRequest, check: Callable[[], None]) -> Commit:
        """Does the slow part, calling `check` between images. The result does the writing."""
        if len(request.items) > items.MOST_IDS:
            raise InvalidArgument(f"a batch holds at most {items.MOST_IDS:,} items")
        drafts = [_Draft(item, _problem(item)) for item in request.items]
        wanted = [(draft, i) for draft in drafts if not draft.problem for i in draft.item.images]
        intake = Intake(self._context, request.catalog, self._downloader, check)
        outcomes = intake.take([image for _, image in wanted])
        for (draft, image), outcome in zip(wanted, outcomes, strict=True):
            draft.images.append((image.reference or image.url, outcome))

        def commit(tx: Transaction) -> pb.IngestItemsResponse:
            intake.record(tx.sql)
            results, stored = _store_items(tx, request.catalog, drafts)
            if request.import_id:
                imports.record_batch(tx.sql, request, results, stored)
            return pb.IngestItemsResponse(results=results)

        return commit

    def close(self) -> None:
        self._downloader.close()


@dataclass
class _Draft:
    item: pb.ItemInput
    problem: str
    images: list[tuple[str, str | FormatError]] = field(default_factory=list)

    def failures(self) -> list[pb.IngestFailure]:
        name = self.item.id if self.item.id.strip() else f"line {self.item.line}"
        found = [(name, self.problem)] if self.problem else []
        found += [(r or name, str(e)) for r, e in self.images if isinstance(e, FormatError)]
        return [pb.IngestFailure(source=s, reason=reason[:_LONGEST_REASON]) for s, reason in found]

    def columns(self, earlier: dict[str, str]) -> dict[str, Any] | None:
        """None if no image is good. One that fails keeps the photo that it gave `earlier`."""
        if not any(isinstance(outcome, str) for _, outcome in self.images):
            return None
        kept = [
            (reference, outcome if isinstance(outcome, str) else earlier.get(reference, ""))
            for reference, outcome in self.images
        ]
        return {
            "title": self.item.title,
            "image_hashes": list(dict.fromkeys(image for _, image in kept if image)),
            "image_sources": {reference: image for reference, image in kept if reference and image},
            "feed_tags": distinct_tags(self.item.tags),
            "categories": [list(path.levels) for path in self.item.categories if path.levels],
        }


def _problem(item: pb.ItemInput) -> str:
    product = Product(
        item.id if item.id.strip() else "",
        item.title,
        [image.reference or image.url for image in item.images],
        list(item.tags),
        [list(path.levels) for path in item.categories],
        problem=item.error,
    )
    return checked(product).problem or ("" if item.images else "it has no image")


def _store_items(
    tx: Transaction, catalog: str, drafts: list[_Draft]
) -> tuple[list[pb.IngestResult], set[str]]:
    """Each item's result, and which of the batch's ids the catalog now has."""
    ids = [draft.item.id for draft in drafts if "\0" not in draft.item.id]
    before = {item: dict(row._mapping) for item, row in items.rows_of(tx.sql, catalog, ids).items()}
    after = dict(before)
    results = []
    for draft in drafts:
        item, outcome = draft.item.id, pb.INGEST_OUTCOME_FAILED
        old = after.get(item, {})
        if columns := draft.columns(old.get("image_sources", {})):
            outcome = pb.INGEST_OUTCOME_CHANGED if old else pb.INGEST_OUTCOME_ADDED
            if all(columns[name] == old.get(name) for name in _VISIBLE):
                outcome = pb.INGEST_OUTCOME_UNCHANGED
            after[item] = {"catalog": catalog, "id": item, **columns}
        results.append(pb.IngestResult(item_id=item, outcome=outcome, failures=draft.failures()))

    def changed(*columns: str) -> list[str]:
        return [
            item
            for item, row in after.items()
            if any((row[c] or None) != (before.get(item, {}).get(c) or None) for c in columns)
        ]

    upsert(tx.sql, tables.items, [row for item, row in after.items() if row != before.get(item)])
    tags.set_given(tx.sql, catalog, {i: after[i]["feed_tags"] for i in changed("feed_tags")})
    catalogs.count_items(tx.sql, catalog, len(after) - len(before))
    old_images, new_images = (
        [r["image_hashes"] for r in rows.values()] for rows in (before, after)
    )
    images.count_uses(tx.sql, catalog, old_images, new_images)
    if stored := changed("image_hashes"):
        tx.emit(Topic.ITEMS_STORED, catalog, item_ids=stored)
    if relabelled := changed("feed_tags", "categories"):
        tx.emit(Topic.TAGS_CHANGED, catalog, item_ids=relabelled)
    return results, set(after)
