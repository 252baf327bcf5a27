"""Stores a batch of items: first their images, then their rows and events in one transaction."""

from collections.abc import Callable, Mapping

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import attributes, catalogs, images, imports, items, tables, tags
from likewise_catalog.intake import Intake, LazyDownloader
from likewise_catalog.item_fields import FIELDS, Draft, Row, as_cells, differences
from likewise_catalog.schema import Schema
from likewise_formats.descriptions import shortened
from likewise_formats.errors import FormatError
from likewise_formats.products import problem_of
from likewise_formats.vectors import vector_problem
from likewise_runtime.compute.processes import ChildProcesses
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.events.topics import Topic
from likewise_runtime.storage.records import upsert
from likewise_runtime.transaction import Transaction

Commit = Callable[[Transaction], pb.IngestItemsResponse]
Rows = Mapping[str, Row]

_LONGEST_REASON = 1000
_FEW_ONE_IN = 4


class Ingest:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._downloader = LazyDownloader(context.settings.allow_networks)
        self._children = ChildProcesses()

    def prepare(self, request: pb.IngestItemsRequest, check: Callable[[], None]) -> Commit:
        """Does the slow part, calling `check` between images. The result does the writing."""
        if len(request.items) > items.MOST_IDS:
            raise InvalidArgument(f"a batch holds at most {items.MOST_IDS:,} items")
        drafts = [drafted(item, request.without_photos) for item in request.items]
        wanted = [(draft, i) for draft in drafts if not draft.problem for i in draft.item.images]
        intake = Intake(self._context, request.catalog, self._downloader, self._children, check)
        outcomes = intake.take([image for _, image in wanted])
        for (draft, image), outcome in zip(wanted, outcomes, strict=True):
            draft.images.append((image.reference or image.url, outcome))

        def commit(tx: Transaction) -> pb.IngestItemsResponse:
            intake.record(tx.sql)
            results, stored = _store_items(tx, request, drafts)
            if request.import_id:
                imports.record_batch(tx, request, results, stored)
            return pb.IngestItemsResponse(results=results)

        return commit

    def close(self) -> None:
        self._downloader.close()
        self._children.close()


def drafted(item: pb.ItemInput, without_photos: bool) -> Draft:
    return Draft(item, _problem(item, without_photos))


def is_usable(draft: Draft, without_photos: bool) -> bool:
    return not draft.problem and (draft.has_photo or _needs_no_photo(draft.item, without_photos))


def _problem(item: pb.ItemInput, without_photos: bool) -> str:
    references = [image.reference or image.url for image in item.images]
    levels = [level for path in item.categories for level in path.levels]
    return (
        item.error
        or problem_of(item.id if item.id.strip() else "", item.title, references, item.tags, levels)
        or vector_problem(item.vector)
        or attributes.problem_of(attributes.values_of(item))
        or ("" if item.images or _needs_no_photo(item, without_photos) else _lack(item))
    )


def _has_words(item: pb.ItemInput) -> bool:
    return bool(item.title.strip() or shortened(item.description))


def _needs_no_photo(item: pb.ItemInput, without_photos: bool) -> bool:
    return bool(item.vector) or (without_photos and _has_words(item))


def _lack(item: pb.ItemInput) -> str:
    if _has_words(item):
        return "it has no image; --without-photos stores it by its words"
    return "it has no image, no title and no description"


def failures_of(draft: Draft) -> list[pb.IngestFailure]:
    name = draft.item.id if draft.item.id.strip() else f"line {draft.item.line}"
    found = [(name, draft.problem)] if draft.problem else []
    found += [(r or name, str(e)) for r, e in draft.images if isinstance(e, FormatError)]
    return [pb.IngestFailure(source=s, reason=reason[:_LONGEST_REASON]) for s, reason in found]


def _store_items(
    tx: Transaction, request: pb.IngestItemsRequest, drafts: list[Draft]
) -> tuple[list[pb.IngestResult], set[str]]:
    """Each item's result, and which of the batch's ids the catalog now has."""
    catalog = request.catalog
    kept_facets = imports.kept_facets(tx.sql, request.import_id) if request.import_id else []
    for draft in drafts:
        draft.kept_facets = kept_facets
    named = [(draft.item.id, draft) for draft in drafts if "\0" not in draft.item.id]
    digests = items.rows_of(tx.sql, catalog, [item for item, _ in named], ["digest"])
    # Most items of a second import are sent just as before, and need no closer look.
    differing = {
        item
        for item, draft in named
        if item in digests and (draft.digest is None or draft.digest != digests[item][1])
    }
    same = digests.keys() - differing
    rows = items.rows_of(tx.sql, catalog, [*differing], FIELDS) if differing else {}
    columns = ("catalog", "id", *FIELDS)
    before = {item: dict(zip(columns, (catalog, *row), strict=True)) for item, row in rows.items()}
    after = dict(before)
    schema = Schema(tx.sql, catalog)
    results = []
    for draft in drafts:
        item, outcome = draft.item.id, pb.INGEST_OUTCOME_FAILED
        if item in same:
            results.append(pb.IngestResult(item_id=item, outcome=pb.INGEST_OUTCOME_UNCHANGED))
            continue
        if usable := is_usable(draft, request.without_photos):
            draft.problem = schema.admit(draft.item)
        if usable and not draft.problem:
            old = after.get(item, {})
            after[item] = {"catalog": catalog, "id": item, **as_cells(draft, old)}
            outcome = pb.INGEST_OUTCOME_CHANGED if old else pb.INGEST_OUTCOME_ADDED
            if old and not any(FIELDS[name].counts for name in differences(old, after[item])):
                outcome = pb.INGEST_OUTCOME_UNCHANGED
        results.append(pb.IngestResult(item_id=item, outcome=outcome, failures=failures_of(draft)))
    _write(tx, catalog, before, after, len(drafts) if request.import_id else 0)
    return results, same | set(after)


def _write(tx: Transaction, catalog: str, before: Rows, after: Rows, imported: int) -> None:
    """`imported` is the size of the batch, if it is part of an import."""
    changes = {item: differences(before.get(item, {}), row) for item, row in after.items()}
    changes = {item: names for item, names in changes.items() if names}
    upsert(tx.sql, tables.items, [after[item] for item in changes])
    if retagged := [item for item, names in changes.items() if "feed_tags" in names]:
        tags.set_given(tx.sql, catalog, {item: after[item]["feed_tags"] for item in retagged})
    catalogs.count_items(tx.sql, catalog, len(after) - len(before))
    old_images, new_images = (
        [rows[item]["image_hashes"] for item in changes if item in rows] for rows in (before, after)
    )
    images.count_uses(tx.sql, catalog, old_images, new_images)
    for topic in dict.fromkeys(kind.topic for kind in FIELDS.values() if kind.topic):
        ids = [i for i, names in changes.items() if any(FIELDS[n].topic is topic for n in names)]
        if topic is Topic.ATTRIBUTES_CHANGED:
            # A new item's attributes are indexed together with its vector.
            ids = [item for item in ids if item in before]
        if ids:
            # Or else each batch would send its few changes through every service.
            tx.emit(topic, catalog, item_ids=ids, gathered=len(ids) * _FEW_ONE_IN < imported)
