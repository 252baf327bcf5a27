"""Where a server may listen, and with which certificate."""

import ipaddress
import ssl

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


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    """None when TLS is off. Fails unless the certificate and its key can be used together."""
    certificate, key = settings.tls_cert, settings.tls_key
    if not certificate and not key:
        return None
    if not certificate or not key:
        raise FailedPrecondition("set both LIKEWISE_TLS_CERT and LIKEWISE_TLS_KEY, or neither")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise FailedPrecondition(
            f"{certificate} and {key} are not a PEM certificate and its unencrypted key: {error}"
        ) from None
    return context
