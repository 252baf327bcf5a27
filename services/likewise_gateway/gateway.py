"""Puts the gateway's gRPC side together."""

from collections.abc import Callable, Mapping

import grpc

from likewise.stubs import SERVICES, Stubs, descriptor_of
from likewise.v1 import catalog_pb2 as pb
from likewise.v1.catalog_pb2_grpc import CatalogServiceStub
from likewise_gateway import publishable_keys
from likewise_gateway.access_service import AccessServicer
from likewise_gateway.change_service import ChangeServicer
from likewise_gateway.grants import current_caller
from likewise_gateway.keyring import Keyring
from likewise_gateway.node_items import NodeItems
from likewise_gateway.policy import Policy
from likewise_gateway.proxy import forwarders
from likewise_gateway.publishable_service import PublishableKeyServicer
from likewise_gateway.searches import Searches
from likewise_gateway.storefront import StorefrontServicer
from likewise_runtime.operations.servicer import OperationServicer
from likewise_runtime.rpc.handlers import Handlers, handlers_of
from likewise_runtime.rpc.pages import page_of
from likewise_runtime.rpc.server import Server
from likewise_runtime.settings import Settings
from likewise_runtime.storage.records import Records


def start_gateway(
    server: Server,
    settings: Settings,
    records: Records,
    channel_to: Callable[[str], grpc.Channel],
    direct: Mapping[str, Handlers],
) -> None:
    """`channel_to` gives each service's `peer_channel`. RPCs in `direct` are not forwarded."""
    keyring = Keyring(records, settings.admin_key.get_secret_value())
    services = {}
    for name in SERVICES:
        public, near = forwarders(name, channel_to(name)), direct.get(name, {})
        services[descriptor_of(name)] = {rpc: near.get(rpc, far) for rpc, far in public.items()}
    for name in ("webhooks", "sources"):
        services[descriptor_of(name)] = forwarders(name, channel_to("catalog"))
    peers = Stubs(channel_to)
    search = services[descriptor_of("search")]
    search |= Searches(peers, search, NodeItems(peers, direct.get("hierarchy", {}))).handlers()
    catalog = services[descriptor_of("catalog")]
    photos_at = settings.storefront_url or settings.public_url
    served_here = [
        ("operations", OperationServicer(records)),
        ("access", AccessServicer(records, keyring, settings.public_url, peers.catalog)),
        ("changes", ChangeServicer(records, peers.catalog, server.stopping)),
        ("catalog", _OwnCatalogs(peers.catalog, keyring, records)),
        ("storefront", StorefrontServicer(peers, search, catalog, keyring, photos_at)),
        ("storefront", PublishableKeyServicer(records, keyring, peers.catalog)),
    ]
    for name, servicer in served_here:
        service = descriptor_of(name)
        services[service] = services.get(service, {}) | handlers_of(service, servicer)
    server.start(services, Policy(keyring, settings.rate_limit).guard)


class _OwnCatalogs:
    def __init__(self, catalogs: CatalogServiceStub, keyring: Keyring, records: Records) -> None:
        self._records = records
        self._catalogs = catalogs
        self._keyring = keyring

    def DeleteCatalog(
        self, request: pb.DeleteCatalogRequest, _: grpc.ServicerContext
    ) -> pb.DeleteCatalogResponse:
        """Its grants end with it, at once on this gateway."""
        try:
            reply = self._catalogs.DeleteCatalog(request)
        finally:
            self._keyring.forget()
        with self._records.write("gateway") as sql:
            publishable_keys.forget_deleted(sql, request.name)
        return reply

    def ListCatalogs(
        self, request: pb.ListCatalogsRequest, _: grpc.ServicerContext
    ) -> pb.ListCatalogsResponse:
        """Filtering the service's pages would not do: a page token holds a catalog's name."""
        grant = current_caller.get().grant
        if grant.all_catalogs:
            return self._catalogs.ListCatalogs(request)
        found = [catalog for name in grant.catalogs if (catalog := self._get(name))]
        part, token = page_of(len(found), request)
        return pb.ListCatalogsResponse(catalogs=found[part], next_page_token=token)

    def _get(self, name: str) -> pb.Catalog | None:
        try:
            return self._catalogs.GetCatalog(pb.GetCatalogRequest(catalog=name)).catalog
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.NOT_FOUND:
                raise
            return None
