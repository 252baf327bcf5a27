"""Keeps downloads off the server's own network: the address checked is the one connected to."""

import socket
import ssl
import threading
import time
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpcore

from likewise_formats.errors import FormatError, quoted

_NAT64 = ip_network("64:ff9b::/96")
# Public by the registries, but Azure serves each machine's configuration there.
_CLOUD_AGENT = ip_address("168.63.129.16")


class AddressGuard:
    """Passes public addresses, and those in the ranges that the operator allows."""

    def __init__(self, allowed: Iterable[str] = ()) -> None:
        self._allowed = []
        for text in allowed:
            try:
                self._allowed.append(ip_network(text.strip(), strict=False))
            except ValueError:
                raise FormatError(
                    f"{quoted(text)} is not an address range such as 10.0.0.0/8 or 127.0.0.1"
                ) from None

    def permits(self, address: str) -> bool:
        ip = _unwrapped(ip_address(address))
        if any(ip in network for network in self._allowed):
            return True
        site_local = isinstance(ip, IPv6Address) and ip.is_site_local
        special = ip.is_multicast or ip.is_reserved or site_local or ip == _CLOUD_AGENT
        return ip.is_global and not special

    def choose(self, host: str, addresses: list[str]) -> list[str]:
        """Those of a host's addresses that may be connected to. Raises if there is none."""
        if permitted := [address for address in addresses if self.permits(address)]:
            return permitted
        address = addresses[0]
        named = address if host == address else f"{host} ({address})"
        raise FormatError(
            f"{named} is a private, loopback or link-local address, which the server refuses; its "
            f"operator can allow it with --allow-network {address} or LIKEWISE_ALLOW_NETWORKS"
        )


def _unwrapped(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 address leads to, if it carries one."""
    if isinstance(ip, IPv4Address):
        return ip
    if ip in _NAT64:
        return IPv4Address(int(ip) & 0xFFFFFFFF)
    return ip.ipv4_mapped or ip.sixtofour or (ip.teredo[1] if ip.teredo else ip)


class Deadline(threading.local):
    """When this thread's download must end, however slowly a server drips its reply."""

    at = float("inf")

    def cap(self, timeout: float | None) -> float:
        left = self.at - time.monotonic()
        if left <= 0:
            raise httpcore.ReadTimeout("the download took too long")
        return min(left, timeout or left)


class GuardedNetwork(httpcore.NetworkBackend):
    """Resolves a name once and connects by number, so DNS cannot change between check and use."""

    def __init__(self, guard: AddressGuard, deadline: Deadline) -> None:
        self._guard = guard
        self._deadline = deadline
        self._sockets = httpcore.SyncBackend()

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.NetworkStream:
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise httpcore.ConnectError(f"the name {host} is not known") from None
        *others, last = self._guard.choose(host, [str(entry[4][0]) for entry in found])
        for address in others:
            try:
                return self._connect(address, port, timeout)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return self._connect(last, port, timeout)

    def _connect(self, address: str, port: int, timeout: float | None) -> httpcore.NetworkStream:
        stream = self._sockets.connect_tcp(address, port, self._deadline.cap(timeout))
        return _TimedStream(stream, self._deadline)


class _TimedStream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream, deadline: Deadline) -> None:
        self._stream = stream
        self._deadline = deadline

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._deadline.cap(timeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._deadline.cap(timeout))

    def close(self) -> None:
        self._stream.close()

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        secure = self._stream.start_tls(ssl_context, server_hostname, self._deadline.cap(timeout))
        return _TimedStream(secure, self._deadline)

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
