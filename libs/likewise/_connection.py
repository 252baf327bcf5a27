"""How the client reaches a gateway: with or without TLS, and with which key."""

import os
import re
from pathlib import Path

import grpc

from likewise.errors import LikewiseError
from likewise.stubs import open_channel

_TLS_SCHEME = "grpcs://"
_PLAIN_SCHEME = "grpc://"


def connect(address: str, ca_file: str | Path | None) -> grpc.Channel:
    """Without a scheme, TLS is used if there is a CA file."""
    if address.startswith(_PLAIN_SCHEME):
        return open_channel(address.removeprefix(_PLAIN_SCHEME))
    if address.startswith(("http://", "https://")):
        raise _invalid(f"{address} is a web address; give HOST:PORT, or grpcs://HOST:PORT for TLS")
    if ca_file is None:
        ca_file = os.environ.get("LIKEWISE_CA_FILE", "")
    if not ca_file and not address.startswith(_TLS_SCHEME):
        return open_channel(address)
    roots = Path(ca_file).read_bytes() if ca_file else None
    if roots is not None and b"-----BEGIN CERTIFICATE-----" not in roots:
        raise _invalid(f"{ca_file} holds no PEM certificate")
    return open_channel(address.removeprefix(_TLS_SCHEME), grpc.ssl_channel_credentials(roots))


def key_headers(api_key: str) -> list[tuple[str, str]]:
    api_key = api_key.strip()
    if not re.fullmatch(r"[!-~]{0,512}", api_key):
        raise LikewiseError(
            grpc.StatusCode.UNAUTHENTICATED,
            "this is not a key: a key has at most 512 ASCII characters and no spaces",
        )
    return [("authorization", f"Bearer {api_key}")] if api_key else []


def _invalid(message: str) -> LikewiseError:
    return LikewiseError(grpc.StatusCode.INVALID_ARGUMENT, message)
