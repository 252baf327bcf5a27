"""Who is at the browser."""

from dataclasses import dataclass
from urllib.parse import unquote

from starlette.requests import Request

from likewise import Client
from likewise.v1 import common_pb2

NAME_COOKIE = "likewise_name"


@dataclass(frozen=True)
class Identity:
    client: Client
    """Calls the gateway with this person's rights."""
    name: str
    """Their answers are recorded under it."""
    role: int
    """Pages leave out the controls that it does not allow. The gateway is what enforces it."""
    may_rename: bool


def identify(request: Request) -> Identity:
    """On loopback everyone is an administrator, under the name that they typed."""
    name = unquote(request.cookies.get(NAME_COOKIE, ""))
    return Identity(request.app.state.client, name, common_pb2.ROLE_ADMIN, may_rename=True)
