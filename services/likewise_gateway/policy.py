"""Decides each call from its RPC's `role` option and the catalog that its request names."""

import math
import threading
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor

from likewise.keys import role_name
from likewise.stubs import RETRY_HEADER
from likewise.v1 import common_pb2
from likewise.v1.common_pb2 import ROLE_ADMIN, ROLE_ANNOTATOR, ROLE_READER, ROLE_RESPONDENT
from likewise_gateway import publishable_keys, shoppers
from likewise_gateway.grants import ADMIN_KEY_ID, ANYONE, Caller, current_caller
from likewise_gateway.keyring import Keyring
from likewise_gateway.rate_limits import RateLimits
from likewise_runtime.errors import FailedPrecondition, ResourceExhausted
from likewise_runtime.rpc.caller import (
    KEYS_EXPECTED_HEADER,
    Metadata,
    PermissionDenied,
    Unauthenticated,
    bearer_of,
)
from likewise_runtime.rpc.handlers import Behaviour, Guarded, parser_of
from likewise_runtime.rpc.server import REFLECTION

_CATALOG_FIELDS = {"CreateCatalog": "name", "DeleteCatalog": "name"}
_MIND_THE_SCOPE_THEMSELVES = ("ListCatalogs", "AccessService", REFLECTION.name)
_FOR_THE_INVITED = ("GetCaller", "CreateSession")
_LONGEST_WAIT_S = 86_400
STREAMS_PER_KEY = 32


def role_of(method: MethodDescriptor) -> int:
    if method.containing_service is REFLECTION:
        return ROLE_READER
    role: int = method.GetOptions().Extensions[common_pb2.role]
    return role


class Policy:
    def __init__(self, keyring: Keyring, rate_limit: float) -> None:
        self._keyring = keyring
        self._rate_limit = rate_limit
        self._limits = RateLimits()
        self._streams: dict[str, threading.Semaphore] = {}

    def guard(self, method: MethodDescriptor, behaviour: Behaviour) -> Guarded:
        role, check = role_of(method), _request_check(method)

        def guarded(read: Callable[[], Any], call: grpc.ServicerContext, metadata: Metadata) -> Any:
            if not ROLE_READER <= role <= ROLE_ADMIN:
                raise PermissionDenied(f"{method.name} is not for clients")
            secret = bearer_of(metadata)
            if not self._keyring.required:
                if KEYS_EXPECTED_HEADER in metadata:
                    raise FailedPrecondition(
                        "LIKEWISE_ADMIN_KEY is set for the HTTP port, but not for the gateway"
                    )
                if not secret.startswith(publishable_keys.PREFIX):
                    current_caller.set(ANYONE)
                    return behaviour(read(), call)
            caller = self._keyring.caller(secret)
            if caller.via in ("page", "ticket"):
                shoppers.admit(caller, method, role, metadata)
                self._throttle(caller, call, *shoppers.charge_for(caller, method))
            else:
                self._throttle(caller, call, caller.key_id)
                _require_role(caller, method, role)
            if method.client_streaming or method.server_streaming:
                self._count_stream(caller, call)
            current_caller.set(caller)
            request = read()
            if method.client_streaming:
                request = (check(caller, data) for data in self._while_valid(caller, request))
            else:
                request = check(caller, request)
            reply = behaviour(request, call)
            return self._while_valid(caller, reply) if method.server_streaming else reply

        return guarded

    def _while_valid(self, caller: Caller, messages: Iterator[bytes]) -> Iterator[bytes]:
        """A stream does not outlive its key."""
        for message in messages:
            self._keyring.caller(caller.secret)
            yield message

    def _count_stream(self, caller: Caller, call: grpc.ServicerContext) -> None:
        """Each open stream holds one of the gateway's threads."""
        if caller.key_id == ADMIN_KEY_ID:
            return
        places = self._streams.setdefault(caller.key_id, threading.Semaphore(STREAMS_PER_KEY))
        if not places.acquire(blocking=False):
            call.set_trailing_metadata(((RETRY_HEADER, "1000"),))
            raise ResourceExhausted(f"this key has {STREAMS_PER_KEY} streams open; close some")
        if not call.add_callback(places.release):
            places.release()

    def _throttle(
        self, caller: Caller, call: grpc.ServicerContext, bucket: str, cost: float = 1
    ) -> None:
        rate = caller.grant.rate_limit or self._rate_limit
        if not rate or bucket == ADMIN_KEY_ID:
            return
        if wait := min(self._limits.wait_of(bucket, rate, cost), _LONGEST_WAIT_S):
            call.set_trailing_metadata(((RETRY_HEADER, str(math.ceil(wait * 1000))),))
            raise ResourceExhausted(
                f"this key is over its limit of {rate:g} calls a second; try again in {wait:.2g} s"
            )


def _require_role(caller: Caller, method: MethodDescriptor, role: int) -> None:
    if caller.via == "invitation" and method.name not in _FOR_THE_INVITED:
        raise Unauthenticated("this is an invitation and not a key; open its link in a browser")
    if caller.grant.role == ROLE_RESPONDENT:
        if not method.GetOptions().Extensions[common_pb2.for_respondents]:
            raise PermissionDenied(
                f"this needs the role {role_name(role)}, "
                f"and {caller.grant.name!r} can only answer and sort"
            )
    elif caller.grant.role < role:
        raise PermissionDenied(
            f"this needs the role {role_name(role)}, "
            f"and {caller.grant.name!r} has the role {role_name(caller.grant.role)}"
        )


def _request_check(method: MethodDescriptor) -> Callable[[Caller, bytes], bytes]:
    """Checks one request, and gives the bytes to pass on."""
    if {method.name, method.containing_service.name}.intersection(_MIND_THE_SCOPE_THEMSELVES):
        return lambda _, data: data
    parse, fields = parser_of(method), method.input_type.fields_by_name
    catalog_field = _CATALOG_FIELDS.get(method.name, "catalog")
    answers = role_of(method) == ROLE_ANNOTATOR and "annotator" in fields

    def check(caller: Caller, data: bytes) -> bytes:
        grant = caller.grant
        if grant.all_catalogs and not answers:
            return data
        request = parse(data)
        # An RPC that names no catalog is only for those who have them all.
        named = [getattr(request, catalog_field)] if catalog_field in fields else []
        if not caller.reaches(named):
            raise PermissionDenied(
                f"{grant.name!r} has access only to {', '.join(grant.catalogs)}"
                + "".join(f", and not to the catalog {name!r}" for name in named)
            )
        if not answers:
            return data
        request.annotator = request.annotator.strip() or grant.name
        if caller.answers_only_as_themselves and request.annotator != grant.name:
            raise PermissionDenied(f"{grant.name!r} cannot answer as {request.annotator!r}")
        signed: bytes = request.SerializeToString()
        return signed

    return check
