"""How an upload would be read, and what that would change."""

from collections.abc import Iterator
from itertools import islice

from likewise.items import batches
from likewise.sources import with_hashes
from likewise.v1 import sources_pb2 as pb
from likewise.v1.catalog_pb2 import ItemInput, PreviewUploadRequest, PreviewUploadResponse
from likewise_catalog import catalogs, imports, uploads
from likewise_catalog.sources import previews
from likewise_domain.readings import Reading
from likewise_formats.errors import FormatError, MissingColumn
from likewise_formats.limits import GIB
from likewise_formats.products import Product
from likewise_formats.sources import Source
from likewise_formats.survey import Survey
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument

_PREVIEWED = 10
_MOST_HASHED = GIB
"""Beyond it photos are compared by name, so that a preview does not keep a person waiting."""


def preview(context: Context, request: PreviewUploadRequest) -> PreviewUploadResponse:
    upload = uploads.touch(context, request.catalog, request.upload_id)
    try:
        with uploads.read(context, upload, uploads.ask_of(upload, request.options)) as reading:
            reply = _described(reading.source)
            for product in reading.source.survey():
                _count(reply, product)
            return reply
    except FormatError as error:
        raise InvalidArgument(str(error)) from None


def plan(context: Context, request: pb.PlanUploadRequest) -> pb.PlanUploadResponse:
    upload = uploads.touch(context, request.catalog, request.upload_id)
    if request.source:
        imports.check_source_name(request.source)
    ask = uploads.ask_of(
        upload, request.options, request.source, request.exact_options, request.partial
    )
    try:
        with uploads.read(context, upload, ask) as reading:
            return _planned(context, request.catalog, reading)
    except FormatError as error:
        reply = pb.PlanUploadResponse(problem=str(error), options=request.options)
        reply.reading.file_name = upload.file_name
        for name, example in error.columns if isinstance(error, MissingColumn) else ():
            reply.reading.columns.add(name=name[:200], example=example)
        return reply


def _planned(context: Context, catalog: str, reading: Reading) -> pb.PlanUploadResponse:
    source = reading.source
    described, survey = _described(source), Survey(source)
    with context.read() as sql:
        has_items = catalogs.require(sql, catalog).item_count > 0

    def inputs() -> Iterator[ItemInput]:
        hashed = 0
        for product in source:
            _count(described, product)
            is_there = survey.observe(product)
            read = not is_there or (hashed < _MOST_HASHED and has_items)
            fields = source.as_item(product, read=read)
            size = sum(len(image.get("data", "")) for image in fields["images"])
            hashed += size
            yield with_hashes(ItemInput(**fields)) if size else ItemInput(**fields)

    first = pb.PreviewImportRequest(
        catalog=catalog,
        source=reading.name,
        partial=reading.partial,
        without_photos=source.without_photos,
        kept_facets=reading.kept_facets,
    )
    changes = previews.preview(context, first, batches(inputs()))
    reply = pb.PlanUploadResponse(
        reading=described,
        source=reading.name,
        is_new_source=reading.is_new,
        options=reading.options_message,
        partial=reading.partial,
        preview=changes,
        notes=reading.notes,
        kept_facets=reading.kept_facets,
    )
    for finding in survey.findings():
        examples = [pb.NotedItem(id=name, note=note) for name, note in finding.examples]
        reply.findings.add(
            kind=finding.kind, heading=finding.heading, count=finding.count, examples=examples
        )
    return reply


def _described(source: Source) -> PreviewUploadResponse:
    reply = PreviewUploadResponse(
        file_name=source.name,
        format=source.format,
        item_count=len(source),
        items=[ItemInput(**source.as_item(p, read=False)) for p in islice(source, _PREVIEWED)],
    )
    if source.layout:
        table = source.layout.table
        reply.encoding, reply.delimiter = table.encoding, table.delimiter
        for name, example in table.examples():
            roles = [role for role, names in source.columns.items() if name in names]
            reply.columns.add(name=name[:200], roles=roles, example=example)
    return reply


def _count(reply: PreviewUploadResponse, product: Product) -> None:
    reply.without_photo_count += product.has_only_words
    reply.warning_count += len(product.warnings)
    for warning in product.warnings[: imports.WARNINGS_KEPT - len(reply.warnings)]:
        reply.warnings.add(source=product.id[:200], reason=warning)
