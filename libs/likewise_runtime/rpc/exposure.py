"""Where a server may listen, and with which certificate."""

import ipaddress
import ssl
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.settings import Settings

LOOPBACK = "127.0.0.1"


def check_exposure(component: str, host: str, settings: Settings) -> None:
    """Refuses to let a server be reached from other machines unless it asks for a key."""
    needed = "admin_key" if component == "gateway" else "service_key"
    if not is_loopback(host) and not getattr(settings, needed):
        raise FailedPrecondition(
            f"{component} will not listen on {host!r} without authentication: set "
            f"LIKEWISE_{needed.upper()} to a random secret, such as `openssl rand -hex 24` prints"
        )


def is_loopback(host: str) -> bool:
    """A name other than localhost does not count, whatever it resolves to today."""
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def joined(host: str, port: int) -> str:
    host = host.strip("[]")
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def dialable(host: str) -> str:
    """How this machine reaches a server that listens on `host`."""
    return LOOPBACK if host.strip("[]") in ("", "0.0.0.0", "::") else host


@dataclass(frozen=True)
class Pair:
    key: bytes
    chain: bytes
    context: ssl.SSLContext


class Certificate:
    """The gateway's. A renewed one is used for new connections once both files are in place."""

    def __init__(self, settings: Settings) -> None:
        if not (settings.tls_cert and settings.tls_key):
            raise FailedPrecondition("set both LIKEWISE_TLS_CERT and LIKEWISE_TLS_KEY, or neither")
        self._key, self._chain = settings.tls_key, settings.tls_cert
        try:
            self._pair = _load(self._key, self._chain)
        except OSError as error:
            raise FailedPrecondition(
                f"{self._chain} and {self._key} are not a PEM certificate "
                f"and its unencrypted key: {error}"
            ) from None

    def current(self) -> Pair:
        pair = self._pair
        with suppress(OSError):
            if (self._key.read_bytes(), self._chain.read_bytes()) != (pair.key, pair.chain):
                pair = self._pair = _load(self._key, self._chain)
        return pair


def certificate_of(settings: Settings) -> Certificate | None:
    return Certificate(settings) if settings.tls_cert or settings.tls_key else None


def _load(key: Path, chain: Path) -> Pair:
    pair = Pair(key.read_bytes(), chain.read_bytes(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    pair.context.load_cert_chain(chain, key, password="")
    return pair
