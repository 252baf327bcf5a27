"""Publishable keys, and what to paste into a shop's page."""

import re
from urllib.parse import quote, urlencode

from starlette.responses import Response

from likewise.v1 import catalog_pb2
from likewise.v1 import storefront_pb2 as pb
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.names import DEFAULT

area = Area("/c/{catalog}/storefront")


@area.get("")
def keys(visit: Visit) -> Response:
    known = visit.rpc.catalog.ListAttributes(catalog_pb2.ListAttributesRequest()).attributes
    first = visit.rpc.catalog.ListItems(catalog_pb2.ListItemsRequest(page_size=1)).items
    origin = visit.request.app.state.storefront_url or str(visit.request.base_url)
    base = f"{origin.rstrip('/')}/v1/catalogs/{visit.catalog}"
    lens = {} if visit.lens == DEFAULT else {"lens": visit.lens}

    def example(key: pb.PublishableKey) -> str:
        item_id = quote(first[0].id, safe="") if first else "ID"
        return f"{base}/items/{item_id}/similar?{urlencode({'key': key.key} | lens)}"

    return visit.page(
        "storefront.html",
        keys=visit.client.publishable_keys.all(),
        attributes=[attribute.name for attribute in known],
        example=example,
    )


@area.post("")
def create(visit: Visit) -> Response:
    request = pb.CreatePublishableKeyRequest(grant=_grant(visit))
    made = visit.rpc.storefront.CreatePublishableKey(request).key
    return visit.done(visit.url("/storefront"), f"Created the key {made.grant.name}.")


@area.post("/update")
def update(visit: Visit) -> Response:
    request = pb.UpdatePublishableKeyRequest(key=visit.text("key"), grant=_grant(visit))
    changed = visit.rpc.storefront.UpdatePublishableKey(request).key
    return visit.done(visit.url("/storefront"), f"Saved the key {changed.grant.name}.")


@area.post("/revoke")
def revoke(visit: Visit) -> Response:
    ended = visit.client.publishable_keys.revoke(visit.text("key"))
    return visit.done(visit.url("/storefront"), f"Revoked the key {ended.grant.name}.")


def _grant(visit: Visit) -> pb.PublishableGrant:
    try:
        rate = float(visit.text("rate").strip() or 0)
    except ValueError:
        raise InvalidArgument("the limit is a number of calls a second") from None
    return pb.PublishableGrant(
        name=visit.text("name"),
        origins=re.findall(r"[^,\s]+", visit.text("origins")),
        attributes=visit.texts("attribute"),
        rate_limit=rate,
    )
