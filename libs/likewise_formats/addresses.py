"""Which addresses a download may go to: not those of the server's own network."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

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
