"""The job that writes a store's update file from decisions, automatic tags and the tree."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from google.protobuf.json_format import ParseDict
from google.protobuf.timestamp_pb2 import Timestamp

from likewise.v1 import catalog_pb2 as pb
from likewise.v1 import hierarchy_pb2
from likewise_domain.store_exports import FILES, export_key
from likewise_formats.errors import FormatError
from likewise_formats.exports import STORES, Update, write_export
from likewise_formats.products import Product, Variant
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.operations.run import Run

# How the tagger names a category of the merchant's own.
_CATEGORY_TAG = "category:"


def export_store(context: Context, run: Run) -> pb.StoreExport:
    request = ParseDict(run.params, pb.ExportStoreRequest())
    updates = _Updates(context, request, run)
    try:
        store = STORES[request.store](updates.products(), request.tags_field)
    except FormatError as error:
        raise InvalidArgument(str(error)) from None
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in FILES]
        with ExitStack() as stack:
            files = [stack.enter_context(p.open("w", encoding="utf-8", newline="")) for p in paths]
            summary = write_export(store, updates, *files)
        for path in paths:
            context.blobs.put_file(export_key(run.catalog, run.id, path.name), path)
    return pb.StoreExport(
        id=run.id,
        store=store.name,
        changed_count=summary.changed,
        row_count=summary.rows,
        held_back_count=summary.held_back,
        feed_time=updates.feed_time(),
        changes=[
            pb.StoreChange(id=i, field=f, before=b, after=a) for i, f, b, a in summary.changes
        ],
        held_back=[pb.IngestFailure(source=item, reason=why) for item, why in summary.holds],
        instructions=store.instructions,
        extension=store.extension,
    )


class _Updates:
    """Iterates over the items of one store, by id and a page at a time."""

    def __init__(self, context: Context, request: pb.ExportStoreRequest, run: Run) -> None:
        self._context, self._request, self._run = context, request, run
        self._feed_times: set[tuple[int, int]] = set()

    def feed_time(self) -> Timestamp:
        """After iterating, that of the oldest feed which an update builds on."""
        seconds, nanos = min(self._feed_times)
        return Timestamp(seconds=seconds, nanos=nanos)

    def products(self) -> Iterator[Product]:
        for listings in self._pages("Reading the store's fields", with_decisions=False):
            yield from map(_product, listings)

    def __iter__(self) -> Iterator[Update]:
        automatic = self._automatic_tags() if self._request.include_auto else {}
        for listings in self._pages("Comparing with the store", with_decisions=True):
            ids = [listing.item_id for listing in listings]
            places = self._places(ids) if self._request.categories else {}
            for item, listing in zip(ids, listings, strict=True):
                add = [*listing.accepted_tags, *automatic.get(item, [])]
                remove = set(listing.rejected_tags if self._request.remove_rejected else ())
                if add or remove or places.get(item):
                    yield self._update(listing, add, remove, places.get(item, []))

    def _update(
        self, listing: pb.StoreListing, add: list[str], remove: set[str], path: list[str]
    ) -> Update:
        update = Update(_product(listing))
        if listing.dropped:
            # An import file would bring a product that the store has deleted back to life.
            update.hold("all", "the latest feed no longer lists this product")
        elif not listing.HasField("record"):
            update.hold("all", "its rows in the latest feed could not be read")
        else:
            update.add = [tag for tag in add if not tag.casefold().startswith(_CATEGORY_TAG)]
            update.remove, update.category = remove, path
            if len(update.add) < len(add):
                update.hold("category tags", "categories are exported only from the tree")
            self._feed_times.add((listing.feed_time.seconds, listing.feed_time.nanos))
        return update

    def _pages(self, stage: str, with_decisions: bool) -> Iterator[Sequence[pb.StoreListing]]:
        request = pb.ListStoreListingsRequest(
            catalog=self._run.catalog,
            store=self._request.store,
            source=self._request.source,
            with_decisions=with_decisions,
        )
        page = self._context.peers.catalog.ListStoreListings(request)
        self._feed_times.add((page.feed_time.seconds, page.feed_time.nanos))
        done, total = 0, page.total
        while page.listings:
            self._run.progress(done, total, stage)
            yield page.listings
            done, request.after_item_id = done + len(page.listings), page.listings[-1].item_id
            page = self._context.peers.catalog.ListStoreListings(request)

    def _places(self, ids: list[str]) -> dict[str, list[str]]:
        request = hierarchy_pb2.BatchGetPlacementsRequest(
            catalog=self._run.catalog,
            lens=self._request.lens,
            published=self._request.published,
            item_ids=ids,
        )
        placements = self._context.peers.hierarchy.BatchGetPlacements(request).placements
        return {place.item_id: [node.name for node in place.path] for place in placements}

    def _automatic_tags(self) -> dict[str, list[str]]:
        from likewise_tagging.exports import catalog_tags
        from likewise_tagging.models import Models

        found: dict[str, list[str]] = defaultdict(list)
        spellings: dict[str, str] = {}
        for tag in catalog_tags(self._context, Models(self._context), self._run.catalog, 0):
            self._run.progress(0, 0, "Reading automatic tags")
            if tag.state == pb.TAG_STATE_AUTO and not tag.tag.startswith(_CATEGORY_TAG):
                found[tag.item_id].append(spellings.setdefault(tag.tag, tag.spelling))
        return found


def _product(listing: pb.StoreListing) -> Product:
    record = listing.record
    return Product(
        listing.item_id,
        images=[record.image],
        variants=[Variant(v.id, v.image, dict(v.fields)) for v in record.variants],
        store_fields=dict(record.fields),
    )
