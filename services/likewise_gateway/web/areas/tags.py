"""Reviewing tags."""

from collections import defaultdict

from starlette.responses import JSONResponse, Response

from likewise.v1 import catalog_pb2
from likewise.v1 import tagging_pb2 as pb
from likewise_gateway.web.page_links import GRID_PAGE, LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.views import counted
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import InvalidArgument

area = Area()

_COMPLETIONS = 20
_DECISIONS = {
    "accepted": catalog_pb2.TAG_STATE_ACCEPTED,
    "rejected": catalog_pb2.TAG_STATE_REJECTED,
    "withdrawn": catalog_pb2.TAG_STATE_UNSPECIFIED,
}
_VIEWS = {
    "given": [catalog_pb2.TAG_STATE_GIVEN],
    "accepted": [catalog_pb2.TAG_STATE_ACCEPTED],
    "rejected": [catalog_pb2.TAG_STATE_REJECTED],
}


@area.get("/tags")
def summaries(visit: Visit) -> Response:
    request = pb.ListTagSummariesRequest(
        text=visit.text("text").strip(), page_size=LIST_PAGE, page_token=visit.pager.token
    )
    reply = visit.rpc.tagging.ListTagSummaries(request)
    return visit.page("tags.html", reply=reply, renames=visit.client.tags.renames())


@area.get("/tags/names")
def names(visit: Visit) -> Response:
    """Completes a tag that is being typed."""
    request = pb.ListTagSummariesRequest(text=visit.text("text").strip(), page_size=_COMPLETIONS)
    found = visit.rpc.tagging.ListTagSummaries(request).tags
    return JSONResponse([tag.spelling for tag in found if tag.given_count or tag.accepted_count])


@area.get("/tag")
def review(visit: Visit) -> Response:
    view = visit.text("view") if visit.text("view") in _VIEWS else ""
    request = pb.ListTaggedItemsRequest(
        tag=visit.text("tag"),
        states=_VIEWS.get(view),
        page_size=GRID_PAGE,
        page_token=visit.pager.token,
    )
    reply = visit.rpc.tagging.ListTaggedItems(request)
    items = visit.items(scored.item_id for scored in reply.items)
    return visit.page("tag.html", reply=reply, items=items, view=view)


@area.get("/tags/doubtful")
def doubtful(visit: Visit) -> Response:
    request = pb.ListDoubtfulTagsRequest(page_size=GRID_PAGE, page_token=visit.pager.token)
    reply = visit.rpc.tagging.ListDoubtfulTags(request)
    items = visit.items(row.given.item_id for row in reply.tags)
    return visit.page("doubtful.html", reply=reply, items=items)


@area.get("/tags/evidence")
def evidence(visit: Visit) -> Response:
    request = pb.GetTagEvidenceRequest(item_id=visit.text("item"), tag=visit.text("tag"))
    reply = visit.rpc.tagging.GetTagEvidence(request)
    item = visit.rpc.catalog.GetItem(catalog_pb2.GetItemRequest(item_id=request.item_id)).item
    items = visit.items(other.item_id for other in (*reply.supporting, *reply.opposing))
    return visit.page("evidence.html", item=item, tag=request.tag, reply=reply, items=items)


@area.post("/tags/decide")
def decide(visit: Visit) -> Response:
    """The lists `item`, `tag` and `decision` are parallel."""
    ids, tags, decisions = visit.exact("item"), visit.exact("tag"), visit.texts("decision")
    if not len(ids) == len(tags) == len(decisions) or not set(decisions) <= set(_DECISIONS):
        raise InvalidArgument(f"each product needs a tag and one of: {', '.join(_DECISIONS)}")
    batches = defaultdict(list)
    for item_id, tag, decision in zip(ids, tags, decisions, strict=True):
        batches[tag, _DECISIONS[decision]].append(item_id)
    for (tag, state), batch in batches.items():
        request = catalog_pb2.DecideTagsRequest(item_ids=batch, tag=tag, state=state)
        visit.rpc.catalog.DecideTags(request)
    return visit.done(visit.return_url())


@area.get("/tags/merge")
def merge(visit: Visit) -> Response:
    planned = visit.client.tags.preview_rename(visit.text("tag"), visit.text("name"))
    return visit.page("tag_merge.html", rename=planned)


@area.post("/tags/rename")
def rename(visit: Visit) -> Response:
    tag, name = visit.text("tag"), visit.text("name").strip()
    if not visit.text("confirmed") and visit.client.tags.preview_rename(tag, name).merged:
        return visit.done(visit.url("/tags/merge", tag=tag, name=name))
    request = catalog_pb2.RenameTagRequest(tag=tag, new_spelling=name)
    done = visit.rpc.catalog.RenameTag(request).rename
    notice = f"The tag is now “{done.new_spelling}” on {counted(done.held_count, 'product')}."
    return visit.done(visit.url("/tags"), notice)


@area.post("/tags/undo-rename")
def undo_rename(visit: Visit) -> Response:
    undone = visit.client.tags.undo_rename(visit.number("id"))
    return visit.done(visit.url("/tags"), f"“{undone.spelling}” is back.")


@area.post("/tags/node")
def tag_node(visit: Visit) -> Response:
    tag = visit.text("tag").strip()
    node, published = visit.text("node"), bool(visit.text("published"))
    count = visit.client.tags.accept_node(node, tag, published=published)
    notice = f"Tagged {counted(count, 'more product')} “{tag}”."
    return visit.done(visit.url("/tree", node=node, published=published), notice)
