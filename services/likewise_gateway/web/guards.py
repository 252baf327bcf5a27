"""What keeps other sites out: Host and origin checks, the CSRF token and the security headers."""

import re
import secrets
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_HOSTS = frozenset({"127.0.0.1", "localhost", "[::1]"})
YEAR_S = 365 * 24 * 3600

SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_TOKEN_COOKIE = "likewise_csrf"


class Guards:
    """A page elsewhere can point its own name at 127.0.0.1, so the Host is checked there too."""

    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app = app
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SECURITY_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if re.sub(r":[0-9]{1,5}$", "", host) not in self._hosts:
            return PlainTextResponse("Likewise does not answer to this host name.", 400)
        if request.method not in ("GET", "HEAD") and _is_foreign(request, host):
            return PlainTextResponse("Likewise takes changes only from its own pages.", 403)
        return None


def _is_foreign(request: Request, host: str) -> bool:
    """Cookies are shared between a host's ports, so the token alone would not tell."""
    site = request.headers.get("sec-fetch-site", "same-origin")
    origin = request.headers.get("origin", f"http://{host}").lower()
    return site != "same-origin" or origin not in (f"http://{host}", f"https://{host}")


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    secure = request.url.scheme == "https"
    response.set_cookie(name, value, seconds, httponly=True, samesite="lax", secure=secure)


def csrf_token(request: Request) -> str:
    """The browser's token, or a new one for `keep_csrf_token` to give it."""
    token = request.cookies.get(_TOKEN_COOKIE, "")
    return token if re.fullmatch(r"[0-9a-f]{32}", token) else secrets.token_hex(16)


def keep_csrf_token(request: Request, response: Response, token: str) -> None:
    if request.cookies.get(_TOKEN_COOKIE) != token:
        set_cookie(request, response, _TOKEN_COOKIE, token, YEAR_S)


def check_csrf_token(request: Request, sent: object) -> None:
    if not secrets.compare_digest(str(sent).encode(), csrf_token(request).encode()):
        raise HTTPException(403, "This page has expired. Reload it and try again.")
