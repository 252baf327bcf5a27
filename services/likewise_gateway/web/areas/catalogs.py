"""Listing, creating and deleting catalogs."""

import re
import unicodedata

from starlette.responses import Response

from likewise.v1 import catalog_pb2 as pb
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


@area.post("/c/{catalog}/delete")
def delete(visit: Visit) -> Response:
    if visit.text("name").strip() != visit.catalog:
        raise InvalidArgument(f"type {visit.catalog} to delete this catalog")
    visit.rpc.catalog.DeleteCatalog(pb.DeleteCatalogRequest(name=visit.catalog))
    return visit.done("/", f"Deleted the catalog {visit.catalog}.")
