"""The Python client of Likewise."""

from likewise.attributes import attributes_of
from likewise.client import Client
from likewise.errors import LikewiseError
from likewise.items import NewItem

__all__ = ["Client", "LikewiseError", "NewItem", "attributes_of"]
