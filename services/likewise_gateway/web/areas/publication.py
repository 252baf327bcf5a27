"""What the draft would change, and publishing it."""

from starlette.responses import Response

from likewise.v1 import hierarchy_pb2 as pb
from likewise_gateway.web.areas.tree import get_node
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit

area = Area("/c/{catalog}/tree")


@area.get("/changes")
def changes(visit: Visit) -> Response:
    place = get_node(visit, "")
    request = pb.ListTreeChangesRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    reply = visit.rpc.hierarchy.ListTreeChanges(request) if place.tree.published_version else None
    return visit.page("changes.html", place=place, reply=reply)


@area.get("/moved")
def moved(visit: Visit) -> Response:
    request = pb.ListMovedItemsRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    reply = visit.rpc.hierarchy.ListMovedItems(request)
    items = visit.items(row.item_id for row in reply.items)
    return visit.page("moved.html", place=get_node(visit, ""), reply=reply, items=items)


@area.post("/publish")
def publish(visit: Visit) -> Response:
    request = pb.PublishTreeRequest(version=visit.number("version"))
    tree = visit.rpc.hierarchy.PublishTree(request).tree
    return visit.done(visit.url("/tree", published=True), f"Published version {tree.version}.")
