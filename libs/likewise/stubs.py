"""The typed gRPC stubs of all services."""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import cast

import grpc
from google.protobuf.descriptor import ServiceDescriptor

from likewise.v1.access_pb2_grpc import AccessServiceStub
from likewise.v1.catalog_pb2_grpc import CatalogServiceStub
from likewise.v1.changes_pb2_grpc import ChangeServiceStub
from likewise.v1.embedding_pb2_grpc import EmbeddingServiceStub
from likewise.v1.hierarchy_pb2_grpc import HierarchyServiceStub
from likewise.v1.operations_pb2_grpc import OperationServiceStub
from likewise.v1.search_pb2_grpc import SearchServiceStub
from likewise.v1.sources_pb2_grpc import SourceServiceStub
from likewise.v1.storefront_pb2_grpc import StorefrontServiceStub
from likewise.v1.tagging_pb2_grpc import TaggingServiceStub
from likewise.v1.training_pb2_grpc import TrainingServiceStub
from likewise.v1.triplets_pb2_grpc import TripletServiceStub
from likewise.v1.webhooks_pb2_grpc import WebhookServiceStub

SERVICES = ("catalog", "embedding", "search", "triplets", "training", "hierarchy", "tagging")
"""The services behind the gateway."""

LARGEST_MESSAGE = 96 << 20
MESSAGE_OPTIONS = (
    ("grpc.max_receive_message_length", LARGEST_MESSAGE),
    ("grpc.max_send_message_length", LARGEST_MESSAGE),
)

CALL_SECONDS = 300.0
"""The deadline of a unary call that names none. A first call may have to load a model."""
STREAM_SECONDS = 7 * 24 * 3600.0
"""The same for a client's stream, which may follow the ingest of a million items."""
RETRY_HEADER = "retry-after-ms"
"""Comes with RESOURCE_EXHAUSTED when a key is over its rate limit."""

_CHANNEL_OPTIONS = (
    *MESSAGE_OPTIONS,
    ("grpc.max_reconnect_backoff_ms", 2000),
    # Pings find a peer that vanished long before a stream's deadline does.
    ("grpc.keepalive_time_ms", 60_000),
    ("grpc.http2.max_pings_without_data", 0),
)
_SPREAD_OVER_REPLICAS = (
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
    ("grpc.service_config_disable_resolution", 1),
)


class Stubs:
    """Each is made on first use, since the web app has a client for every request."""

    def __init__(self, channel_to: Callable[[str], grpc.Channel]) -> None:
        self._channel_to = channel_to

    @cached_property
    def catalog(self) -> CatalogServiceStub:
        return CatalogServiceStub(self._channel_to("catalog"))

    @cached_property
    def embedding(self) -> EmbeddingServiceStub:
        return EmbeddingServiceStub(self._channel_to("embedding"))

    @cached_property
    def search(self) -> SearchServiceStub:
        return SearchServiceStub(self._channel_to("search"))

    @cached_property
    def triplets(self) -> TripletServiceStub:
        return TripletServiceStub(self._channel_to("triplets"))

    @cached_property
    def training(self) -> TrainingServiceStub:
        return TrainingServiceStub(self._channel_to("training"))

    @cached_property
    def hierarchy(self) -> HierarchyServiceStub:
        return HierarchyServiceStub(self._channel_to("hierarchy"))

    @cached_property
    def tagging(self) -> TaggingServiceStub:
        return TaggingServiceStub(self._channel_to("tagging"))

    @cached_property
    def operations(self) -> OperationServiceStub:
        return OperationServiceStub(self._channel_to("gateway"))

    @cached_property
    def access(self) -> AccessServiceStub:
        return AccessServiceStub(self._channel_to("gateway"))

    @cached_property
    def storefront(self) -> StorefrontServiceStub:
        return StorefrontServiceStub(self._channel_to("gateway"))

    @cached_property
    def changes(self) -> ChangeServiceStub:
        return ChangeServiceStub(self._channel_to("gateway"))

    @cached_property
    def sources(self) -> SourceServiceStub:
        return SourceServiceStub(self._channel_to("gateway"))

    @cached_property
    def webhooks(self) -> WebhookServiceStub:
        return WebhookServiceStub(self._channel_to("gateway"))


def descriptor_of(name: str) -> ServiceDescriptor:
    """The service that the proto file of this name declares."""
    (descriptor,) = import_module(f"likewise.v1.{name}_pb2").DESCRIPTOR.services_by_name.values()
    return cast(ServiceDescriptor, descriptor)


def open_channel(
    address: str, credentials: grpc.ChannelCredentials | None = None, *, proxied: bool = True
) -> grpc.Channel:
    """A target that starts with dns:///, ipv4: or ipv6: is balanced over all its addresses.

    Unless it is not `proxied`, a channel to another machine goes through `https_proxy`.
    """
    options: list[tuple[str, int | str]] = [*_CHANNEL_OPTIONS]
    if address.startswith(("dns:/", "ipv4:", "ipv6:")):
        options += _SPREAD_OVER_REPLICAS
    host = address.removeprefix("dns:///").removeprefix("ipv4:")
    if not proxied or host.startswith(("127.", "localhost:", "[::1]:")):
        options.append(("grpc.enable_http_proxy", 0))
    if credentials:
        return grpc.secure_channel(address, credentials, options)
    return grpc.insecure_channel(address, options)
