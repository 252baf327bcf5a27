"""Products and their photos."""

from starlette.responses import Response

from likewise.v1 import catalog_pb2 as pb
from likewise.v1 import hierarchy_pb2, search_pb2, tagging_pb2
from likewise_gateway.web.failures import if_ready
from likewise_gateway.web.page_links import GRID_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.views import counted
from likewise_gateway.web.visit import Visit

area = Area()

_LARGE_SIDE = 896


@area.get("/images/{hash}")
def image(visit: Visit) -> Response:
    side = _LARGE_SIDE if visit.text("large") else 0
    request = pb.GetImageRequest(hash=visit.request.path_params["hash"], max_side=side)
    reply = visit.rpc.catalog.GetImage(request)
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(reply.data, media_type=reply.media_type, headers=headers)


@area.get("/items")
def items(visit: Visit) -> Response:
    request = pb.ListItemsRequest(
        text=visit.text("text").strip(),
        page_size=GRID_PAGE,
        page_token=visit.pager.token,
        with_descriptions=True,
        with_attributes=True,
    )
    return visit.page("items.html", reply=visit.rpc.catalog.ListItems(request))


@area.get("/item")
def item(visit: Visit) -> Response:
    found = visit.rpc.catalog.GetItem(pb.GetItemRequest(item_id=visit.text("id"))).item
    like = search_pb2.SearchSimilarRequest(item_id=found.id, limit=12)
    matches = if_ready(lambda: list(visit.rpc.search.SearchSimilar(like).matches)) or []
    return visit.page(
        "item.html",
        item=found,
        tags=_tags(visit, found),
        draft_path=_path(visit, found.id, published=False),
        published_path=_path(visit, found.id, published=True),
        similar=visit.items(match.item_id for match in matches).values(),
    )


def _tags(visit: Visit, item: pb.Item) -> list[tagging_pb2.ScoredTag]:
    """The item's own tags show even before the tagger has seen it."""
    scored = if_ready(lambda: visit.client.tags.of_item(item.id)) or []
    tags = {tag.tag: tag for tag in scored}
    for tag in item.tags:
        blank = tagging_pb2.ScoredTag(item_id=item.id, tag=tag.tag, spelling=tag.spelling)
        tags.setdefault(tag.tag, blank).state = tag.state
    return list(tags.values())


def _path(visit: Visit, item_id: str, published: bool) -> list[hierarchy_pb2.TreeNode]:
    request = hierarchy_pb2.BatchGetPlacementsRequest(item_ids=[item_id], published=published)
    placements = if_ready(lambda: visit.rpc.hierarchy.BatchGetPlacements(request).placements)
    return list(placements[0].path) if placements else []


@area.post("/items/tag")
def tag_items(visit: Visit) -> Response:
    ids, tag = visit.chosen("item", "product"), visit.text("tag")
    request = pb.DecideTagsRequest(item_ids=ids, tag=tag, state=pb.TAG_STATE_ACCEPTED)
    visit.rpc.catalog.DecideTags(request)
    return visit.done(visit.return_url(), f"Tagged {counted(len(ids), 'product')} “{tag.strip()}”.")


@area.post("/items/delete")
def delete_items(visit: Visit) -> Response:
    request = pb.DeleteItemsRequest(item_ids=visit.chosen("item", "product"))
    deleted = visit.rpc.catalog.DeleteItems(request).deleted_count
    return visit.done(visit.return_url(), f"Deleted {counted(deleted, 'product')}.")
