"""Products that are listed more than once."""

from starlette.responses import Response

from likewise.v1 import search_pb2 as pb
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit

area = Area("/c/{catalog}/duplicates")

_SHOWN = 24


@area.get("")
def groups(visit: Visit) -> Response:
    request = pb.ListDuplicateGroupsRequest(page_size=20, page_token=visit.pager.token)
    reply = visit.rpc.search.ListDuplicateGroups(request)
    items = visit.items(item for group in reply.groups for item in group.item_ids[:_SHOWN])
    return visit.page("duplicates.html", reply=reply, items=items)


@area.post("/find")
def find(visit: Visit) -> Response:
    operation = visit.rpc.search.FindDuplicates(pb.FindDuplicatesRequest()).operation
    return visit.follow(operation, visit.url("/duplicates", looked=True), visit.url("/duplicates"))


@area.post("/dismiss")
def dismiss(visit: Visit) -> Response:
    visit.rpc.search.DismissDuplicates(pb.DismissDuplicatesRequest(item_ids=visit.exact("item")))
    return visit.done(visit.return_url(), "These products will not be shown together again.")
