"""Listing, creating and deleting catalogs."""

import itertools
import re
from collections.abc import Container

from anyascii import anyascii
from starlette.responses import Response

from likewise.v1 import catalog_pb2 as pb
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import AlreadyExists, InvalidArgument
from likewise_runtime.names import checked_title

area = Area("")


def slug(text: str) -> str:
    """Typed text of any script, as the name of a catalog or lens."""
    return re.sub(r"[^a-z0-9_-]+", "-", anyascii(text).lower().replace("'", ""))[:63].strip("-_")


def free_name(stem: str, taken: Container[str]) -> str:
    names = itertools.chain([stem], (f"{stem[:56]}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


@area.get("/")
def catalogs(visit: Visit) -> Response:
    request = pb.ListCatalogsRequest(page_size=12, page_token=visit.pager.token)
    reply = visit.rpc.catalog.ListCatalogs(request)
    samples = {
        catalog.name: visit.rpc.catalog.ListItems(
            pb.ListItemsRequest(catalog=catalog.name, page_size=6)
        ).items
        if visit.may("reader")
        else []
        for catalog in reply.catalogs
    }
    return visit.page("catalogs.html", reply=reply, samples=samples)


@area.post("/catalogs")
def create(visit: Visit) -> Response:
    title = checked_title(visit.text("name"))
    if not (stem := slug(title)):
        raise InvalidArgument("a catalog's name needs a letter or a digit")
    name = free_name(stem, _names_unless_called(visit, title))
    visit.client.catalogs.create(name, title="" if title == name else title)
    return visit.done(f"/c/{name}")


@area.post("/c/{catalog}/rename")
def rename(visit: Visit) -> Response:
    title = checked_title(visit.text("title"))
    _names_unless_called(visit, title, visit.catalog)
    visit.client.catalogs.rename(visit.catalog, title)
    return visit.done(visit.url(), "Renamed the catalog.")


def _names_unless_called(visit: Visit, title: str, own: str = "") -> set[str]:
    """The catalogs' names. Two that read the same could not be told apart."""
    visit.require("admin")
    others = [catalog for catalog in visit.client.catalogs.list() if catalog.name != own]
    if any((other.title or other.name).casefold() == title.casefold() for other in others):
        raise AlreadyExists(f"the catalog {title!r} already exists")
    return {other.name for other in others}


@area.post("/c/{catalog}/delete")
def delete(visit: Visit) -> Response:
    title = visit.catalog_record.title or visit.catalog
    if visit.text("name").strip() not in (visit.catalog, title):
        raise InvalidArgument(f"type {title!r} to delete this catalog")
    visit.rpc.catalog.DeleteCatalog(pb.DeleteCatalogRequest(name=visit.catalog))
    return visit.done("/", f"Deleted the catalog {title}.")
