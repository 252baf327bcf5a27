"""Search by products, by photo and by words, and the look-alikes of every product."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from starlette.responses import Response

from likewise.errors import LikewiseError
from likewise.v1 import catalog_pb2, embedding_pb2, hierarchy_pb2, tagging_pb2
from likewise.v1 import search_pb2 as pb
from likewise_domain import related_tables
from likewise_formats.filters import tags_named
from likewise_formats.limits import IMAGE_BYTES
from likewise_gateway.web.downloads import download_table
from likewise_gateway.web.failures import if_ready
from likewise_gateway.web.page_links import GRID_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.views import sentence
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.rpc.encoders import encoders_of

area = Area("/c/{catalog}/search")

_PAGE = 48
_MOST = 1000
_SAMPLES = 4
_MOST_NAMED = 10
_KEPT = (
    "node",
    "node_lens",
    "published",
    "tag",
    "filter",
    "one_per",
    "max_distance",
    "without_duplicates",
)

Found = TypeVar("Found")


class Problem(NamedTuple):
    message: str
    at: int | None


@area.get("")
def by_item(visit: Visit) -> Response:
    if not (ids := list(dict.fromkeys(filter(None, visit.exact("item"))))):
        listing = catalog_pb2.ListItemsRequest(
            text=visit.text("text").strip(),
            page_size=GRID_PAGE,
            page_token=visit.pager.token,
            with_attributes=True,
        )
        reply = visit.rpc.catalog.ListItems(listing)
        return visit.page("search_pick.html", reply=reply, kept=_kept(visit))
    request = pb.SearchSimilarRequest(limit=_limit(visit), filter=_filter(visit))
    if ids[1:]:
        request.item_ids.extend(ids)
    else:
        request.item_id = ids[0]

    def search() -> dict[str, Any]:
        return _results(visit, visit.rpc.search.SearchSimilar(request).matches)

    basket = [*visit.items(ids).values()]
    basket = basket or [visit.rpc.catalog.GetItem(catalog_pb2.GetItemRequest(item_id=ids[0])).item]
    results, problem = _attempt(search)
    return _page(visit, "search_item.html", problem, basket=basket, results=results)


@area.get("/photo")
def photo_form(visit: Visit) -> Response:
    visit.require("reader")
    return _page(visit, "search_photo.html", None)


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
    results = problem = None
    encoders = visit.rpc.embedding.GetEncoders(embedding_pb2.GetEncodersRequest()).encoders
    reads_words = any(encoder.reads == "words" for encoder in encoders_of(encoders))
    if (text := visit.text("text").strip()) and (reads_words or visit.feature_set.text_model):
        request = pb.SearchTextRequest(text=text, limit=_limit(visit), filter=_filter(visit))
        results, problem = _attempt(
            lambda: _results(visit, visit.rpc.search.SearchText(request).matches)
        )
    return _page(visit, "search_words.html", problem, reads_words=reads_words, results=results)


@area.get("/related")
def related(visit: Visit) -> Response:
    """Shows the lists of a few products, as the table will have them."""
    listed = visit.rpc.catalog.ListItems(catalog_pb2.ListItemsRequest(page_size=_SAMPLES)).items
    narrowed, limit = _filter(visit), min(visit.number("limit"), _PAGE)

    def sample(item: catalog_pb2.Item) -> tuple[catalog_pb2.Item, list[catalog_pb2.Item]]:
        request = pb.SearchSimilarRequest(item_id=item.id, limit=limit, filter=narrowed)
        matches = if_ready(lambda: visit.rpc.search.SearchSimilar(request).matches) or ()
        return item, [*visit.items(match.item_id for match in matches).values()]

    samples, problem = _attempt(lambda: [*map(sample, listed)])
    return _page(visit, "search_related.html", problem, samples=samples)


@area.get("/related.csv")
def related_table(visit: Visit) -> Response:
    request = pb.ExportRelatedRequest(limit=visit.number("limit"), filter=_filter(visit))
    lists = (one for part in visit.rpc.search.ExportRelated(request) for one in part.items)
    name, rows = f"{visit.catalog}-related.csv", related_tables.rows_of(lists)
    table, problem = _attempt(lambda: download_table(name, related_tables.HEADER, rows))
    return table or _page(visit, "search_related.html", problem, samples=None)


def _attempt(search: Callable[[], Found]) -> tuple[Found | None, Problem | None]:
    """A mistake is shown beside what was typed, with its place in the filter."""
    try:
        return search(), None
    except LikewiseError as error:
        if error.code.name != "INVALID_ARGUMENT":
            raise
        place = re.match(r"[^:]* at position (\d+):", error.message)
        return None, Problem(sentence(error.message), int(place[1]) - 1 if place else None)


def _page(visit: Visit, template: str, problem: Problem | None, **values: Any) -> Response:
    known = visit.client.items.attribute_types()
    values |= {"problem": problem, "kept": _kept(visit), "attributes": known}
    response = visit.page(template, **values, **_choices(visit))
    response.status_code = 400 if problem else 200
    return response


def _kept(visit: Visit) -> dict[str, str]:
    """What goes along to the other kinds of search."""
    return {name: visit.text(name) for name in _KEPT}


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
    node, cut_off = _node(visit), visit.text("max_distance").strip()
    try:
        max_distance = float(cut_off) if cut_off else None
    except ValueError:
        raise InvalidArgument(f"the distance must be a number, not {cut_off[:40]!r}") from None
    return pb.SearchFilter(
        tags=[tag for tag in visit.texts("tag") if tag.strip()],
        node_id=node.id if node else "",
        published=bool(visit.text("published")),
        expression=visit.text("filter"),
        max_distance=max_distance,
        one_per=visit.text("one_per"),
        without_duplicates=bool(visit.text("without_duplicates")),
    )


def _results(visit: Visit, matches: Sequence[pb.Match]) -> dict[str, Any]:
    start = visit.number("start")
    shown = matches[start : start + _PAGE]
    items = visit.items(match.item_id for match in shown)
    named = [] if matches else [*visit.texts("tag"), *tags_named(visit.text("filter"))]
    tags = [tag for tag in named[:_MOST_NAMED] if tag.strip()]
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
