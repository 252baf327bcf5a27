"""The storefront's replies as a page wants them: plain values, whole URLs and a nested menu."""

from typing import Any

from google.protobuf.message_factory import GetMessageClass

from likewise.v1 import storefront_pb2 as pb
from likewise_gateway.api import routes
from likewise_gateway.api.bodies import dumped

_EXACT = 2**53


def body_of(route: routes.Route, origin: str, data: bytes) -> tuple[bytes, str]:
    """The body and its media type. `origin` is where this request was sent."""
    reply: Any = GetMessageClass(route.method.output_type).FromString(data)
    if route is routes.IMAGE:
        return reply.data, reply.media_type
    if route is routes.MENU:
        value = _menu(reply)
    elif route is routes.NODE_ITEMS:
        items = [_product(item, origin) for item in reply.items]
        value = {"items": items, "next_page_token": reply.next_page_token}
    else:
        value = {"matches": [_match(match, origin) for match in reply.matches]}
    return dumped(value), "application/json"


def _match(match: pb.Product, origin: str) -> dict[str, Any]:
    return {"item_id": match.item_id, "distance": round(match.distance, 6)} | _product(
        match, origin
    )


def _product(product: pb.Product, origin: str) -> dict[str, Any]:
    attributes, currency, image = {}, None, product.image_url
    for name in sorted(values := product.attributes):
        plain = getattr(value := values[name], value.WhichOneof("kind") or "text")
        if isinstance(plain, float):
            plain = int(plain) if plain.is_integer() and abs(plain) < _EXACT else plain
            if value.currency and (name == "price" or not currency):
                currency = value.currency
        attributes[name] = plain
    shown = {
        "item_id": product.item_id,
        "title": product.title,
        "image_url": origin + image if image.startswith("/") else image or None,
        "attributes": attributes,
    }
    return shown | {"currency": currency} if currency else shown


def _menu(menu: pb.GetPublishedMenuResponse) -> dict[str, Any]:
    children: dict[str, list[dict[str, Any]]] = {"": []}
    for node in menu.nodes:
        entry = {"id": node.id, "name": node.name, "item_count": node.item_count}
        children[node.parent_id].append(entry | {"children": children.setdefault(node.id, [])})
    return {"version": menu.version, "nodes": children[""]}
