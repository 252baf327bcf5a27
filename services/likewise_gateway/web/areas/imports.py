"""Uploading a zip or a feed, previewing it, importing it, and reading what failed."""

import re
from collections.abc import Iterator
from typing import Any

from starlette.responses import Response

from likewise.errors import LikewiseError
from likewise.v1 import catalog_pb2 as pb
from likewise_formats.limits import FEED_BYTES, MIB
from likewise_gateway.web.areas.operations import result_of
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit

area = Area("/c/{catalog}/imports")

_LABELS = {
    "id_column": "Id column",
    "title_column": "Title column",
    "description_column": "Description column",
    "image_columns": "Image column",
    "tags_column": "Tags column",
    "category_column": "Category column",
    "vector_column": "Vector column",
    "attribute_columns": "Keep as an attribute",
    "decimal_mark": "Decimal mark",
    "without_photos": "Import products without a photo",
    "image_root": "Image folder or address",
    "format": "Format",
    "encoding": "Encoding",
    "delimiter": "Delimiter",
    "sheet": "Sheet",
    "feed": "Feed in the zip",
}


def _options(visit: Visit) -> dict[str, Any]:
    """By the field names of SourceOptions, which are also those of the form."""
    options: dict[str, Any] = {name: visit.text(name) for name in _LABELS}
    for name in ("image_columns", "tag_columns", "attribute_columns"):
        options[name] = list(filter(None, visit.texts(name)))
    return options | {"without_photos": bool(options["without_photos"])}


def _in_form_terms(message: str) -> str:
    """The readers' messages name the command line's options."""

    def label(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        known = _LABELS.get(name) or _LABELS.get(f"{name}s")
        return f"“{known}”" if known else flag[0]

    message = message.replace("--format folder", "the format “Photos”")
    return re.sub(r"--([a-z]+(?:-[a-z]+)*)", label, message)


@area.get("")
def imports(visit: Visit) -> Response:
    request = pb.ListImportsRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    running = [
        work for work in visit.client.operations.backlog().operations if work.kind == "import"
    ]
    return visit.page("imports.html", reply=visit.rpc.catalog.ListImports(request), running=running)


@area.post("", file_bytes=FEED_BYTES)
def upload(visit: Visit) -> Response:
    file = visit.file("file")
    first = pb.UploadFeedRequest(file_name=file.filename or "")
    if modified := visit.number("modified"):
        first.feed_time.FromSeconds(modified)

    def pieces() -> Iterator[pb.UploadFeedRequest]:
        yield first
        while data := file.file.read(MIB):
            yield pb.UploadFeedRequest(data=data)

    upload_id = visit.rpc.catalog.UploadFeed(pieces()).upload_id
    return visit.done(visit.url("/imports/preview", upload=upload_id))


@area.get("/preview")
def preview(visit: Visit) -> Response:
    options = _options(visit)
    reply, problem = None, ""
    try:
        reply = visit.client.feeds.preview(visit.text("upload"), pb.SourceOptions(**options))
    except LikewiseError as error:
        if error.code.name != "INVALID_ARGUMENT":
            raise
        problem = _in_form_terms(error.message)
    return visit.page(
        "preview.html",
        reply=reply,
        problem=problem,
        options=options,
        labels=_LABELS,
        in_form_terms=_in_form_terms,
    )


@area.post("/start")
def start(visit: Visit) -> Response:
    upload_id, options = visit.text("upload"), _options(visit)
    operation = visit.client.feeds.import_upload(
        upload_id,
        pb.SourceOptions(**options),
        source=visit.text("source").strip(),
        prune=bool(visit.text("prune")),
        retry_import_id=visit.number("retry"),
    )
    return visit.follow(
        operation,
        visit.url("/imports/report", operation=operation.id, upload=upload_id, **options),
        back=visit.url("/imports/preview", upload=upload_id, **options),
    )


@area.get("/report")
def report(visit: Visit) -> Response:
    import_id = visit.number("id") or result_of(visit, pb.Import).id
    request = pb.ListImportFailuresRequest(
        import_id=import_id, page_size=LIST_PAGE, page_token=visit.pager.token
    )
    return visit.page(
        "import.html",
        run=visit.client.feeds.get_import(import_id),
        reply=visit.rpc.catalog.ListImportFailures(request),
        options=_options(visit),
        in_form_terms=_in_form_terms,
    )


@area.post("/prune")
def prune(visit: Visit) -> Response:
    run = visit.client.feeds.prune(visit.number("id"), confirm=True)
    return visit.done(visit.url("/imports/report", id=run.id))
