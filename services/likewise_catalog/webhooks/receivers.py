"""Requests to receivers. Like downloads, they ignore proxy settings and pass the address guard."""

import json
import re
import socket
import ssl
import time
from collections.abc import Sequence
from functools import cache

import httpcore2
import httpx2
from google.protobuf.json_format import MessageToDict

from likewise.v1.changes_pb2 import Change
from likewise_catalog.webhooks.attempts import Attempt
from likewise_catalog.webhooks.signatures import signed_headers
from likewise_formats.addresses import AddressGuard
from likewise_formats.downloads import retry_seconds, status_text
from likewise_formats.errors import FormatError, quoted
from likewise_formats.network import Deadline, GuardedNetwork
from likewise_runtime.errors import InvalidArgument

TIMEOUT_S = 15

_HOST = re.compile(rb"[\w.:-]+")
_LONGEST_URL = 2000
_LONGEST_ERROR = 400
_NETWORK_ERRORS = (httpcore2.NetworkError, httpcore2.ProtocolError, FormatError)


def checked_url(text: str, guard: AddressGuard) -> str:
    """Makes no connection. A name may not exist yet, and every request checks it again."""
    text = text.strip()
    if len(text) > _LONGEST_URL:
        raise InvalidArgument(f"a webhook's URL has at most {_LONGEST_URL:,} characters")
    try:
        url = httpx2.URL(text)
        is_web = url.scheme in ("http", "https") and _HOST.fullmatch(url.raw_host)
    except (httpx2.InvalidURL, UnicodeError):
        is_web = False
    if not is_web or len(text.split()) > 1 or not (url.port is None or 0 < url.port < 65536):
        raise InvalidArgument(f"{quoted(text)} is not a URL such as https://shop.example/likewise")
    if url.userinfo:
        raise InvalidArgument("leave the user and password out of the URL; requests are signed")
    host = url.raw_host.decode()
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        guard.choose(host, [str(entry[4][0]) for entry in found])
    except FormatError as refusal:
        raise InvalidArgument(str(refusal)) from None
    except (OSError, UnicodeError):
        pass
    return text


def post(address: str, keys: Sequence[str], change: Change, guard: AddressGuard) -> Attempt:
    """Follows no redirect, and reads no body."""
    url, body, deadline = httpx2.URL(address), _body(change), Deadline()
    deadline.at = time.monotonic() + TIMEOUT_S
    headers = signed_headers(change.id, int(time.time()), body, keys) | {
        "Host": url.netloc.decode(),
        "Content-Type": "application/json",
        "User-Agent": "Likewise (webhooks)",
    }
    target = httpcore2.URL(scheme=url.scheme, host=url.raw_host, port=url.port, target=url.raw_path)
    tls = _tls() if url.scheme == "https" else None
    try:
        with (
            httpcore2.ConnectionPool(tls, network_backend=GuardedNetwork(guard, deadline)) as pool,
            pool.stream("POST", target, headers=list(headers.items()), content=body) as reply,
        ):
            status, said = reply.status, httpx2.Headers(reply.headers)
    except httpcore2.TimeoutException:
        return Attempt(error=f"no reply within {TIMEOUT_S} s")
    except _NETWORK_ERRORS as error:
        return Attempt(error=f"the connection failed: {error}"[:_LONGEST_ERROR].replace("\0", ""))
    if 200 <= status < 300:
        return Attempt(status)
    hint = "; redirects are not followed" if 300 <= status < 400 else ""
    return Attempt(status, status_text(status) + hint, retry_seconds(said.get("retry-after", "")))


def _body(change: Change) -> bytes:
    data = MessageToDict(
        change, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    # ASCII alone, so that the signature holds in whichever encoding a receiver reads it.
    return json.dumps(
        {"type": change.type, "timestamp": data["create_time"], "data": data}
    ).encode()


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
