"""Browsing a taxonomy."""

from collections.abc import Iterable
from functools import partial
from itertools import islice

from starlette.responses import Response

from likewise.errors import LikewiseError
from likewise.trees import REVIEWS
from likewise.v1 import catalog_pb2
from likewise.v1 import hierarchy_pb2 as pb
from likewise_gateway.web.downloads import download
from likewise_gateway.web.page_links import GRID_PAGE, LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit

area = Area("/c/{catalog}/tree")

_MOST_BRANCHES = 2000
"""Each is two fields of a form, which takes 5,000."""


def covers(
    visit: Visit, groups: Iterable[pb.TreeNode | pb.DendrogramTip]
) -> dict[str, catalog_pb2.Item]:
    return visit.items(item for group in groups for item in group.representative_item_ids)


def _is_published(visit: Visit) -> bool:
    return bool(visit.text("published"))


def get_node(visit: Visit, node_id: str) -> pb.GetNodeResponse:
    request = pb.GetNodeRequest(node_id=node_id, published=_is_published(visit))
    return visit.rpc.hierarchy.GetNode(request)


@area.get("")
def browse(visit: Visit) -> Response:
    published = _is_published(visit)
    try:
        place = get_node(visit, visit.text("node"))
    except LikewiseError as error:
        if error.code.name != "NOT_FOUND" or not visit.text("node"):
            raise
        notice = "That group is not in this version of the taxonomy."
        return visit.done(visit.url("/tree", published=published), notice)
    request = pb.ListNodeItemsRequest(
        node_id=place.node.id,
        published=published,
        page_size=GRID_PAGE,
        page_token=visit.pager.token,
    )
    listed = visit.rpc.hierarchy.ListNodeItems(request)
    placed = visit.client.tree.placements(listed.item_ids, published=published)
    latest = visit.rpc.hierarchy.ListEdits(pb.ListEditsRequest(page_size=1)).edits
    return visit.page(
        "tree.html",
        place=place,
        covers=covers(visit, place.children),
        items=visit.items(listed.item_ids).values(),
        placements={at.item_id: at for at in placed},
        next_token=listed.next_page_token,
        last_edit=latest[0] if latest else None,
    )


@area.get("/targets")
def targets(visit: Visit) -> Response:
    """Where to move something: a node and its children, or the nodes that match a text."""
    if text := visit.text("text").strip():
        found = visit.rpc.hierarchy.ListNodes(pb.ListNodesRequest(text=text, page_size=12))
        places = [get_node(visit, node.id) for node in found.nodes]
        rows = [(place.node, place.ancestors[1:]) for place in places]
        place, more = None, bool(found.next_page_token)
    else:
        place, more = get_node(visit, visit.text("node")), False
        rows = [(node, []) for node in (place.node, *place.children)]
    items = covers(visit, (node for node, _ in rows))
    return visit.fragment("_targets.html", place=place, rows=rows, covers=items, more=more)


@area.get("/start")
def start(visit: Visit) -> Response:
    branches: list[tuple[pb.CategoryBranch, list[pb.CategoryBranch]]] = []
    for branch in islice(visit.client.tree.categories(max_depth=2), _MOST_BRANCHES):
        if len(branch.path.levels) == 1:
            branches.append((branch, []))
        else:
            branches[-1][1].append(branch)
    return visit.page("tree_start.html", place=get_node(visit, ""), branches=branches)


@area.get("/review")
def review(visit: Visit) -> Response:
    show = visit.text("show") if visit.text("show") in (*REVIEWS, "groups") else "misfiled"
    page = partial(visit.page, "tree_review.html", place=get_node(visit, ""), show=show)
    if show == "groups":
        offers = visit.client.tree.offers()
        return page(reply=offers, items=covers(visit, offers.new_categories))
    request = pb.ListReviewItemsRequest(
        kind=REVIEWS[show], page_size=LIST_PAGE, page_token=visit.pager.token
    )
    reply = visit.rpc.hierarchy.ListReviewItems(request)
    return page(reply=reply, items=visit.items(row.item_id for row in reply.items))


@area.get("/dendrogram")
def dendrogram(visit: Visit) -> Response:
    place = get_node(visit, visit.text("node"))
    request = pb.GetDendrogramRequest(
        node_id=place.node.id, published=place.tree.published, max_tips=visit.number("tips", 20)
    )
    drawing = visit.rpc.hierarchy.GetDendrogram(request)
    return visit.page(
        "dendrogram.html",
        place=place,
        drawing=drawing,
        tips=request.max_tips,
        tallest=max((join.height for join in drawing.joins), default=0) or 1,
        covers=covers(visit, drawing.tips),
    )


@area.get("/dendrogram.svg")
def dendrogram_file(visit: Visit) -> Response:
    request = pb.ExportDendrogramRequest(
        node_id=visit.text("node"), published=_is_published(visit), max_tips=visit.number("tips")
    )
    svg = visit.rpc.hierarchy.ExportDendrogram(request).svg
    return download(f"{visit.catalog}-dendrogram.svg", "image/svg+xml", [svg])


@area.get("/disagreements")
def disagreements(visit: Visit) -> Response:
    place = get_node(visit, visit.text("node"))
    request = pb.ListDisagreementsRequest(
        node_id=place.node.id,
        published=place.tree.published,
        page_size=15,
        page_token=visit.pager.token,
    )
    reply = visit.rpc.hierarchy.ListDisagreements(request)
    items = visit.items(item for row in reply.disagreements for item in row.item_ids)
    return visit.page("disagreements.html", place=place, reply=reply, items=items)
