"""The job that writes a store's update file from decisions, the tree and look-alikes."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import TextIO

from google.protobuf.json_format import ParseDict

from likewise.v1 import catalog_pb2 as pb
from likewise_domain.store_exports import export_key, file_name
from likewise_formats.errors import FormatError
from likewise_formats.exports import STORES, ExportSummary, Store, Update, write_export
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.operations.run import Run


def export_store(context: Context, run: Run) -> pb.StoreExport:
    from likewise_tagging.store_updates import Listings, Updates

    request = ParseDict(run.params, pb.ExportStoreRequest())
    listings = Listings(context, run, request)
    try:
        store = STORES[request.store](listings.products(), request.tags_field)
    except FormatError as error:
        raise InvalidArgument(str(error)) from None
    updates = Updates(context, run, request, store)
    summary = _write(context, run, store, updates.of(listings))
    warnings = list(store.warnings)
    if updates.unsettled:
        warnings.append(
            f"Proposed groups are left out, with {updates.unsettled:,} of the products. Name or "
            "sort them, adopt your own categories, or ask for proposed groups."
        )
    if summary.parts > 1:
        warnings.append(f"The update is too large for one file: import all {summary.parts} parts.")
    result = pb.StoreExport(
        id=run.id,
        store=store.name,
        changed_count=summary.changed,
        row_count=summary.rows,
        held_back_count=summary.held_back,
        changes=[
            pb.StoreChange(id=i, field=f, before=b, after=a) for i, f, b, a in summary.changes
        ],
        held_back=[pb.IngestFailure(source=item, reason=why) for item, why in summary.holds],
        instructions=store.instructions,
        extension=store.extension,
        part_count=summary.parts,
        changed_fields=summary.fields,
        by_hand_count=summary.by_hand,
        by_hand=[pb.IngestFailure(source=item, reason=task) for item, task in summary.tasks],
        warnings=warnings,
        undo_limits=summary.undo_limits,
    )
    result.feed_time.FromNanoseconds(listings.feed_time)
    return result


def _write(context: Context, run: Run, store: Store, updates: Iterable[Update]) -> ExportSummary:
    with tempfile.TemporaryDirectory() as folder:
        with ExitStack() as stack:

            def opened(file: str, part: int = 1) -> TextIO:
                path = Path(folder, file_name(file, part))
                return stack.enter_context(path.open("w", encoding="utf-8", newline=""))

            pairs = ((opened("update", part), opened("undo", part)) for part in count(1))
            summary = write_export(store, updates, *next(pairs), opened("preview"), pairs.__next__)
        for path in Path(folder).iterdir():
            context.blobs.put_file(export_key(run.catalog, run.id, path.name), path)
    return summary
