"""Search by product, by photo and by words."""

from collections.abc import Sequence
from typing import Any

from starlette.responses import Response

from likewise.v1 import catalog_pb2, embedding_pb2, hierarchy_pb2, tagging_pb2
from likewise.v1 import search_pb2 as pb
from likewise_formats.limits import IMAGE_BYTES
from likewise_gateway.web.failures import if_ready
from likewise_gateway.web.page_links import GRID_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_runtime.rpc.encoders import encoders_of

area = Area("/c/{catalog}/search")

_PAGE = 48
_MOST = 1000


@area.get("")
def by_item(visit: Visit) -> Response:
    if not (item_id := next(iter(visit.exact("item")), "")):
        listing = catalog_pb2.ListItemsRequest(
            text=visit.text("text").strip(),
            page_size=GRID_PAGE,
            page_token=visit.pager.token,
            with_attributes=True,
        )
        return visit.page("search_pick.html", reply=visit.rpc.catalog.ListItems(listing))
    item = visit.rpc.catalog.GetItem(catalog_pb2.GetItemRequest(item_id=item_id)).item
    request = pb.SearchSimilarRequest(item_id=item_id, limit=_limit(visit), filter=_filter(visit))
    results = _results(visit, visit.rpc.search.SearchSimilar(request).matches)
    return visit.page("search_item.html", item=item, results=results, **_choices(visit))


@area.get("/photo")
def photo_form(visit: Visit) -> Response:
    return visit.page("search_photo.html", **_choices(visit))


@area.post("/photo", file_bytes=IMAGE_BYTES)
def by_photo(visit: Visit) -> Response:
    """The photo is not stored, so the page keeps it and sends it again for each change."""
    image = visit.file("photo").file.read()
    request = pb.SearchSimilarRequest(image=image, limit=_limit(visit), filter=_filter(visit))
    results = _results(visit, visit.rpc.search.SearchSimilar(request).matches)
    tags = if_ready(lambda: visit.rpc.tagging.TagImage(tagging_pb2.TagImageRequest(image=image)))
    return visit.fragment("_results.html", results=results, photo_tags=tags.tags if tags else [])


@area.get("/words")
def by_words(visit: Visit) -> Response:
    results = None
    encoders = visit.rpc.embedding.GetEncoders(embedding_pb2.GetEncodersRequest()).encoders
    reads_words = any(encoder.reads == "words" for encoder in encoders_of(encoders))
    if (text := visit.text("text").strip()) and (reads_words or visit.feature_set.text_model):
        request = pb.SearchTextRequest(text=text, limit=_limit(visit), filter=_filter(visit))
        results = _results(visit, visit.rpc.search.SearchText(request).matches)
    return visit.page(
        "search_words.html", reads_words=reads_words, results=results, **_choices(visit)
    )


def _limit(visit: Visit) -> int:
    """One more than the page shows, to tell whether another page follows."""
    return min(_MOST, visit.number("start") + _PAGE + 1)


def _node(visit: Visit) -> hierarchy_pb2.TreeNode | None:
    """A group of one lens's taxonomy means nothing under another lens."""
    if not (node_id := visit.text("node")) or visit.text("node_lens") not in ("", visit.lens):
        return None
    request = hierarchy_pb2.GetNodeRequest(node_id=node_id, published=bool(visit.text("published")))
    return visit.rpc.hierarchy.GetNode(request).node


def _filter(visit: Visit) -> pb.SearchFilter:
    tags = [tag for tag in visit.texts("tag") if tag.strip()]
    if node := _node(visit):
        return pb.SearchFilter(tags=tags, node_id=node.id, published=bool(visit.text("published")))
    return pb.SearchFilter(tags=tags)


def _results(visit: Visit, matches: Sequence[pb.Match]) -> dict[str, Any]:
    start = visit.number("start")
    shown = matches[start : start + _PAGE]
    items = visit.items(match.item_id for match in shown)
    tags = [] if matches else [tag for tag in visit.texts("tag") if tag.strip()]
    return {
        "unknown_tags": if_ready(lambda: [t for t in tags if not visit.client.tags.is_known(t)]),
        "found": [(items[match.item_id], match) for match in shown if match.item_id in items],
        "previous": max(0, start - _PAGE) if start else None,
        "next": start + _PAGE if len(matches) > start + _PAGE else None,
    }


def _choices(visit: Visit) -> dict[str, Any]:
    """The upper groups, and the chosen one however deep it lies."""
    listing = hierarchy_pb2.ListNodesRequest(
        max_depth=2, page_size=200, published=bool(visit.text("published"))
    )
    nodes = list(if_ready(lambda: visit.rpc.hierarchy.ListNodes(listing).nodes) or [])[1:]
    if (chosen := _node(visit)) and chosen.id not in [node.id for node in nodes]:
        nodes.append(chosen)
    return {"nodes": nodes, "chosen_node": chosen.id if chosen else ""}
