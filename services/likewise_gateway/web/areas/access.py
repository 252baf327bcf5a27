"""Signing in and out, invitations, and the list of keys."""

import hashlib
import itertools
import re
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urljoin

from starlette.exceptions import HTTPException
from starlette.responses import Response

from likewise import LikewiseError
from likewise.keys import catalogs_of, role_name, state_name
from likewise.v1 import access_pb2 as pb
from likewise.v1.common_pb2 import ROLE_ANNOTATOR, ROLE_RESPONDENT, Role
from likewise_gateway.web.guards import set_cookie
from likewise_gateway.web.identity import SESSION_COOKIE
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_gateway.web.wording import in_plain_words
from likewise_runtime.errors import InvalidArgument

area = Area("")

_WORDS = {"role_name": role_name, "catalogs_of": catalogs_of, "state_name": state_name}
_MOST_DAYS = 36500
_MOST_CHOICES = 30
_RIGHTS = {
    "respondent": "answer questions and sort",
    "reader": "look at everything",
    "annotator": "look, answer and sort",
    "editor": "change products, tags and taxonomies",
    "admin": "do everything, and give access",
}


@area.get("/sign-in")
def sign_in_page(visit: Visit) -> Response:
    return visit.page("sign_in.html", then=_own_page(visit.text("then")))


@area.post("/sign-in")
def sign_in(visit: Visit) -> Response:
    if not (secret := visit.text("key").strip()):
        raise InvalidArgument("paste your key or invitation link first")
    # A link may come with the brackets or the full stop of the message that it was sent in.
    if link := re.search(r"/join/(lw_\w+)", secret):
        secret = link[1]
    then = _own_page(visit.text("then"))
    if then == "/" and (caller := visit.client.using(api_key=secret).keys.caller()).invited:
        then = _first_page(caller.grant)
    return _begin_session(visit, secret, then)


@area.post("/sign-out")
def sign_out(visit: Visit) -> Response:
    reopen = bool(visit.text("reopen"))
    try:
        client = visit.client.using(api_key=visit.request.cookies.get(SESSION_COOKIE, ""))
        client.rpc.access.DeleteSession(pb.DeleteSessionRequest(reopen_invitation=reopen))
    except LikewiseError as error:
        if error.code.name not in ("UNAUTHENTICATED", "FAILED_PRECONDITION"):
            raise
    way_back = " Your invitation link signs you in again." if reopen else ""
    response = visit.done("/sign-in", f"You have signed out.{way_back}")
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
    return visit.page("join.html", grant=grant, rights=_RIGHTS, **_WORDS)


@area.post("/join/{invitation}")
def join(visit: Visit) -> Response:
    then = _first_page(_invited(visit))
    return _begin_session(visit, visit.request.path_params["invitation"], then)


@area.get("/keys")
def keys(visit: Visit) -> Response:
    listed = _key_list(visit)
    catalogs = list(itertools.islice(visit.client.catalogs.list(), _MOST_CHOICES + 1))
    return visit.page(
        "keys.html",
        rights=_RIGHTS,
        choices=catalogs if len(catalogs) <= _MOST_CHOICES else [],
        form=secrets.token_hex(16),
        **listed,
    )


@area.post("/keys")
def create(visit: Visit) -> Response:
    """A second click on the same form shows the same secret, while that has not been used."""
    visit.require("admin")
    grant, form = _grant(visit), visit.text("form") or secrets.token_hex(16)
    for attempt in itertools.count():
        asked = f"{form} {attempt} {grant.SerializeToString(deterministic=True).hex()}"
        request_id = hashlib.sha256(asked.encode()).hexdigest()
        if visit.text("kind") == "key":
            created = visit.rpc.access.CreateKey(
                pb.CreateKeyRequest(grant=grant, request_id=request_id)
            )
            key, secret = created.key, created.secret
        else:
            invited = visit.rpc.access.CreateInvitation(
                pb.CreateInvitationRequest(grant=grant, request_id=request_id)
            )
            key, secret = invited.key, urljoin(str(visit.request.base_url), invited.url)
        if key.state == (pb.KEY_STATE_INVITED if key.invitation else pb.KEY_STATE_ACTIVE):
            break
    return visit.fragment("key_list.html", made=key, secret=secret, **_key_list(visit))


@area.post("/keys/revoke")
def revoke(visit: Visit) -> Response:
    key = visit.client.keys.revoke(visit.text("id"))
    return visit.done("/keys", f"Revoked the access of {key.grant.name}.")


def _grant(visit: Visit) -> pb.Grant:
    role = visit.text("role") or "respondent"
    if role not in _RIGHTS:
        raise InvalidArgument(f"the role is one of {', '.join(_RIGHTS)}")
    grant = pb.Grant(name=visit.text("name"), role=Role.Value(f"ROLE_{role.upper()}"))
    if not (catalogs := re.findall(r"[^,\s]+", " ".join(visit.texts("catalogs")))):
        raise InvalidArgument("choose at least one catalog")
    if "*" in catalogs:
        grant.all_catalogs = True
    else:
        grant.catalogs.extend(catalogs)
    if (days := visit.number("days")) > _MOST_DAYS:
        raise InvalidArgument(
            f"access can last {_MOST_DAYS:,} days at most; leave it empty for good"
        )
    if days:
        # On the hour, so that two clicks ask for the same.
        end = datetime.now(UTC) + timedelta(days, hours=1)
        grant.expire_time.FromDatetime(end.replace(minute=0, second=0, microsecond=0))
    return grant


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
        raise HTTPException(
            410, f"This link does not work: {in_plain_words(str(error))}."
        ) from None


def _begin_session(visit: Visit, secret: str, then: str) -> Response:
    session = visit.client.using(api_key=secret).rpc.access.CreateSession(pb.CreateSessionRequest())
    response = visit.done(then)
    set_cookie(visit.request, response, SESSION_COOKIE, session.secret, session.lifetime.seconds)
    return response


def _first_page(grant: pb.Grant) -> str:
    if len(grant.catalogs) != 1:
        return "/"
    answers = grant.role in (ROLE_RESPONDENT, ROLE_ANNOTATOR)
    return f"/c/{grant.catalogs[0]}{'/answer' if answers else ''}"


def _own_page(address: str) -> str:
    """A link to the sign-in page must not be able to send people on to another site."""
    return address if re.fullmatch(r"/(c/|keys)[!-~]*", address) else "/"
