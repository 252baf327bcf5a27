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

_FOUND = 18
_MOST_BRANCHES = 2000
"""Each is two fields of a form, which takes 5,000."""


def covers(
    visit: Visit, groups: Iterable[pb.TreeNode | pb.DendrogramTip]
) -> dict[str, catalog_pb2.Item]:
    return visit.items(item for group in groups for item in group.representative_item_ids)


def _is_published(visit: Visit) -> bool:
    return bool(visit.text("published"))


def get_node(visit: Visit, node_id: str, children: int = 1, token: str = "") -> pb.GetNodeResponse:
    """A node may have thousands of children, and most pages show none."""
    request = pb.GetNodeRequest(
        node_id=node_id, published=_is_published(visit), page_size=children, page_token=token
    )
    return visit.rpc.hierarchy.GetNode(request)


@area.get("")
def browse(visit: Visit) -> Response:
    published = _is_published(visit)
    try:
        place = get_node(visit, visit.text("node"), GRID_PAGE)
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
    return visit.page(
        "tree.html",
        place=place,
        covers=covers(visit, place.children),
        items=visit.items(listed.item_ids).values(),
        placements={at.item_id: at for at in placed},
        next_token=listed.next_page_token,
        last_edit=_last_edit(visit),
    )


def _last_edit(visit: Visit) -> pb.TreeEdit | None:
    return next(iter(visit.rpc.hierarchy.ListEdits(pb.ListEditsRequest(page_size=1)).edits), None)


def _named(
    visit: Visit, text: str, count: int, token: str = ""
) -> tuple[list[tuple[pb.TreeNode, list[pb.TreeNode]]], str]:
    """Nodes at any depth, each with those above it, and the token for more."""
    request = pb.ListNodesRequest(
        text=text, published=_is_published(visit), page_size=count, page_token=token
    )
    found = visit.rpc.hierarchy.ListNodes(request)
    places = [get_node(visit, node.id) for node in found.nodes]
    return [(place.node, place.ancestors[1:]) for place in places], found.next_page_token


@area.get("/groups")
def groups(visit: Visit) -> Response:
    """All of a node's children, or the nodes that match a text."""
    if text := visit.text("text").strip():
        place, (found, token) = get_node(visit, ""), _named(visit, text, _FOUND, visit.pager.token)
        found = [(node, path) for node, path in found if node.depth]
    else:
        place = get_node(visit, visit.text("node"), GRID_PAGE, visit.pager.token)
        found, token = [(child, []) for child in place.children], place.next_page_token
    items = covers(visit, (node for node, _ in found))
    return visit.page("tree_groups.html", place=place, groups=found, covers=items, next_token=token)


@area.get("/targets")
def targets(visit: Visit) -> Response:
    """Where to move something: a node and its children, or the nodes that match a text."""
    if text := visit.text("text").strip():
        place, (rows, more) = None, _named(visit, text, _FOUND)
    else:
        place = get_node(visit, visit.text("node"), GRID_PAGE)
        rows, more = [(node, []) for node in (place.node, *place.children)], place.next_page_token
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
    place, last_edit = get_node(visit, ""), _last_edit(visit)
    page = partial(visit.page, "tree_review.html", place=place, show=show, last_edit=last_edit)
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
