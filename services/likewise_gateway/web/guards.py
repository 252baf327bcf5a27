"""What keeps other sites out: Host and origin checks, the CSRF token and the security headers."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likewise_runtime.rpc.exposure import joined
from likewise_runtime.settings import Settings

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
UNKNOWN_HOST = (
    "Likewise does not answer to this host name. Its operator can set LIKEWISE_PUBLIC_URL."
)
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_READING = ("GET", "HEAD")
_TOKEN_COOKIE = "likewise_csrf"


class Site:
    """A page elsewhere can point its own name at 127.0.0.1, so the Host is checked there too."""

    def __init__(self, settings: Settings) -> None:
        self._public_origin = re.sub(r"^(https:.*):443$|^(http:.*):80$", r"\1\2", _origin(settings))
        self._public_host = _without_port(self._public_origin.partition("://")[2])
        self._hosts = {*_LOOPBACK_HOSTS, _without_port(joined(settings.host, 0))}
        # A page under a foreign name has no session, so with keys the name need not be known.
        self._any_host = bool(settings.admin_key) and not settings.public_url

    def answers_to(self, request: Request) -> bool:
        return self._any_host or _host(request) in self._hosts or self._is_public(request)

    def came_by_https(self, request: Request) -> bool:
        """Through a proxy that ends TLS. Believing its header only makes cookies stricter."""
        public = self._is_public(request) and self._public_origin.startswith("https:")
        return public or request.headers.get("x-forwarded-proto") == "https"

    def origin_of(self, request: Request) -> str:
        """Where the request was sent."""
        scheme = "https" if self.came_by_https(request) else request.scope["scheme"]
        return f"{scheme}://{request.headers.get('host', '')}"

    def is_foreign(self, request: Request) -> bool:
        """Whether another site's page sent it. Another port of this host is another site."""
        host = request.headers.get("host", "").lower()
        origin = request.headers.get("origin", f"http://{host}").lower()
        own = f"http://{host}", f"https://{host}", self._public_origin or None
        typed = ("none",) if request.method in _READING else ()
        site = request.headers.get("sec-fetch-site", "same-origin")
        return site not in ("same-origin", *typed) or origin not in own

    def _is_public(self, request: Request) -> bool:
        return bool(self._public_host) and _host(request) == self._public_host


class Guards:
    """Cookies are shared between a host's ports, so the CSRF token alone would not do."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._site = Site(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SECURITY_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        if self._site.came_by_https(Request(scope)):
            scope["scheme"] = "https"
        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> Response | None:
        if not self._site.answers_to(request):
            return PlainTextResponse(UNKNOWN_HOST, 400)
        if request.method not in _READING and self._site.is_foreign(request):
            return PlainTextResponse("Likewise takes changes only from its own pages.", 403)
        return None


def _host(request: Request) -> str:
    return _without_port(request.headers.get("host", "").lower())


def _origin(settings: Settings) -> str:
    return settings.public_url.lower().rstrip("/")


def _without_port(host: str) -> str:
    return re.sub(r":[0-9]{1,5}$", "", host)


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
