"""The list of catalogs, and each one's overview."""

import re
import unicodedata

from starlette.responses import Response

from likewise.v1 import catalog_pb2 as pb
from likewise.v1 import embedding_pb2, hierarchy_pb2, tagging_pb2
from likewise_gateway.web.areas.tree import covers
from likewise_gateway.web.failures import if_ready
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import InvalidArgument

area = Area("")


def slug(text: str) -> str:
    """What is left of typed text in the name of a catalog or lens."""
    plain = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9_-]+", "-", plain).strip("-_")


@area.get("/")
def catalogs(visit: Visit) -> Response:
    request = pb.ListCatalogsRequest(page_size=12, page_token=visit.pager.token)
    reply = visit.rpc.catalog.ListCatalogs(request)
    samples = {
        catalog.name: visit.rpc.catalog.ListItems(
            pb.ListItemsRequest(catalog=catalog.name, page_size=6)
        ).items
        for catalog in reply.catalogs
    }
    return visit.page("catalogs.html", reply=reply, samples=samples)


@area.post("/catalogs")
def create(visit: Visit) -> Response:
    if not (name := slug(visit.text("name"))):
        raise InvalidArgument("a catalog's name needs a letter from a to z or a digit")
    visit.rpc.catalog.CreateCatalog(pb.CreateCatalogRequest(name=name))
    return visit.done(f"/c/{name}")


@area.get("/c/{catalog}")
def overview(visit: Visit) -> Response:
    if not visit.catalog_record.item_count:
        return visit.page("welcome.html")
    root = if_ready(lambda: visit.rpc.hierarchy.GetNode(hierarchy_pb2.GetNodeRequest()))
    tagger = if_ready(lambda: visit.rpc.tagging.GetTagger(tagging_pb2.GetTaggerRequest()).tagger)
    items = covers(visit, root.children if root else [])
    state = if_ready(lambda: visit.rpc.embedding.GetEncoders(embedding_pb2.GetEncodersRequest()))
    warnings = state.warnings if state else []
    return visit.page("overview.html", root=root, tagger=tagger, items=items, warnings=warnings)


@area.post("/c/{catalog}/delete")
def delete(visit: Visit) -> Response:
    if visit.text("name").strip() != visit.catalog:
        raise InvalidArgument(f"type {visit.catalog} to delete this catalog")
    visit.rpc.catalog.DeleteCatalog(pb.DeleteCatalogRequest(name=visit.catalog))
    return visit.done("/", f"Deleted the catalog {visit.catalog}.")
