"""Creating, listing and revoking keys and invitations."""

import math
import secrets
import time
from typing import Any

import sqlalchemy as sa

from likewise.v1 import access_pb2 as pb
from likewise.v1.common_pb2 import ROLE_ADMIN, ROLE_READER, ROLE_RESPONDENT
from likewise_gateway.grants import (
    Caller,
    catalogs_left,
    deletions_of,
    derived,
    grant_of,
    hashed,
    state_of,
)
from likewise_gateway.tables import keys, sessions
from likewise_runtime.errors import InvalidArgument, NotFound
from likewise_runtime.names import check_name
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.rpc.caller import PermissionDenied

_LONGEST_NAME = 200
_MOST_CATALOGS = 100
_YEAR_9999 = 253_370_764_800


def as_message(sql: sa.Connection, key: sa.Row[Any]) -> pb.Key:
    grant = grant_of(sql, key)
    return pb.Key(
        id=key.id,
        grant=grant,
        state=state_of(key, grant),
        invitation=key.invitation,
        creator=key.creator,
        create_time=timestamp(key.created),
    )


def create(
    sql: sa.Connection, caller: Caller, request: pb.CreateKeyRequest | pb.CreateInvitationRequest
) -> tuple[pb.Key, str]:
    """The key and its secret. The same caller gets both again for the same `request_id`."""
    invitation = isinstance(request, pb.CreateInvitationRequest)
    nonce = request.request_id or secrets.token_hex(16)
    key_id = derived(caller.secret, request.DESCRIPTOR.name, nonce)[:12]
    digest = hashed(request.SerializeToString(deterministic=True).hex())
    key = sql.execute(sa.select(keys).filter_by(id=key_id)).first()
    if key is not None and key.request_digest != digest:
        raise InvalidArgument(f"request_id {request.request_id!r} was used for another request")
    salt = secrets.token_hex(32) if key is None else key.salt
    secret = f"lw_{key_id}_{derived(caller.secret, salt, nonce)}"
    if key is None:
        row = _checked(request.grant, caller) | {"id": key_id, "invitation": invitation}
        row |= {"hash": hashed(secret), "salt": salt, "request_digest": digest}
        row |= {"creator": caller.grant.name, "created": time.time()}
        row |= {"deletions": deletions_of(sql, list(request.grant.catalogs))}
        key = sql.execute(keys.insert().values(row).returning(keys)).one()
    return as_message(sql, key), secret


def visible(sql: sa.Connection, caller: Caller) -> list[sa.Row[Any]]:
    everything = sql.execute(sa.select(keys).order_by(keys.c.created.desc(), keys.c.id))
    return [key for key in everything.all() if _is_within(sql, key, caller)]


def revoke(sql: sa.Connection, caller: Caller, key_id: str) -> pb.Key:
    key = sql.execute(sa.select(keys).filter_by(id=key_id)).first()
    if key is None or not _is_within(sql, key, caller):
        # The id is not repeated: it may be a whole secret, pasted by mistake.
        raise NotFound("there is no key with this id among yours; `likewise keys list` shows them")
    sql.execute(sessions.delete().filter_by(key_id=key_id))
    end = keys.update().filter_by(id=key_id).values(revoked=key.revoked or time.time())
    return as_message(sql, sql.execute(end.returning(keys)).one())


def _is_within(sql: sa.Connection, key: sa.Row[Any], caller: Caller) -> bool:
    return caller.grant.all_catalogs or caller.reaches(catalogs_left(sql, key))


def _checked(grant: pb.Grant, caller: Caller) -> dict[str, Any]:
    """The columns of a grant that is well formed and gives no more than the caller has."""
    name, catalogs = grant.name.strip(), sorted(set(grant.catalogs))
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InvalidArgument(f"a key needs a name of 1 to {_LONGEST_NAME} characters")
    if not ROLE_READER <= grant.role <= ROLE_ADMIN and grant.role != ROLE_RESPONDENT:
        raise InvalidArgument("the role must be respondent, reader, annotator, editor or admin")
    if bool(catalogs) == grant.all_catalogs or len(catalogs) > _MOST_CATALOGS:
        raise InvalidArgument(f"give either 1 to {_MOST_CATALOGS} catalogs, or all_catalogs")
    for catalog in catalogs:
        check_name(catalog, "catalog")
    if not 0 <= grant.rate_limit < math.inf:
        raise InvalidArgument("rate_limit is a number of calls a second, or 0 for the default")
    if not caller.reaches(catalogs):
        raise PermissionDenied(f"you can give keys only to {', '.join(caller.grant.catalogs)}")
    if grant.rate_limit and not caller.grant.all_catalogs:
        raise PermissionDenied("only an admin of all catalogs can set a key's rate limit")
    ends = [g.expire_time.seconds for g in (grant, caller.grant) if g.HasField("expire_time")]
    if not all(time.time() < end < _YEAR_9999 for end in ends):
        raise InvalidArgument("expire_time must lie in the future, before the year 9999")
    return {
        "name": name,
        "role": grant.role,
        "catalogs": catalogs,
        "rate_limit": grant.rate_limit,
        "expires": min(ends, default=None),
    }
