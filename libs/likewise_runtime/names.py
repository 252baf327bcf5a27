"""The names of catalogs and lenses."""

import re

from likewise_runtime.errors import InvalidArgument

DEFAULT = "default"


def check_name(name: str, what: str) -> None:
    """Names appear in URLs and blob keys, on file systems that may ignore case."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name):
        raise InvalidArgument(
            f"{name!r} cannot name a {what}: use up to 63 lower-case letters, digits, '-' and '_', "
            "starting with a letter or digit"
        )
