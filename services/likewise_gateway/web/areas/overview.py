"""A catalog's first page, which leads from import to publishing."""

from starlette.responses import Response

from likewise.v1 import embedding_pb2, hierarchy_pb2, tagging_pb2
from likewise_gateway.web.areas.sorting import questions_left, status_of
from likewise_gateway.web.areas.tree import covers
from likewise_gateway.web.failures import if_ready
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit

area = Area()


@area.get("")
def overview(visit: Visit) -> Response:
    if not visit.may("reader"):
        return visit.done(visit.url("/answer"))
    if not visit.catalog_record.item_count:
        return visit.page("welcome.html")
    root = if_ready(lambda: visit.rpc.hierarchy.GetNode(hierarchy_pb2.GetNodeRequest(page_size=30)))
    tagger = if_ready(lambda: visit.rpc.tagging.GetTagger(tagging_pb2.GetTaggerRequest()).tagger)
    state = if_ready(lambda: visit.rpc.embedding.GetEncoders(embedding_pb2.GetEncodersRequest()))
    status = status_of(visit)
    return visit.page(
        "overview.html",
        root=root,
        tagger=tagger,
        items=covers(visit, root.children if root else []),
        warnings=state.warnings if state else [],
        status=status,
        left=questions_left(status),
    )
