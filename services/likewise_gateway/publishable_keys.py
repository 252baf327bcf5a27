"""Keys for web pages. Everyone can read one there, so it is stored and listed as it is."""

import math
import secrets
import time
from typing import Any

import sqlalchemy as sa

from likewise.v1 import access_pb2
from likewise.v1 import storefront_pb2 as pb
from likewise_formats.attributes import attribute_name
from likewise_formats.limits import ATTRIBUTES
from likewise_gateway.grants import Caller, deletions_of
from likewise_gateway.origins import origin_of
from likewise_gateway.tables import publishable_keys
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, NotFound
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.rpc.caller import PermissionDenied, Unauthenticated

PREFIX = "lwp_"
USUAL_RATE = 100

_LONGEST_NAME = 200
_MOST_ORIGINS = 100
_MOST_KEYS = 100


def caller_of(sql: sa.Connection, key: str) -> Caller:
    """It has no role, so that whatever asks for one refuses it."""
    row = sql.execute(sa.select(publishable_keys).filter_by(key=key)).first()
    if row is None or row.deletions != _deletions(sql, row.catalog):
        raise Unauthenticated("this publishable key is not known, or its catalog was deleted")
    if row.revoked is not None:
        raise Unauthenticated("this publishable key was revoked")
    grant = access_pb2.Grant(name=row.name, catalogs=[row.catalog], rate_limit=row.rate_limit)
    return Caller(key, grant, "page", key, publishable=_as_message(row).grant)


def create(
    sql: sa.Connection, caller: Caller, request: pb.CreatePublishableKeyRequest
) -> pb.PublishableKey:
    row = _checked(request.grant, caller)
    earlier = _of(sql, request.catalog).filter_by(request_id=request.request_id)
    if request.request_id and (made := sql.execute(earlier).first()):
        return _as_message(made)
    if len(listed(sql, request.catalog)) >= _MOST_KEYS:
        raise FailedPrecondition(f"a catalog can have {_MOST_KEYS} publishable keys; revoke one")
    row |= {"key": PREFIX + secrets.token_hex(12), "request_id": request.request_id}
    row |= {"catalog": request.catalog, "deletions": _deletions(sql, request.catalog)}
    row |= {"creator": caller.grant.name, "created": time.time()}
    insert = publishable_keys.insert().values(row).returning(publishable_keys)
    return _as_message(sql.execute(insert).one())


def listed(sql: sa.Connection, catalog: str) -> list[pb.PublishableKey]:
    working = _of(sql, catalog).filter_by(revoked=None)
    rows = sql.execute(working.order_by(publishable_keys.c.created.desc()))
    return [_as_message(row) for row in rows]


def update(
    sql: sa.Connection, caller: Caller, request: pb.UpdatePublishableKeyRequest
) -> pb.PublishableKey:
    row = _named(sql, request.catalog, request.key)
    if row.revoked is not None:
        raise FailedPrecondition("this publishable key was revoked; create another")
    return _changed(sql, row, _checked(request.grant, caller, row.rate_limit))


def revoke(sql: sa.Connection, catalog: str, key: str) -> pb.PublishableKey:
    row = _named(sql, catalog, key)
    return _changed(sql, row, {"revoked": row.revoked or time.time()})


def forget_deleted(sql: sa.Connection, catalog: str) -> None:
    """They ended with the deletion itself, so nothing is wrong if this never runs."""
    of_an_earlier_one = publishable_keys.c.deletions < _deletions(sql, catalog)
    sql.execute(publishable_keys.delete().filter_by(catalog=catalog).where(of_an_earlier_one))


def _deletions(sql: sa.Connection, catalog: str) -> int:
    return deletions_of(sql, [catalog]).get(catalog, 0)


def _of(sql: sa.Connection, catalog: str) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(publishable_keys).filter_by(
        catalog=catalog, deletions=_deletions(sql, catalog)
    )


def _named(sql: sa.Connection, catalog: str, key: str) -> sa.Row[Any]:
    if (row := sql.execute(_of(sql, catalog).filter_by(key=key.strip())).first()) is None:
        # The key is not repeated: it may be a secret one, pasted by mistake.
        raise NotFound(f"the catalog {catalog!r} has no such publishable key")
    return row


def _changed(sql: sa.Connection, row: sa.Row[Any], values: dict[str, Any]) -> pb.PublishableKey:
    change = publishable_keys.update().filter_by(key=row.key).values(values)
    return _as_message(sql.execute(change.returning(publishable_keys)).one())


def _as_message(row: sa.Row[Any]) -> pb.PublishableKey:
    grant = pb.PublishableGrant(
        name=row.name, origins=row.origins, attributes=row.attributes, rate_limit=row.rate_limit
    )
    return pb.PublishableKey(
        key=row.key, grant=grant, creator=row.creator, create_time=timestamp(row.created)
    )


def _checked(grant: pb.PublishableGrant, caller: Caller, had_rate: float = 0) -> dict[str, Any]:
    name, rate = grant.name.strip(), grant.rate_limit or USUAL_RATE
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InvalidArgument(f"a key needs a name of 1 to {_LONGEST_NAME} characters")
    if not 0 < len(grant.origins) <= _MOST_ORIGINS:
        raise InvalidArgument(
            f"name the 1 to {_MOST_ORIGINS} sites that may use it, such as https://shop.example"
        )
    if len(grant.attributes) > ATTRIBUTES:
        raise InvalidArgument(f"a key can list {ATTRIBUTES} attributes at most")
    if not 0 < rate < math.inf:
        raise InvalidArgument(f"rate_limit is a number of calls a second, or 0 for {USUAL_RATE}")
    if rate > max(USUAL_RATE, had_rate) and not caller.grant.all_catalogs:
        raise PermissionDenied(
            f"only an admin of all catalogs can allow more than {USUAL_RATE} calls a second"
        )
    return {
        "name": name,
        "origins": list(dict.fromkeys(map(origin_of, grant.origins))),
        "attributes": sorted({attribute_name(name[:200]) for name in grant.attributes} - {""}),
        "rate_limit": rate,
    }
