"""StorefrontService: searches and the menu, joined to what the catalog has of each item."""

from collections.abc import Iterable
from typing import Any

import grpc

from likewise.stubs import Stubs
from likewise.v1 import catalog_pb2, hierarchy_pb2, search_pb2
from likewise.v1 import storefront_pb2 as pb
from likewise_formats.limits import MIB
from likewise_gateway import shoppers
from likewise_gateway.grants import current_caller
from likewise_gateway.keyring import Keyring
from likewise_runtime.errors import InvalidArgument, ServiceError, status_of
from likewise_runtime.rpc.handlers import Handlers

Call = grpc.ServicerContext
_Query = search_pb2.SearchSimilarRequest | search_pb2.SearchTextRequest

PHOTO_BYTES = 16 * MIB

_MOST_PRODUCTS = 100
_USUAL_PAGE = 24
_LARGE_SIDE = 896


class StorefrontServicer:
    """`search` and `catalog` are the gateway's own handlers, which skip the hop where they can."""

    def __init__(
        self, peers: Stubs, search: Handlers, catalog: Handlers, keyring: Keyring, origin: str
    ) -> None:
        self._peers = peers
        self._search = search
        self._catalog = catalog
        self._keyring = keyring
        self._origin = origin.rstrip("/")

    def ListSimilarProducts(
        self, request: pb.ListSimilarProductsRequest, call: Call
    ) -> pb.ListSimilarProductsResponse:
        query = search_pb2.SearchSimilarRequest(**_scope(request))
        match request.item_ids:
            case []:
                raise InvalidArgument("name at least one product to start from")
            case [item_id]:
                query.item_id = item_id
            case basket:
                query.item_ids.extend(basket)
        return pb.ListSimilarProductsResponse(matches=self._like(query, call))

    def SearchProducts(
        self, request: pb.SearchProductsRequest, call: Call
    ) -> pb.SearchProductsResponse:
        query = search_pb2.SearchTextRequest(text=request.q, **_scope(request))
        if not query.text.strip():
            self.CheckStorefront(pb.CheckStorefrontRequest(catalog=request.catalog), call)
            return pb.SearchProductsResponse()
        reply = self._searched("SearchText", query, call)
        found = search_pb2.SearchTextResponse.FromString(reply).matches
        return pb.SearchProductsResponse(matches=self._matches(request.catalog, found, call))

    def SearchProductsByPhoto(
        self, request: pb.SearchProductsByPhotoRequest, call: Call
    ) -> pb.SearchProductsByPhotoResponse:
        if not 0 < len(photo := request.photo) <= PHOTO_BYTES:
            raise InvalidArgument(f"send a photo of up to {PHOTO_BYTES // MIB} MiB")
        query = search_pb2.SearchSimilarRequest(image=photo, **_scope(request))
        return pb.SearchProductsByPhotoResponse(matches=self._like(query, call))

    def GetPublishedMenu(
        self, request: pb.GetPublishedMenuRequest, _: Call
    ) -> pb.GetPublishedMenuResponse:
        named: dict[str, Any] = {"catalog": request.catalog, "lens": request.lens}
        hierarchy = self._peers.hierarchy
        while True:
            tree = hierarchy_pb2.GetTreeRequest(published=True, **named)
            version = hierarchy.GetTree(tree).tree.version
            listing = hierarchy_pb2.ListNodesRequest(published=True, page_size=1000, **named)
            nodes = list((page := hierarchy.ListNodes(listing)).nodes)
            while page.next_page_token:
                listing.page_token = page.next_page_token
                nodes += (page := hierarchy.ListNodes(listing)).nodes
            # Pages of two publications would not make a tree.
            if hierarchy.GetTree(tree).tree.version == version:
                return pb.GetPublishedMenuResponse(version=version, nodes=map(_entry, nodes[1:]))

    def ListMenuProducts(
        self, request: pb.ListMenuProductsRequest, call: Call
    ) -> pb.ListMenuProductsResponse:
        listing = hierarchy_pb2.ListNodeItemsRequest(
            catalog=request.catalog,
            lens=request.lens,
            published=True,
            node_id=request.node_id,
            page_size=_limit(request.limit) or _USUAL_PAGE,
            page_token=request.page_token,
        )
        page = self._peers.hierarchy.ListNodeItems(listing)
        items = self._products(request.catalog, dict.fromkeys(page.item_ids, 0), call)
        return pb.ListMenuProductsResponse(items=items, next_page_token=page.next_page_token)

    def GetProductImage(
        self, request: pb.GetProductImageRequest, _: Call
    ) -> pb.GetProductImageResponse:
        asked = catalog_pb2.GetImageRequest(
            catalog=request.catalog, hash=request.hash, max_side=_LARGE_SIDE * request.large
        )
        image = self._peers.catalog.GetImage(asked)
        return pb.GetProductImageResponse(data=image.data, media_type=image.media_type)

    def CheckStorefront(
        self, request: pb.CheckStorefrontRequest, _: Call
    ) -> pb.CheckStorefrontResponse:
        self._peers.catalog.GetCatalog(catalog_pb2.GetCatalogRequest(catalog=request.catalog))
        return pb.CheckStorefrontResponse()

    def _like(self, query: search_pb2.SearchSimilarRequest, call: Call) -> list[pb.Product]:
        reply = self._searched("SearchSimilar", query, call)
        found = search_pb2.SearchSimilarResponse.FromString(reply).matches
        return self._matches(query.catalog, found, call)

    def _searched(self, rpc: str, query: _Query, call: Call) -> Any:
        if (grant := current_caller.get().publishable) is None:
            return self._search[rpc](query.SerializeToString(), call)
        shoppers.check_filter(query.filter, grant)
        try:
            return self._search[rpc](query.SerializeToString(), call)
        except (ServiceError, grpc.RpcError) as error:
            # The search service's message about an unknown attribute names all the known ones.
            if status_of(error)[0] == grpc.StatusCode.INVALID_ARGUMENT:
                listing = catalog_pb2.ListAttributesRequest(catalog=query.catalog)
                known = {one.name for one in self._peers.catalog.ListAttributes(listing).attributes}
                if unknown := set(shoppers.attributes_in(query.filter)) - known:
                    raise InvalidArgument(f"no product has {min(unknown)!r} yet") from None
            raise

    def _matches(
        self, catalog: str, found: Iterable[search_pb2.Match], call: Call
    ) -> list[pb.Product]:
        return self._products(catalog, {match.item_id: match.distance for match in found}, call)

    def _products(self, catalog: str, distances: dict[str, float], call: Call) -> list[pb.Product]:
        """Those that still exist, in the order given."""
        asked = catalog_pb2.BatchGetItemsRequest(
            catalog=catalog, item_ids=distances, with_attributes=True, without_labels=True
        )
        reply = self._catalog["BatchGetItems"](asked.SerializeToString(), call)
        caller, products = current_caller.get(), []
        key = self._keyring.key_for_images(caller, catalog)
        folder, query = f"{self._origin}/v1/catalogs/{catalog}/images/", key and f"?key={key}"
        listed = caller.publishable and set(caller.publishable.attributes)
        for item in catalog_pb2.BatchGetItemsResponse.FromString(reply).items:
            product = pb.Product(item_id=item.id, distance=distances[item.id], title=item.title)
            if item.image_hashes:
                product.image_url = folder + item.image_hashes[0] + query
            known, shown = item.attributes, product.attributes
            for name in known:
                if listed is None or name in listed:
                    shown[name].CopyFrom(known[name])
            products.append(product)
        return products


def _limit(limit: int) -> int:
    if not 0 <= limit <= _MOST_PRODUCTS:
        raise InvalidArgument(f"limit is {limit}; it can be up to {_MOST_PRODUCTS}")
    return limit


def _scope(
    request: pb.ListSimilarProductsRequest
    | pb.SearchProductsRequest
    | pb.SearchProductsByPhotoRequest,
) -> dict[str, Any]:
    """The fields that both of the search service's requests have."""
    search = request.search
    narrowed = search_pb2.SearchFilter(
        published=True,
        expression=search.filter,
        one_per=search.one_per,
        without_duplicates=search.without_duplicates,
        max_distance=search.max_distance if search.HasField("max_distance") else None,
    )
    named = {"catalog": request.catalog, "lens": request.lens}
    return named | {"limit": _limit(search.limit), "filter": narrowed}


def _entry(node: hierarchy_pb2.TreeNode) -> pb.MenuEntry:
    parent_id = node.parent_id if node.depth > 1 else ""
    return pb.MenuEntry(id=node.id, name=node.name, item_count=node.size, parent_id=parent_id)
