"""Who is at the browser. Every route asks, so each is closed unless it is named here."""

import hashlib
from dataclasses import dataclass
from urllib.parse import unquote

from starlette.requests import Request

from likewise import Client
from likewise.v1 import access_pb2, common_pb2
from likewise_gateway.web.guards import csrf_token
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.rpc.caller import PermissionDenied, Unauthenticated, bearer_of

NAME_COOKIE = "likewise_name"
SESSION_COOKIE = "likewise_session"

_OPEN_ROUTES = ("/sign-in", "/sign-out", "/join/{invitation}")


@dataclass(frozen=True)
class Identity:
    client: Client
    """Calls the gateway with this person's rights."""
    name: str
    """Empty until they have signed in or typed one."""
    role: int
    """Pages leave out the controls that it does not allow. The gateway is what enforces it."""
    may_rename: bool
    grant: access_pb2.Grant | None = None
    """None unless they have signed in."""
    annotator: str = ""
    """Their answers are recorded under it: their name, or else one that is this browser's own."""
    sign_in: str = ""
    """The id of their key or invitation. Queued answers belong to it."""
    invited: bool = False


def identify(request: Request) -> Identity:
    """While keys are off everyone is an administrator, under the name that they typed."""
    keyless: Client = request.app.state.client
    if request.scope["route"].path in _OPEN_ROUTES:
        return Identity(keyless, "", common_pb2.ROLE_UNSPECIFIED, may_rename=False)
    secret = request.cookies.get(SESSION_COOKIE) or bearer_of(request.headers)
    if request.app.state.needs_keys and not secret:
        raise Unauthenticated("sign in to go on")
    client = keyless.using(api_key=secret)
    caller = client.keys.caller()
    grant = caller.grant
    if not caller.keys_required:
        if request.app.state.needs_keys:
            raise FailedPrecondition("LIKEWISE_ADMIN_KEY is set here, but not for the gateway")
        name = unquote(request.cookies.get(NAME_COOKIE, ""))
        annotator = name or _guest_name(request)
        return Identity(client, name, grant.role, may_rename=True, annotator=annotator)
    catalog = request.path_params.get("catalog")
    if catalog is not None and not grant.all_catalogs and catalog not in grant.catalogs:
        raise PermissionDenied(f"you have no access to the catalog {catalog!r}")
    return Identity(
        client,
        grant.name,
        grant.role,
        may_rename=False,
        grant=grant,
        annotator=grant.name,
        sign_in=caller.key_id,
        invited=caller.invited,
    )


def _guest_name(request: Request) -> str:
    return f"Guest {hashlib.sha256(csrf_token(request).encode()).hexdigest()[:6].upper()}"
