"""What the draft would change, publishing it, and the versions that are kept."""

from starlette.responses import Response

from likewise.v1 import hierarchy_pb2 as pb
from likewise_gateway.web.areas.tree import get_node
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit

area = Area("/c/{catalog}/tree")


@area.get("/changes")
def changes(visit: Visit) -> Response:
    place, since = get_node(visit, ""), visit.number("since")
    request = pb.ListTreeChangesRequest(
        from_version=since, page_size=LIST_PAGE, page_token=visit.pager.token
    )
    is_ready = since or place.tree.published_version
    reply = visit.rpc.hierarchy.ListTreeChanges(request) if is_ready else None
    return visit.page("changes.html", place=place, reply=reply, since=since)


@area.get("/moved")
def moved(visit: Visit) -> Response:
    since = visit.number("since")
    request = pb.ListMovedItemsRequest(
        from_version=since, page_size=LIST_PAGE, page_token=visit.pager.token
    )
    reply = visit.rpc.hierarchy.ListMovedItems(request)
    items = visit.items(row.item_id for row in reply.items)
    return visit.page(
        "moved.html", place=get_node(visit, ""), reply=reply, items=items, since=since
    )


@area.get("/versions")
def versions(visit: Visit) -> Response:
    request = pb.ListTreeVersionsRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    reply = visit.rpc.hierarchy.ListTreeVersions(request)
    return visit.page("tree_versions.html", place=get_node(visit, ""), reply=reply)


@area.post("/restore")
def restore(visit: Visit) -> Response:
    return visit.follow(visit.client.tree.restore(visit.number("version")), visit.url("/tree"))


@area.post("/publish")
def publish(visit: Visit) -> Response:
    request = pb.PublishTreeRequest(version=visit.number("version"))
    tree = visit.rpc.hierarchy.PublishTree(request).tree
    return visit.done(visit.url("/tree", published=True), f"Published version {tree.version}.")
