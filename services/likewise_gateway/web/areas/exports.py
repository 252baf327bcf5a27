"""Update files for stores, and plain tables of tags and categories."""

from collections.abc import Iterator

from starlette.responses import Response

from likewise.v1 import catalog_pb2 as pb
from likewise.v1 import hierarchy_pb2
from likewise.v1.standards_pb2 import ListStandardGroupsRequest
from likewise_formats.exports import STORES
from likewise_formats.exports.links import MOST_LINKS
from likewise_gateway.web.areas.operations import result_of
from likewise_gateway.web.downloads import download, download_table
from likewise_gateway.web.routes import Area
from likewise_gateway.web.views import state_name
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import NotFound

area = Area("/c/{catalog}/export")


@area.get("")
def page(visit: Visit) -> Response:
    sources = {s.name: s.format for s in visit.client.sources.all() if s.format in STORES}
    tree = visit.rpc.hierarchy.GetTree(hierarchy_pb2.GetTreeRequest()).tree
    lists = visit.rpc.hierarchy.ListStandardGroups(ListStandardGroupsRequest(page_size=1)).standards
    return visit.page(
        "export.html",
        sources=sources,
        tree=tree,
        stores=STORES,
        standards=[listed.name for listed in lists],
        most_links=MOST_LINKS,
    )


@area.post("")
def start(visit: Visit) -> Response:
    categories = visit.text("categories")
    store, _, source = visit.text("source").partition(":")
    related = visit.number("related")
    operation = visit.client.feeds.export_store(
        store,
        source=source,
        categories=bool(categories),
        published=categories == "published",
        remove_rejected=bool(visit.text("remove_rejected")),
        include_auto=bool(visit.text("include_auto")),
        tags_field=visit.text("tags_field").strip(),
        proposed=bool(visit.text("proposed")),
        standard=bool(visit.text("standard")),
        related=related,
        related_filter=visit.text("related_filter").strip() if related else "",
    )
    then = visit.url("/export/files", operation=operation.id)
    return visit.follow(operation, then, back=visit.url("/export"))


@area.get("/files")
def files(visit: Visit) -> Response:
    return visit.page("export_files.html", export=result_of(visit, pb.StoreExport))


@area.get("/files/{file}")
def file(visit: Visit) -> Response:
    if (which := visit.request.path_params["file"]) not in ("update", "undo", "preview"):
        raise NotFound("an export has the files update, undo and preview")
    export = result_of(visit, pb.StoreExport)
    extension = "csv" if which == "preview" else export.extension
    media_type = "text/csv" if extension == "csv" else "text/tab-separated-values"
    part = visit.number("part", 1)
    of = f"-{part}-of-{export.part_count}" if export.part_count > 1 and which != "preview" else ""
    name = f"{visit.catalog}-{export.store}-{which}{of}.{extension}"
    return download(name, media_type, visit.client.feeds.download_export(export.id, which, part))


@area.get("/tags.csv")
def tags(visit: Visit) -> Response:
    rows = (
        (
            tag.item_id,
            tag.spelling,
            round(tag.score, 4) if tag.HasField("score") else "",
            state_name(tag.state),
        )
        for tag in visit.client.tags.export()
    )
    return download_table(f"{visit.catalog}-tags.csv", ("id", "tag", "score", "state"), rows)


@area.get("/taxonomy.csv")
def taxonomy(visit: Visit) -> Response:
    request = hierarchy_pb2.ExportTreeRequest(published=bool(visit.text("published")))

    def rows() -> Iterator[tuple[str, str, str]]:
        paths: dict[str, list[str]] = {}
        for part in visit.rpc.hierarchy.ExportTree(request):
            for node in part.nodes:
                paths[node.id] = [*paths[node.parent_id], node.name] if node.parent_id else []
            for item_id, leaf in zip(part.item_ids, part.leaf_ids, strict=True):
                yield item_id, " > ".join(paths[leaf]), leaf

    return download_table(f"{visit.catalog}-taxonomy.csv", ("id", "category", "group_id"), rows())
