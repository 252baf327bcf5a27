"""The sites that a publishable key names, written as browsers write the header `Origin`."""

import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import urlsplit

from likewise_runtime.errors import InvalidArgument

_USUAL_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"(\*\.(?=.*\.))?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*|\[[0-9a-f:]{2,39}\]")
_LONGEST = 300


def origin_of(text: str) -> str:
    """Takes an address as it is copied from a browser, with a closing slash and any case."""
    text = text.strip()
    example = "https://shop.example, https://*.shop.example or http://localhost:3000"
    refusal = InvalidArgument(f"{text[:100]!r} is not a site's origin, such as {example}")
    try:
        url = urlsplit(text[:_LONGEST])
        port, host = url.port, url.hostname or ""
        host = f"[{host}]" if ":" in host else ".".join(map(_in_ascii, host.split(".")))
    except ValueError:
        raise refusal from None
    is_plain = url.scheme in _USUAL_PORTS and "@" not in url.netloc and len(text) <= _LONGEST
    if not (is_plain and _HOST.fullmatch(host)):
        raise refusal
    origin = f"{url.scheme}://{host}" + (
        "" if port in (None, _USUAL_PORTS[url.scheme]) else f":{port}"
    )
    if url.path.strip("/") or url.query or url.fragment:
        raise InvalidArgument(f"a key is for a whole site and not for one page: give {origin}")
    return origin


def _in_ascii(label: str) -> str:
    """Not the codec `idna`, which makes "ss" of a sharp s where browsers keep it."""
    label = unicodedata.normalize("NFKC", label)
    return label if label.isascii() else f"xn--{label.encode('punycode').decode()}"


def is_among(origin: str, named: Iterable[str]) -> bool:
    for one in named:
        scheme, star, rest = one.partition("*")
        pattern = star and rf"{scheme}[a-z0-9_.-]+{re.escape(rest)}"
        if origin == one or (pattern and re.fullmatch(pattern, origin)):
            return True
    return False
