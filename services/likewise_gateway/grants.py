"""What a caller may do, and the secrets that stand for it."""

import base64
import hashlib
import hmac
import time
from collections.abc import Collection
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from likewise.v1 import access_pb2 as pb
from likewise.v1.common_pb2 import ROLE_ADMIN
from likewise_runtime.operations.rows import timestamp

INVITATION_SECONDS = 7 * 24 * 3600

ADMIN_KEY_ID = "admin"
"""Stands for the key in the settings, which has no row."""


@dataclass(frozen=True)
class Caller:
    key_id: str
    grant: pb.Grant
    via: Literal["key", "invitation", "session"] = "key"
    secret: str = field(default="", repr=False)

    def reaches(self, catalogs: Collection[str]) -> bool:
        """Whether all of `catalogs` are the caller's. None at all stands for every catalog."""
        mine = self.grant.catalogs
        return self.grant.all_catalogs or (bool(catalogs) and all(c in mine for c in catalogs))


ANYONE = Caller("", pb.Grant(role=ROLE_ADMIN, all_catalogs=True))
"""The caller while keys are off."""

current_caller: ContextVar[Caller] = ContextVar("caller")


def grant_of(key: sa.Row[Any]) -> pb.Grant:
    return pb.Grant(
        name=key.name,
        role=key.role,
        catalogs=key.catalogs,
        all_catalogs=not key.catalogs,
        expire_time=None if key.expires is None else timestamp(key.expires),
        rate_limit=key.rate_limit,
    )


def state_of(key: sa.Row[Any]) -> pb.KeyState.ValueType:
    now = time.time()
    if key.revoked is not None:
        return pb.KEY_STATE_REVOKED
    if key.expires is not None and key.expires <= now:
        return pb.KEY_STATE_EXPIRED
    if key.invitation and key.accepted is None:
        in_time = now < key.created + INVITATION_SECONDS
        return pb.KEY_STATE_INVITED if in_time else pb.KEY_STATE_EXPIRED
    return pb.KEY_STATE_ACTIVE


def hashed(secret: str) -> str:
    """Secrets hold 256 random bits, so a slow hash would add nothing but latency."""
    return hashlib.sha256(secret.encode()).hexdigest()


def derived(secret: str, *purpose: str) -> str:
    """A new secret that only a holder of `secret` can make again: a retry needs no stored copy."""
    digest = hmac.digest(secret.encode(), "\0".join(purpose).encode(), "sha256")
    return base64.b32encode(digest).decode().rstrip("=").lower()
