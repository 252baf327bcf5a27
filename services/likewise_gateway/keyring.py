"""Finds the caller that a secret stands for, and begins and ends sessions."""

import hmac
import secrets
import time
from typing import Any, Literal

import sqlalchemy as sa

from likewise.v1 import access_pb2 as pb
from likewise.v1.common_pb2 import ROLE_ADMIN
from likewise_gateway import image_tickets, publishable_keys
from likewise_gateway.grants import (
    ADMIN_KEY_ID,
    Caller,
    derived,
    grant_of,
    hashed,
    state_of,
)
from likewise_gateway.tables import keys, sessions
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.rpc.caller import PermissionDenied, Unauthenticated
from likewise_runtime.storage.records import Records

TRUST_SECONDS = 2.0
"""How long a looked-up secret is believed, and so how late another replica sees a revocation."""

_DAY_S = 24 * 3600
_SESSION_S = {"key": 14 * _DAY_S, "invitation": 180 * _DAY_S}
_SESSIONS_PER_KEY = 100
_MOST_REMEMBERED = 10_000

_ADMIN = pb.Grant(name="admin", role=ROLE_ADMIN, all_catalogs=True)
_USED = "this invitation has been used; ask for a new one"


class Keyring:
    def __init__(self, records: Records, admin_key: str) -> None:
        self._records = records
        self._admin_key = admin_key
        self._known: dict[str, tuple[float, Caller]] = {}

    @property
    def required(self) -> bool:
        return bool(self._admin_key)

    def caller(self, secret: str) -> Caller:
        if not secret:
            raise Unauthenticated(
                "this gateway needs an API key: set LIKEWISE_API_KEY, "
                "or send the header 'authorization: Bearer KEY'"
            )
        digest, now, known = hashed(secret), time.monotonic(), self._known
        if (entry := known.get(digest)) and now < entry[0]:
            return entry[1]
        caller = self._look_up(secret)
        if len(known) >= _MOST_REMEMBERED:
            known.clear()
        known[digest] = now + TRUST_SECONDS, caller
        return caller

    def key_for_images(self, caller: Caller, catalog: str) -> str:
        """What an image's URL may carry, since everyone who sees the page can read it."""
        if caller.via == "page":
            return caller.secret
        if not self.required:
            return ""
        return image_tickets.ticket_for(self._admin_key, caller.key_id, catalog)

    def forget(self) -> None:
        """Makes a revocation count at once. A look-up under way writes to the old dictionary."""
        self._known = {}

    def sign_in(self, caller: Caller, request_id: str) -> tuple[str, int]:
        """A new session's secret and its lifetime in seconds. An invitation is used up."""
        if caller.via == "session":
            raise PermissionDenied("a session cannot be prolonged; sign in with a key")
        secret = f"lws_{derived(caller.secret, 'session', request_id or secrets.token_hex(16))}"
        digest, now = self._session_hash(secret, caller.key_id), time.time()
        lifetime = _SESSION_S[caller.via]
        with self._records.write() as sql:
            if sql.execute(sa.select(sessions).filter_by(hash=digest)).first():
                return secret, lifetime
            if caller.via == "invitation":
                accept = keys.update().filter_by(id=caller.key_id, accepted=None)
                if not sql.execute(accept.values(accepted=now)).rowcount:
                    raise Unauthenticated(_USED)
            row = {"hash": digest, "key_id": caller.key_id, "expires": now + lifetime}
            sql.execute(sessions.insert().values(row))
            own = sa.select(sessions.c.hash).filter_by(key_id=caller.key_id)
            surplus = own.order_by(sessions.c.expires.desc()).offset(_SESSIONS_PER_KEY)
            over = (sessions.c.expires < now) | sessions.c.hash.in_(sql.scalars(surplus).all())
            sql.execute(sessions.delete().where(over))
        return secret, lifetime

    def sign_out(self, caller: Caller, reopen_invitation: bool = False) -> None:
        if caller.via != "session":
            raise FailedPrecondition("this is a key and not a session; an admin can revoke it")
        digest = self._session_hash(caller.secret, caller.key_id)
        with self._records.write() as sql:
            end = sessions.delete().filter_by(hash=digest).returning(sessions.c.expires)
            if (expires := sql.scalar(end)) and reopen_invitation:
                reopen = keys.update().filter_by(id=caller.key_id, invitation=True)
                sql.execute(reopen.values(accepted=None, open_until=expires))
        self.forget()

    def require_unused(self, caller: Caller) -> None:
        with self._records.read() as sql:
            if sql.scalar(sa.select(keys.c.accepted).filter_by(id=caller.key_id)) is not None:
                raise Unauthenticated(_USED)

    def _look_up(self, secret: str) -> Caller:
        if hmac.compare_digest(secret.encode(), self._admin_key.encode()):
            return Caller(ADMIN_KEY_ID, _ADMIN, "key", secret)
        with self._records.read() as sql:
            if secret.startswith(publishable_keys.PREFIX):
                return publishable_keys.caller_of(sql, secret)
            if secret.startswith(image_tickets.PREFIX):
                return self._ticket_holder(sql, secret)
            if not secret.startswith("lws_"):
                key, grant = _working(sql, hash=hashed(secret))
                via: Literal["invitation", "key"] = "invitation" if key.invitation else "key"
                return Caller(key.id, grant, via, secret, key.invitation)
            either = sessions.c.hash.in_([hashed(secret), self._session_hash(secret, ADMIN_KEY_ID)])
            found = sa.select(sessions).where(either, sessions.c.expires > time.time())
            session = sql.execute(found).first()
            if session is None or session.hash != self._session_hash(secret, session.key_id):
                raise Unauthenticated("this session has ended; sign in again")
            if session.key_id == ADMIN_KEY_ID:
                return Caller(ADMIN_KEY_ID, _ADMIN, "session", secret)
            key, grant = _working(sql, id=session.key_id)
        return Caller(key.id, grant, "session", secret, key.invitation)

    def _ticket_holder(self, sql: sa.Connection, ticket: str) -> Caller:
        """It has no role, and ends with the key that it was made for."""
        key_id, catalog = image_tickets.holder_of(self._admin_key, ticket)
        grant = _ADMIN if key_id == ADMIN_KEY_ID else _working(sql, id=key_id)[1]
        if not Caller(key_id, grant).reaches([catalog]):
            raise Unauthenticated("this image URL ended when its catalog was deleted")
        photos = pb.Grant(name="this image URL", catalogs=[catalog], rate_limit=grant.rate_limit)
        return Caller(key_id, photos, "ticket", ticket)

    def _session_hash(self, secret: str, key_id: str) -> str:
        """Changing the admin key in the settings ends its sessions."""
        return hashed(derived(self._admin_key, secret) if key_id == ADMIN_KEY_ID else secret)


def _working(sql: sa.Connection, **which: str) -> tuple[sa.Row[Any], pb.Grant]:
    key = sql.execute(sa.select(keys).filter_by(**which)).first()
    if key is None:
        raise Unauthenticated("this gateway does not know this key or invitation")
    grant = grant_of(sql, key)
    what, state = "invitation" if key.invitation else "key", state_of(key, grant)
    if state == pb.KEY_STATE_REVOKED:
        raise Unauthenticated(f"this {what} was revoked")
    if state == pb.KEY_STATE_EXPIRED:
        raise Unauthenticated(f"this {what} has expired")
    if state == pb.KEY_STATE_ENDED:
        raise Unauthenticated(f"this {what} ended when its catalog was deleted")
    return key, grant
