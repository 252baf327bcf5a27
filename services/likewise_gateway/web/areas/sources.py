"""Seeing, renaming, merging and removing sources, and syncing them from a URL."""

from starlette.responses import Response

from likewise.v1 import sources_pb2 as pb
from likewise.v1.catalog_pb2 import ListImportsRequest, SourceOptions
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.source_forms import form_values, in_form_terms, options_in
from likewise_gateway.web.views import counted
from likewise_gateway.web.visit import Visit

area = Area()


@area.get("/sources")
def sources(visit: Visit) -> Response:
    request = pb.ListSourcesRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    reply = visit.rpc.sources.ListSources(request)
    return visit.page("sources.html", reply=reply, in_form_terms=in_form_terms)


@area.post("/sources")
def add(visit: Visit) -> Response:
    source = visit.client.sources.create(
        visit.text("name").strip(),
        visit.text("url"),
        every_hours=visit.number("every_hours"),
        prune=bool(visit.text("prune")),
    )
    return _synced(visit, source.name)


@area.get("/source")
def source(visit: Visit) -> Response:
    found = visit.client.sources.get(visit.text("name"))
    request = ListImportsRequest(
        source=found.name, page_size=LIST_PAGE, page_token=visit.pager.token
    )
    others = []
    if visit.may("editor"):
        matches = visit.rpc.sources.MatchSources(pb.MatchSourcesRequest()).matches
        others = [match.source for match in matches if match.source.name != found.name]
    return visit.page(
        "source.html",
        source=found,
        others=others,
        reply=visit.rpc.catalog.ListImports(request),
        **form_values(found.options),
    )


@area.post("/source/rename")
def rename(visit: Visit) -> Response:
    found = visit.client.sources.update(visit.text("name"), new_name=visit.text("new_name").strip())
    return visit.done(visit.url("/source", name=found.name))


@area.post("/source/schedule")
def schedule(visit: Visit) -> Response:
    url = visit.text("url").strip()
    found = visit.client.sources.update(
        visit.text("name"),
        url=url,
        every_hours=visit.number("every_hours") if url else 0,
        prune=bool(visit.text("prune")),
    )
    return visit.done(visit.url("/source", name=found.name), "Saved.")


@area.post("/source/options")
def options(visit: Visit) -> Response:
    found = visit.client.sources.update(
        visit.text("name"), options=SourceOptions(**options_in(visit))
    )
    return visit.done(visit.url("/source", name=found.name), "Saved for the next import.")


@area.post("/source/sync")
def sync(visit: Visit) -> Response:
    return _synced(visit, visit.text("name"))


@area.post("/source/merge")
def merge(visit: Visit) -> Response:
    found = visit.client.sources.merge(visit.chosen("other", "source"), visit.text("name"))
    return visit.done(visit.url("/source", name=found.name), "The sources are now one.")


@area.post("/source/remove")
def remove(visit: Visit) -> Response:
    count = visit.client.sources.delete(
        visit.text("name"), delete_items=visit.text("products") == "delete"
    )
    deleted = f", and {counted(count, 'product')} deleted" if count else ""
    return visit.done(visit.url("/sources"), f"The source is removed{deleted}.")


def _synced(visit: Visit, name: str) -> Response:
    operation = visit.client.sources.sync(name)
    report = visit.url("/imports/report", operation=operation.id)
    return visit.follow(operation, report, back=visit.url("/source", name=name))
