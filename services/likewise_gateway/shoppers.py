"""What the public may call: pages with a publishable key, and images' URLs with a ticket."""

from google.protobuf.descriptor import MethodDescriptor

from likewise.v1.common_pb2 import ROLE_READER
from likewise.v1.search_pb2 import SearchFilter
from likewise.v1.storefront_pb2 import PublishableGrant
from likewise_domain import search_filters
from likewise_formats import filters
from likewise_gateway.grants import Caller
from likewise_gateway.origins import is_among
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.rpc.caller import ORIGIN_HEADER, Metadata, PermissionDenied

_IMAGES = "GetProductImage"
_COSTS = {"SearchProductsByPhoto": 20, _IMAGES: 1 / 20}
"""In calls. A photo goes through the model, and a page shows many images for one search."""


def admit(caller: Caller, method: MethodDescriptor, role: int, metadata: Metadata) -> None:
    """Comes before the rate limit, so that another site's page cannot use it up."""
    if caller.publishable is None:
        if method.name != _IMAGES:
            raise PermissionDenied("the key in an image's URL opens only images")
        return
    if method.containing_service.name != "StorefrontService" or role != ROLE_READER:
        raise PermissionDenied("a publishable key opens only the storefront's routes")
    origin = str(metadata.get(ORIGIN_HEADER, ""))
    if origin and not is_among(origin, caller.publishable.origins):
        raise PermissionDenied(f"this publishable key is not for pages at {origin}")


def charge_for(caller: Caller, method: MethodDescriptor) -> tuple[str, float]:
    """The bucket and the cost. Images have their own, so a page that got a list can show it."""
    bucket = f"{caller.key_id} images" if method.name == _IMAGES else caller.key_id
    return bucket, _COSTS.get(method.name, 1)


def attributes_in(narrowed: SearchFilter) -> list[str]:
    named = filters.comparisons(search_filters.parsed(narrowed.expression), filters.ATTRIBUTE)
    return [one.name for one in named] + list(filter(None, [filters.folded_name(narrowed.one_per)]))


def check_filter(narrowed: SearchFilter, grant: PublishableGrant) -> None:
    """Filters would give a hidden value away by halving, and groups would tell who shares it."""
    names = attributes_in(narrowed)
    if any(filters.comparisons(search_filters.parsed(narrowed.expression), filters.TAG)):
        names.append(filters.TAG)
    if hidden := [name for name in names if name not in grant.attributes]:
        listed = ", ".join(grant.attributes) or "no attribute"
        raise InvalidArgument(f"this key does not list {hidden[0][:100]!r}; it lists {listed}")
