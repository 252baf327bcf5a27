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
from likewise.v1.common_pb2 import ROLE_ADMIN, ROLE_ANNOTATOR, ROLE_RESPONDENT
from likewise.v1.storefront_pb2 import PublishableGrant
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.tables import catalog_deletions

INVITATION_SECONDS = 7 * 24 * 3600

ADMIN_KEY_ID = "admin"
"""Stands for the key in the settings, which has no row."""


@dataclass(frozen=True)
class Caller:
    key_id: str
    grant: pb.Grant
    via: Literal["key", "invitation", "session", "page", "ticket"] = "key"
    """A page presents a publishable key, and a ticket stands in an image's URL."""
    secret: str = field(default="", repr=False)
    invited: bool = False
    publishable: PublishableGrant | None = None

    @property
    def answers_only_as_themselves(self) -> bool:
        return self.grant.role in (ROLE_RESPONDENT, ROLE_ANNOTATOR)

    def reaches(self, catalogs: Collection[str]) -> bool:
        """Whether all of `catalogs` are the caller's. None at all stands for every catalog."""
        mine = self.grant.catalogs
        return self.grant.all_catalogs or (bool(catalogs) and all(c in mine for c in catalogs))


ANYONE = Caller("", pb.Grant(role=ROLE_ADMIN, all_catalogs=True))
"""The caller while keys are off."""

current_caller: ContextVar[Caller] = ContextVar("caller")


def deletions_of(sql: sa.Connection, catalogs: Collection[str]) -> dict[str, int]:
    if not catalogs:
        return {}
    counted = sa.select(catalog_deletions).where(catalog_deletions.c.name.in_(catalogs))
    return {row.name: row.times for row in sql.execute(counted)}


def catalogs_left(sql: sa.Connection, key: sa.Row[Any]) -> list[str]:
    """A grant ends with its catalog, and so does not open a later one of the same name."""
    now = deletions_of(sql, key.catalogs)
    return [name for name in key.catalogs if now.get(name) == key.deletions.get(name)]


def grant_of(sql: sa.Connection, key: sa.Row[Any]) -> pb.Grant:
    return pb.Grant(
        name=key.name,
        role=key.role,
        catalogs=catalogs_left(sql, key),
        all_catalogs=not key.catalogs,
        expire_time=None if key.expires is None else timestamp(key.expires),
        rate_limit=key.rate_limit,
    )


def state_of(key: sa.Row[Any], grant: pb.Grant) -> pb.KeyState.ValueType:
    now = time.time()
    if key.revoked is not None:
        return pb.KEY_STATE_REVOKED
    if key.expires is not None and key.expires <= now:
        return pb.KEY_STATE_EXPIRED
    if not grant.all_catalogs and not grant.catalogs:
        return pb.KEY_STATE_ENDED
    if key.invitation and key.accepted is None:
        in_time = now < (key.open_until or key.created + INVITATION_SECONDS)
        return pb.KEY_STATE_INVITED if in_time else pb.KEY_STATE_EXPIRED
    return pb.KEY_STATE_ACTIVE


def hashed(secret: str) -> str:
    """Secrets hold 256 random bits, so a slow hash would add nothing but latency."""
    return hashlib.sha256(secret.encode()).hexdigest()


def derived(secret: str, *purpose: str) -> str:
    """A new secret that only a holder of `secret` can make again: a retry needs no stored copy."""
    digest = hmac.digest(secret.encode(), "\0".join(purpose).encode(), "sha256")
    return base64.b32encode(digest).decode().rstrip("=").lower()
