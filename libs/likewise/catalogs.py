"""Catalogs."""

from collections.abc import Iterator

import grpc

from likewise._base import Part, pages
from likewise.errors import LikewiseError
from likewise.v1 import catalog_pb2 as pb


class Catalogs(Part):
    def create(self, name: str, *, exist_ok: bool = False, title: str = "") -> pb.Catalog:
        if exist_ok:
            try:
                return self.get(name)
            except LikewiseError as error:
                if error.code != grpc.StatusCode.NOT_FOUND:
                    raise
        try:
            request = pb.CreateCatalogRequest(name=name, title=title)
            return self._rpc.catalog.CreateCatalog(request).catalog
        except LikewiseError as error:
            if not exist_ok or error.code != grpc.StatusCode.ALREADY_EXISTS:
                raise
            return self.get(name)

    def get(self, name: str = "") -> pb.Catalog:
        """The named catalog, or the client's own."""
        return self._rpc.catalog.GetCatalog(pb.GetCatalogRequest(catalog=name)).catalog

    def list(self) -> Iterator[pb.Catalog]:
        for page in pages(self._rpc.catalog.ListCatalogs, pb.ListCatalogsRequest()):
            yield from page.catalogs

    def rename(self, name: str, title: str) -> pb.Catalog:
        """Sets what pages call it. Programs and keys go on using `name`."""
        request = pb.UpdateCatalogRequest(catalog=name, title=title)
        return self._rpc.catalog.UpdateCatalog(request).catalog

    def delete(self, name: str) -> None:
        """Deletes a catalog with its items, answers, metrics and trees. Its keys end with it."""
        self._rpc.catalog.DeleteCatalog(pb.DeleteCatalogRequest(name=name))
