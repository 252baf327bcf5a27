"""Uploading a zip or a feed, previewing it, importing it, and reading what failed."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from starlette.responses import Response

from likewise.v1 import catalog_pb2 as pb
from likewise.v1.sources_pb2 import ListDroppedItemsRequest, MatchSourcesRequest
from likewise_formats.limits import FEED_BYTES, MIB
from likewise_gateway.web.areas.operations import result_of
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.source_forms import form_values, in_form_terms, options_in
from likewise_gateway.web.visit import Visit

area = Area("/c/{catalog}/imports")

_DROPPED_IN_A_REPORT = 10


@area.get("")
def imports(visit: Visit) -> Response:
    request = pb.ListImportsRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    under_way = visit.client.operations.backlog().operations
    running = [work for work in under_way if work.kind in ("import", "sync-source")]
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
    if visit.number("retry"):
        return _retried(visit, upload_id)
    return visit.done(visit.url("/imports/preview", upload=upload_id))


@area.get("/preview")
def preview(visit: Visit) -> Response:
    options = pb.SourceOptions(**options_in(visit))
    plan = visit.client.sources.plan(visit.text("upload"), options, **_choices(visit))
    sources = [one.source for one in visit.rpc.sources.MatchSources(MatchSourcesRequest()).matches]
    taken, name = {source.name for source in sources}, plan.reading.file_name[:500]
    names = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return visit.page(
        "preview.html",
        plan=plan,
        sources=sources,
        new_name=next(name for name in names if name not in taken),
        **form_values(plan.options),
    )


@area.post("/start")
def start(visit: Visit) -> Response:
    upload_id, options, choices = visit.text("upload"), options_in(visit), _choices(visit)
    if visit.number("retry"):
        return _retried(visit, upload_id)
    operation = visit.client.feeds.import_upload(
        upload_id,
        pb.SourceOptions(**options),
        prune=bool(visit.text("prune")) and not choices["partial"],
        **choices,
    )
    kept = {name: visit.text(name) for name in ("upload", "source", "exact", "partial", "prune")}
    report = visit.url("/imports/report", operation=operation.id)
    return visit.follow(operation, report, back=visit.url("/imports/preview", **kept, **options))


@area.get("/report")
def report(visit: Visit) -> Response:
    run = visit.client.feeds.get_import(visit.number("id") or result_of(visit, pb.Import).id)
    failures = pb.ListImportFailuresRequest(
        import_id=run.id, page_size=LIST_PAGE, page_token=visit.pager.token
    )
    dropped = ListDroppedItemsRequest(import_id=run.id, page_size=_DROPPED_IN_A_REPORT)
    return visit.page(
        "import.html",
        run=run,
        reply=visit.rpc.catalog.ListImportFailures(failures),
        dropped=visit.rpc.sources.ListDroppedItems(dropped),
        in_form_terms=in_form_terms,
    )


@area.get("/dropped")
def dropped(visit: Visit) -> Response:
    run = visit.client.feeds.get_import(visit.number("id"))
    request = ListDroppedItemsRequest(
        import_id=run.id, page_size=LIST_PAGE, page_token=visit.pager.token
    )
    found = visit.rpc.sources.ListDroppedItems(request)
    return visit.page("dropped.html", run=run, dropped=found, in_form_terms=in_form_terms)


@area.post("/prune")
def prune(visit: Visit) -> Response:
    run = visit.client.feeds.prune(visit.number("id"), confirm=True)
    return visit.done(visit.url("/imports/report", id=run.id))


def _choices(visit: Visit) -> dict[str, Any]:
    return {
        "source": next(iter(visit.exact("source")), "").strip(),
        "exact_options": bool(visit.text("exact")),
        "partial": bool(visit.text("partial")),
    }


def _retried(visit: Visit, upload_id: str) -> Response:
    earlier, options = visit.number("retry"), pb.SourceOptions(**options_in(visit))
    operation = visit.client.feeds.import_upload(upload_id, options, retry_import_id=earlier)
    report = visit.url("/imports/report", operation=operation.id)
    return visit.follow(operation, report, back=visit.url("/imports/report", id=earlier))
