"""Which titles are a product's words."""

import re

from likewise.v1 import catalog_pb2

_SUFFIX = re.compile(r"\.\w{3,4}\Z")


def is_titled_after_file(item: catalog_pb2.Item) -> bool:
    """A folder's photos are titled after their files, and IMG_0231 says nothing of a product."""
    ending, path = f"/{item.title}", item.id
    stem, suffixes = _SUFFIX.subn("", f"/{path}")
    return path.endswith(ending) or (suffixes > 0 and stem.endswith(ending))
