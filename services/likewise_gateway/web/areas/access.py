"""Signing in and out, invitations, and the list of keys."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, cast

from starlette.exceptions import HTTPException
from starlette.responses import Response

from likewise import LikewiseError
from likewise.keys import ROLES, RoleName, catalogs_of, role_name, state_name
from likewise.v1 import access_pb2 as pb
from likewise.v1.common_pb2 import ROLE_ANNOTATOR
from likewise_gateway.web.guards import set_cookie
from likewise_gateway.web.identity import SESSION_COOKIE
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import InvalidArgument

area = Area("")

_WORDS = {"role_name": role_name, "catalogs_of": catalogs_of, "state_name": state_name}
_MOST_DAYS = 36500


@area.get("/sign-in")
def sign_in_page(visit: Visit) -> Response:
    return visit.page("sign_in.html", then=_own_page(visit.text("then")))


@area.post("/sign-in")
def sign_in(visit: Visit) -> Response:
    if not (secret := visit.text("key").strip()):
        raise InvalidArgument("paste your key first")
    return _begin_session(visit, secret, _own_page(visit.text("then")))


@area.post("/sign-out")
def sign_out(visit: Visit) -> Response:
    try:
        client = visit.client.using(api_key=visit.request.cookies.get(SESSION_COOKIE, ""))
        client.rpc.access.DeleteSession(pb.DeleteSessionRequest())
    except LikewiseError as error:
        if error.code.name not in ("UNAUTHENTICATED", "FAILED_PRECONDITION"):
            raise
    response = visit.done("/sign-in", "You have signed out.")
    set_cookie(visit.request, response, SESSION_COOKIE, "", 0)
    response.headers["Clear-Site-Data"] = '"cache"'
    return response


@area.get("/join/{invitation}")
def invitation(visit: Visit) -> Response:
    """Only asks: mail and chat programs open links too, and must not use the invitation up."""
    try:
        grant = _invited(visit)
    except HTTPException:
        # People come back through the link that they were sent.
        with suppress(LikewiseError):
            if session := visit.request.cookies.get(SESSION_COOKIE):
                return visit.done(
                    _first_page(visit.client.using(api_key=session).keys.caller().grant)
                )
        raise
    return visit.page("join.html", grant=grant, **_WORDS)


@area.post("/join/{invitation}")
def join(visit: Visit) -> Response:
    then = _first_page(_invited(visit))
    return _begin_session(visit, visit.request.path_params["invitation"], then)


@area.get("/keys")
def keys(visit: Visit) -> Response:
    return visit.page("keys.html", roles=ROLES, **_key_list(visit))


@area.post("/keys")
def create(visit: Visit) -> Response:
    name, role = visit.text("name"), cast(RoleName, visit.text("role"))
    catalogs = re.findall(r"[^,\s]+", visit.text("catalogs"))
    if (days := visit.number("days")) > _MOST_DAYS:
        raise InvalidArgument(
            f"access can last {_MOST_DAYS:,} days at most; leave it empty for good"
        )
    expires = datetime.now(UTC) + timedelta(days) if days else None
    if visit.text("kind") == "key":
        created = visit.client.keys.create(name, role, catalogs, expires=expires)
        key, secret = created.key, created.secret
    else:
        invited = visit.client.keys.invite(name, role, catalogs, expires=expires)
        key, secret = invited.key, invited.url
        if secret.startswith("/"):
            secret = str(visit.request.base_url).rstrip("/") + secret
    return visit.fragment("key_list.html", made=key, secret=secret, **_key_list(visit))


@area.post("/keys/revoke")
def revoke(visit: Visit) -> Response:
    key = visit.client.keys.revoke(visit.text("id"))
    return visit.done("/keys", f"Revoked the access of {key.grant.name}.")


def _key_list(visit: Visit) -> dict[str, Any]:
    request = pb.ListKeysRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    return {"reply": visit.rpc.access.ListKeys(request), **_WORDS}


def _invited(visit: Visit) -> pb.Grant:
    try:
        return (
            visit.client.using(api_key=visit.request.path_params["invitation"]).keys.caller().grant
        )
    except LikewiseError as error:
        if error.code.name != "UNAUTHENTICATED":
            raise
        raise HTTPException(410, f"This link does not work: {error}.") from None


def _begin_session(visit: Visit, secret: str, then: str) -> Response:
    session = visit.client.using(api_key=secret).rpc.access.CreateSession(pb.CreateSessionRequest())
    response = visit.done(then)
    set_cookie(visit.request, response, SESSION_COOKIE, session.secret, session.lifetime.seconds)
    return response


def _first_page(grant: pb.Grant) -> str:
    if len(grant.catalogs) != 1:
        return "/"
    return f"/c/{grant.catalogs[0]}{'/answer' if grant.role == ROLE_ANNOTATOR else ''}"


def _own_page(address: str) -> str:
    """A link to the sign-in page must not be able to send people on to another site."""
    return address if re.fullmatch(r"/(c/|keys)[!-~]*", address) else "/"
