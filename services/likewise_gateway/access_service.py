"""AccessService."""

import grpc
from google.protobuf.duration_pb2 import Duration

from likewise.v1 import access_pb2 as pb
from likewise.v1.catalog_pb2 import GetCatalogRequest
from likewise.v1.catalog_pb2_grpc import CatalogServiceStub
from likewise.v1.common_pb2 import ROLE_ADMIN
from likewise_gateway import keys
from likewise_gateway.grants import Caller, current_caller
from likewise_gateway.keyring import Keyring
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.rpc.pages import page_of
from likewise_runtime.storage.records import Records

Call = grpc.ServicerContext


class AccessServicer:
    def __init__(
        self, records: Records, keyring: Keyring, public_url: str, catalogs: CatalogServiceStub
    ) -> None:
        self._catalogs = catalogs
        self._records = records
        self._keyring = keyring
        self._public_url = public_url.rstrip("/")

    def GetCaller(self, request: pb.GetCallerRequest, _: Call) -> pb.GetCallerResponse:
        caller = current_caller.get()
        if caller.via == "invitation":
            self._keyring.require_unused(caller)
        return pb.GetCallerResponse(
            grant=caller.grant,
            keys_required=self._keyring.required,
            key_id=caller.key_id,
            invited=caller.invited,
        )

    def CreateKey(self, request: pb.CreateKeyRequest, _: Call) -> pb.CreateKeyResponse:
        with self._records.write() as sql:
            key, secret = keys.create(sql, self._caller(), request)
        return pb.CreateKeyResponse(key=key, secret=secret)

    def CreateInvitation(
        self, request: pb.CreateInvitationRequest, _: Call
    ) -> pb.CreateInvitationResponse:
        grant = request.grant
        # An admin may be invited in order to create the catalog.
        if grant.role != ROLE_ADMIN and self._caller().reaches(grant.catalogs):
            for name in set(grant.catalogs):
                self._catalogs.GetCatalog(GetCatalogRequest(catalog=name))
        with self._records.write() as sql:
            key, secret = keys.create(sql, self._caller(), request)
        return pb.CreateInvitationResponse(key=key, url=f"{self._public_url}/join/{secret}")

    def ListKeys(self, request: pb.ListKeysRequest, _: Call) -> pb.ListKeysResponse:
        with self._records.read() as sql:
            rows = keys.visible(sql, self._caller())
            part, token = page_of(len(rows), request)
            found = [keys.as_message(sql, row) for row in rows[part]]
        return pb.ListKeysResponse(keys=found, next_page_token=token)

    def RevokeKey(self, request: pb.RevokeKeyRequest, _: Call) -> pb.RevokeKeyResponse:
        with self._records.write() as sql:
            key = keys.revoke(sql, self._caller(), request.key_id)
        self._keyring.forget()
        return pb.RevokeKeyResponse(key=key)

    def CreateSession(self, request: pb.CreateSessionRequest, _: Call) -> pb.CreateSessionResponse:
        secret, seconds = self._keyring.sign_in(self._caller(), request.request_id)
        return pb.CreateSessionResponse(secret=secret, lifetime=Duration(seconds=seconds))

    def DeleteSession(self, request: pb.DeleteSessionRequest, _: Call) -> pb.DeleteSessionResponse:
        self._keyring.sign_out(self._caller(), request.reopen_invitation)
        return pb.DeleteSessionResponse()

    def _caller(self) -> Caller:
        if not self._keyring.required:
            raise FailedPrecondition(
                "keys are off, so everyone on this machine may do everything; "
                "start Likewise with LIKEWISE_ADMIN_KEY set to turn them on"
            )
        return current_caller.get()
