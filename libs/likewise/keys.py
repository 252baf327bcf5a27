"""API keys and invitations."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

import grpc

from likewise._base import Part, pages
from likewise.errors import LikewiseError
from likewise.v1 import access_pb2 as pb
from likewise.v1.common_pb2 import Role

RoleName = Literal["respondent", "reader", "annotator", "editor", "admin"]
Catalogs = Sequence[str] | Literal["*"]
"""Catalogs' names, or "*" for every catalog."""

ROLES: tuple[RoleName, ...] = ("reader", "annotator", "editor", "admin")
"""Each includes the ones before it."""
ALL_ROLES: tuple[RoleName, ...] = ("respondent", *ROLES)
"""A respondent only answers and sorts."""


class Keys(Part):
    def caller(self) -> pb.GetCallerResponse:
        """What this client's key allows."""
        return self._rpc.access.GetCaller(pb.GetCallerRequest())

    def create(
        self,
        name: str,
        role: RoleName,
        catalogs: Catalogs,
        *,
        expires: datetime | None = None,
        rate_limit: float = 0,
    ) -> pb.CreateKeyResponse:
        """The reply's `secret` cannot be shown again."""
        grant = _grant(name, role, catalogs, expires, rate_limit)
        return self._rpc.access.CreateKey(pb.CreateKeyRequest(grant=grant))

    def invite(
        self, name: str, role: RoleName, catalogs: Catalogs, *, expires: datetime | None = None
    ) -> pb.CreateInvitationResponse:
        """The reply's `url` signs one browser in, once and within a week."""
        grant = _grant(name, role, catalogs, expires, 0)
        return self._rpc.access.CreateInvitation(pb.CreateInvitationRequest(grant=grant))

    def list(self) -> Iterator[pb.Key]:
        """Newest first."""
        for page in pages(self._rpc.access.ListKeys, pb.ListKeysRequest()):
            yield from page.keys

    def revoke(self, key_id: str) -> pb.Key:
        return self._rpc.access.RevokeKey(pb.RevokeKeyRequest(key_id=key_id)).key


def role_name(role: int) -> str:
    return Role.Name(Role.ValueType(role)).removeprefix("ROLE_").lower()


def state_name(state: pb.KeyState.ValueType) -> str:
    return pb.KeyState.Name(state).removeprefix("KEY_STATE_").lower()


def catalogs_of(grant: pb.Grant) -> str:
    return "all catalogs" if grant.all_catalogs else ", ".join(grant.catalogs) or "no catalog"


def _grant(
    name: str, role: str, catalogs: Catalogs, expires: datetime | None, rate_limit: float
) -> pb.Grant:
    if role not in ALL_ROLES:
        message = f"{role!r} is not one of {', '.join(ALL_ROLES)}"
        raise LikewiseError(grpc.StatusCode.INVALID_ARGUMENT, message)
    grant = pb.Grant(name=name, role=f"ROLE_{role.upper()}", rate_limit=rate_limit)  # type: ignore[arg-type]
    names = [catalogs] if isinstance(catalogs, str) else [*catalogs]
    if names == ["*"]:
        grant.all_catalogs = True
    else:
        grant.catalogs.extend(names)
    if expires:
        grant.expire_time.FromSeconds(int(expires.timestamp()))
    return grant
