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
    # The groups lose a deleted product a moment after the catalog does.
    for group in reply.groups:
        shown, rest = group.item_ids[:_SHOWN], group.item_ids[_SHOWN:]
        group.item_ids[:] = [*(item for item in shown if item in items), *rest]
    last = visit.rpc.search.ListDuplicateDismissals(pb.ListDuplicateDismissalsRequest(page_size=1))
    return visit.page(
        "duplicates.html", reply=reply, items=items, shown=_SHOWN, last=last.dismissals
    )


@area.get("/dismissed")
def dismissed(visit: Visit) -> Response:
    request = pb.ListDuplicateDismissalsRequest(page_size=20, page_token=visit.pager.token)
    reply = visit.rpc.search.ListDuplicateDismissals(request)
    sides = (side for one in reply.dismissals for side in (one.item_ids, one.other_item_ids))
    items = visit.items(item for side in sides for item in side[:_SHOWN])
    return visit.page("dismissals.html", reply=reply, items=items, shown=_SHOWN)


@area.post("/find")
def find(visit: Visit) -> Response:
    operation = visit.rpc.search.FindDuplicates(pb.FindDuplicatesRequest()).operation
    return visit.follow(operation, visit.url("/duplicates"))


@area.post("/dismiss")
def dismiss(visit: Visit) -> Response:
    visit.client.search.dismiss_duplicates(visit.chosen("item", "product"), visit.exact("other"))
    return visit.done(visit.return_url(), "These products will not be shown together again.")


@area.post("/undo")
def undo(visit: Visit) -> Response:
    visit.client.search.undo_dismissal(visit.text("id"))
    return visit.done(visit.url("/duplicates"), "These products can be shown together again.")
