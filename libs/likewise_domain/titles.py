"""Which titles are a product's words."""

import re

from likewise.v1 import catalog_pb2


def is_titled_after_file(item: catalog_pb2.Item) -> bool:
    """A folder's photos are titled after their files, and IMG_0231 says nothing of a product."""
    name = re.escape(item.title)
    return bool(re.fullmatch(rf"(.*/)?{name}\.\w{{3,4}}|.*/{name}", item.id))
