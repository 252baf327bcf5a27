"""What an import would add, change and drop. It runs the ingest's own comparison."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from likewise.v1 import sources_pb2 as pb
from likewise.v1.catalog_pb2 import ImageInput, ItemInput
from likewise_catalog import imports, items, tables
from likewise_catalog.ingest import drafted, failures_of, is_usable
from likewise_catalog.item_fields import FIELDS, Draft, Row, as_cells, differences
from likewise_catalog.sources import drops
from likewise_formats.errors import FormatError
from likewise_formats.tags import tag_key
from likewise_runtime.context import Context

_SHOWN = 50
_LONGEST = 300
_PARTS = {"image_hashes": "photos", "feed_tags": "tags"}


def preview(
    context: Context, first: pb.PreviewImportRequest, batches: Iterable[Sequence[ItemInput]]
) -> pb.ImportPreview:
    """`first` has everything but the items."""
    catalog, found = first.catalog, pb.ImportPreview()
    seen: set[str] = set()
    with context.read() as sql:
        last = imports.latest_whole(sql, catalog, first.source)
        failing = sa.select(tables.import_failures.c.source).filter_by(import_id=last)
        failed = set(sql.scalars(failing))
    for batch in batches:
        ids = [item.id for item in batch if "\0" not in item.id]
        seen.update(ids)
        with context.read() as sql:
            rows = items.rows_of(sql, catalog, ids, FIELDS)
        for item in batch:
            old = rows[item.id]._asdict() if item.id in rows else {}
            draft = drafted(item, first.without_photos)
            draft.kept_facets = first.kept_facets
            if not draft.problem:
                draft.images = [_expected(image, old, failed) for image in item.images]
            _compare(found, draft, old, first.without_photos)
    if not first.partial:
        with context.read() as sql:
            _add_dropped(sql, found, catalog, first.source, seen)
    return found


def _expected(image: ImageInput, old: Row, failed: set[str]) -> tuple[str, str | FormatError]:
    """An address is taken to give what it gave last time, be that a photo or nothing."""
    reference, earlier = image.reference or image.url, old.get("image_sources", {})
    if image.error:
        return reference, FormatError(image.error)
    if known := image.hash or earlier.get(reference):
        return reference, known
    if old and reference in failed:
        return reference, FormatError("it failed last time")
    # A zip's folder may have been renamed.
    moved = (
        h for path, h in earlier.items() if path.partition("/")[2] == reference.partition("/")[2]
    )
    return reference, reference if image.url else next(moved, reference)


def _compare(found: pb.ImportPreview, draft: Draft, old: Row, without_photos: bool) -> None:
    item = draft.item
    if not is_usable(draft, without_photos):
        failure = failures_of(draft)[0]
        _add(found.failed, item.id or failure.source, item.title, failure.reason)
        return
    if not old:
        _add(found.added, item.id, item.title)
        return
    new = as_cells(draft, old)
    if not (parts := [name for name in differences(old, new) if FIELDS[name].counts]):
        found.unchanged_count += 1
        return
    _add(found.changed, item.id, item.title, ", ".join(_PARTS.get(name, name) for name in parts))
    staying = set(map(tag_key, new["feed_tags"]))
    if lost := [tag for tag in old["feed_tags"] if tag_key(tag) not in staying]:
        _add(found.untagged, item.id, item.title, ", ".join(lost))


def _add_dropped(
    sql: sa.Connection, found: pb.ImportPreview, catalog: str, source: str, seen: set[str]
) -> None:
    listed = drops.before(catalog, source, None).order_by(tables.listings.c.item_id)
    for item, elsewhere in sql.execute(listed, execution_options={"yield_per": 10_000}):
        if item not in seen:
            found.deletable_count += not elsewhere
            found.dropped.count += 1
            if len(found.dropped.items) < _SHOWN:
                found.dropped.items.add(id=item, note="another source lists it" * elsewhere)
    titles = items.rows_of(sql, catalog, [one.id for one in found.dropped.items], ["title"])
    for one in found.dropped.items:
        one.title = titles[one.id].title[:_LONGEST]


def _add(sample: pb.ItemSample, item: str, title: str, note: str = "") -> None:
    sample.count += 1
    if len(sample.items) < _SHOWN:
        sample.items.add(id=item[: 2 * _LONGEST], title=title[:_LONGEST], note=note[:_LONGEST])
