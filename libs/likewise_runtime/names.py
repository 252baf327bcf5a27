"""The names of catalogs and lenses."""

import re

from likewise_runtime.errors import InvalidArgument

DEFAULT = "default"
LONGEST_TITLE = 100


def check_name(name: str, what: str) -> None:
    """Names appear in URLs and blob keys, on file systems that may ignore case."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name):
        raise InvalidArgument(
            f"{name!r} cannot name a {what}: use up to 63 lower-case letters, digits, '-' and '_', "
            "starting with a letter or digit"
        )


def checked_title(title: str) -> str:
    """What people read in place of a name. It may be in any script."""
    if len(title := " ".join(title.split())) > LONGEST_TITLE:
        raise InvalidArgument(f"a title has at most {LONGEST_TITLE} characters")
    return title
