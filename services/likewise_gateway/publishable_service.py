"""The RPCs of StorefrontService that keep its keys."""

import grpc

from likewise.v1 import storefront_pb2 as pb
from likewise.v1.catalog_pb2 import GetCatalogRequest
from likewise.v1.catalog_pb2_grpc import CatalogServiceStub
from likewise_gateway import publishable_keys
from likewise_gateway.grants import current_caller
from likewise_gateway.keyring import Keyring
from likewise_runtime.storage.records import Records

Call = grpc.ServicerContext


class PublishableKeyServicer:
    def __init__(self, records: Records, keyring: Keyring, catalogs: CatalogServiceStub) -> None:
        self._records = records
        self._keyring = keyring
        self._catalogs = catalogs

    def CreatePublishableKey(
        self, request: pb.CreatePublishableKeyRequest, _: Call
    ) -> pb.CreatePublishableKeyResponse:
        self._catalogs.GetCatalog(GetCatalogRequest(catalog=request.catalog))
        with self._records.write("gateway") as sql:
            key = publishable_keys.create(sql, current_caller.get(), request)
        return pb.CreatePublishableKeyResponse(key=key)

    def ListPublishableKeys(
        self, request: pb.ListPublishableKeysRequest, _: Call
    ) -> pb.ListPublishableKeysResponse:
        self._catalogs.GetCatalog(GetCatalogRequest(catalog=request.catalog))
        with self._records.read() as sql:
            found = publishable_keys.listed(sql, request.catalog)
        return pb.ListPublishableKeysResponse(keys=found)

    def UpdatePublishableKey(
        self, request: pb.UpdatePublishableKeyRequest, _: Call
    ) -> pb.UpdatePublishableKeyResponse:
        with self._records.write("gateway") as sql:
            key = publishable_keys.update(sql, current_caller.get(), request)
        self._keyring.forget()
        return pb.UpdatePublishableKeyResponse(key=key)

    def RevokePublishableKey(
        self, request: pb.RevokePublishableKeyRequest, _: Call
    ) -> pb.RevokePublishableKeyResponse:
        with self._records.write("gateway") as sql:
            key = publishable_keys.revoke(sql, request.catalog, request.key)
        self._keyring.forget()
        return pb.RevokePublishableKeyResponse(key=key)
