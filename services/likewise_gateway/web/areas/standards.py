"""Google's and Shopify's categories for the draft's groups and products, and confirming them."""

from typing import Any

from starlette.responses import Response

from likewise.standards import EXPORT_COLUMNS
from likewise.v1 import standards_pb2 as pb
from likewise_formats.standards import MOST_BYTES
from likewise_gateway.web.areas.tree import get_node
from likewise_gateway.web.downloads import download_table
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit

area = Area("/c/{catalog}/tree/standard")

_PAGE = "/tree/standard"
_MOST_FOUND = 12


def _scope(visit: Visit) -> dict[str, Any]:
    return {"standard": visit.text("standard"), "node_id": visit.text("node")}


@area.get("")
def groups(visit: Visit) -> Response:
    request = pb.ListStandardGroupsRequest(
        **_scope(visit), page_size=LIST_PAGE, page_token=visit.pager.token
    )
    reply = visit.rpc.hierarchy.ListStandardGroups(request)
    place = get_node(visit, visit.text("node"))
    items = visit.items(item for group in reply.groups for item in group.representative_item_ids)
    return visit.page("standard.html", place=place, reply=reply, items=items)


@area.get("/group")
def group(visit: Visit) -> Response:
    hierarchy, scope = visit.rpc.hierarchy, _scope(visit)
    reply = hierarchy.ListStandardGroups(pb.ListStandardGroupsRequest(**scope, page_size=1))
    if not reply.groups or reply.groups[0].node_id != scope["node_id"]:
        return visit.done(visit.url(_PAGE, standard=scope["standard"], node=scope["node_id"]))
    listed = hierarchy.ListStandardItems(
        pb.ListStandardItemsRequest(**scope, page_size=LIST_PAGE, page_token=visit.pager.token)
    )
    found: list[pb.StandardCategory] = []
    if text := visit.text("text").strip():
        request = pb.ListStandardCategoriesRequest(
            standard=scope["standard"], text=text, page_size=_MOST_FOUND
        )
        found = list(hierarchy.ListStandardCategories(request).categories)
    return visit.page(
        "standard_group.html",
        place=get_node(visit, scope["node_id"]),
        standard=reply.mapping.standard.name,
        group=reply.groups[0],
        listed=listed,
        found=found,
        items=visit.items(item.item_id for item in listed.items),
    )


@area.post("/load", file_bytes=MOST_BYTES)
def load(visit: Visit) -> Response:
    operation = visit.client.standards.load(visit.file("file").file.read())
    return visit.follow(operation, visit.url(_PAGE))


@area.post("/map")
def map_again(visit: Visit) -> Response:
    standard = visit.text("standard")
    return visit.follow(visit.client.standards.map(standard), visit.url(_PAGE, standard=standard))


@area.post("/confirm")
def confirm(visit: Visit) -> Response:
    chosen = visit.client.standards.confirm(
        visit.text("category"),
        node=visit.text("node"),
        items=visit.exact("item"),
        standard=visit.text("standard"),
    )
    notice = f"Confirmed: {chosen.path}" if chosen.id else "Took the choice back."
    return visit.done(visit.return_url(), notice)


@area.get("/categories.csv")
def table(visit: Visit) -> Response:
    standard = visit.text("standard")
    rows = visit.client.standards.export(standard)
    return download_table(f"{visit.catalog}-{standard or 'standard'}.csv", EXPORT_COLUMNS, rows)
