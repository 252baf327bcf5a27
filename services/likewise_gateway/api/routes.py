"""The storefront's routes: which RPC each stands for, and how a URL becomes its request."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl

from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from starlette.requests import Request

from likewise.stubs import descriptor_of
from likewise_runtime.errors import InvalidArgument

PREFIX = "/v1/"
KEY = "key"

Query = list[tuple[str, str]]

_MOST_PARAMETERS = 1200
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_SINGULARS = {"item_ids": "item_id"}


@dataclass(frozen=True)
class Route:
    name: str
    """Its label in metrics, and its `operationId`."""
    verb: str
    tail: str
    rpc: str

    @property
    def path(self) -> str:
        return f"{PREFIX}catalogs/{{catalog}}{self.tail}"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """An item's id may hold anything, slashes too."""
        parts = self.path.replace("{item_id}", "(?P<item_id>.+)")
        return re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", parts), re.DOTALL)

    @cached_property
    def method(self) -> MethodDescriptor:
        return descriptor_of("storefront").methods_by_name[self.rpc]

    @cached_property
    def parameters(self) -> dict[str, FieldDescriptor]:
        """The request's fields and those of its `search`, as the path and the query name them."""
        return {
            _SINGULARS.get(field.name, field.name): field
            for outer in self.method.input_type.fields
            for field in (outer.message_type.fields if outer.message_type else [outer])
            if field.type != field.TYPE_BYTES
        }

    def request_of(self, in_path: dict[str, str], query: Query) -> Any:
        message: Any = GetMessageClass(self.method.input_type)()
        seen = set()
        for name, text in (*in_path.items(), *query):
            # Scripts add a name such as `_` to get past a cache.
            if name == KEY or name.startswith("_"):
                continue
            if (field := self.parameters.get(name)) is None:
                known = ", ".join([*(n for n in self.parameters if n not in in_path), KEY])
                raise InvalidArgument(f"there is no parameter {name[:100]!r}; there are {known}")
            if name in seen and (name in in_path or not field.is_repeated):
                raise InvalidArgument(f"{name} is given twice")
            seen.add(name)
            holder = message if field.containing_type is message.DESCRIPTOR else message.search
            if field.is_repeated:
                getattr(holder, field.name).append(text)
            elif text:
                setattr(holder, field.name, _value(field, text))
        return message


SIMILAR = Route("similar", "GET", "/items/{item_id}/similar", "ListSimilarProducts")
BASKET = Route("basket", "GET", "/similar", "ListSimilarProducts")
SEARCH = Route("search", "GET", "/search", "SearchProducts")
PHOTO = Route("photo", "POST", "/search/photo", "SearchProductsByPhoto")
MENU = Route("menu", "GET", "/menu", "GetPublishedMenu")
NODE_ITEMS = Route("node_items", "GET", "/menu/{node_id}/items", "ListMenuProducts")
IMAGE = Route("image", "GET", "/images/{hash}", "GetProductImage")
ROUTES = (SIMILAR, IMAGE, SEARCH, BASKET, MENU, NODE_ITEMS, PHOTO)


def matching(request: Request) -> Route | None:
    """Also fills in the request's `path_params`."""
    for route in ROUTES:
        if found := route.pattern.fullmatch(request.scope["path"]):
            request.scope["path_params"] = found.groupdict()
            return route
    return None


def query_of(request: Request) -> Query:
    try:
        text = request.scope["query_string"].decode()
        return parse_qsl(text, True, errors="strict", max_num_fields=_MOST_PARAMETERS)
    except UnicodeError:
        raise InvalidArgument("the query string is not UTF-8") from None
    except ValueError:
        raise InvalidArgument(f"a query can have {_MOST_PARAMETERS:,} parameters") from None


def _value(field: FieldDescriptor, text: str) -> str | float | bool:
    if field.type == field.TYPE_STRING:
        return text
    if field.type == field.TYPE_BOOL:
        if text.lower() in _FLAGS:
            return _FLAGS[text.lower()]
        expected = "true or false"
    elif field.type == field.TYPE_INT32:
        if re.fullmatch(r"[0-9]{1,9}", text):
            return int(text)
        expected = "a whole number of up to 9 digits"
    else:
        if re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,30}([eE]-[0-9]{1,2})?", text):
            return float(text)
        expected = "a number such as 0.5"
    raise InvalidArgument(f"{field.name} must be {expected}, not {text[:40]!r}")
