"""The typed gRPC stubs of all services."""

from collections.abc import Callable
from importlib import import_module

import grpc
from google.protobuf.descriptor import ServiceDescriptor

from likewise.v1.access_pb2_grpc import AccessServiceStub
from likewise.v1.catalog_pb2_grpc import CatalogServiceStub
from likewise.v1.embedding_pb2_grpc import EmbeddingServiceStub
from likewise.v1.hierarchy_pb2_grpc import HierarchyServiceStub
from likewise.v1.operations_pb2_grpc import OperationServiceStub
from likewise.v1.search_pb2_grpc import SearchServiceStub
from likewise.v1.tagging_pb2_grpc import TaggingServiceStub
from likewise.v1.training_pb2_grpc import TrainingServiceStub
from likewise.v1.triplets_pb2_grpc import TripletServiceStub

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
    def __init__(self, channel_to: Callable[[str], grpc.Channel]) -> None:
        self.catalog = CatalogServiceStub(channel_to("catalog"))
        self.embedding = EmbeddingServiceStub(channel_to("embedding"))
        self.search = SearchServiceStub(channel_to("search"))
        self.triplets = TripletServiceStub(channel_to("triplets"))
        self.training = TrainingServiceStub(channel_to("training"))
        self.hierarchy = HierarchyServiceStub(channel_to("hierarchy"))
        self.tagging = TaggingServiceStub(channel_to("tagging"))
        self.operations = OperationServiceStub(channel_to("gateway"))
        self.access = AccessServiceStub(channel_to("gateway"))


def descriptor_of(name: str) -> ServiceDescriptor:
    """The service that the proto file of this name declares."""
    descriptor: ServiceDescriptor
    (descriptor,) = import_module(f"likewise.v1.{name}_pb2").DESCRIPTOR.services_by_name.values()
    return descriptor


def open_channel(address: str, credentials: grpc.ChannelCredentials | None = None) -> grpc.Channel:
    """A target that starts with dns:///, ipv4: or ipv6: is balanced over all its addresses."""
    options: list[tuple[str, int | str]] = [*_CHANNEL_OPTIONS]
    if address.startswith(("dns:/", "ipv4:", "ipv6:")):
        options += _SPREAD_OVER_REPLICAS
    host = address.removeprefix("dns:///").removeprefix("ipv4:")
    if host.startswith(("127.", "localhost:", "[::1]:")):
        options.append(("grpc.enable_http_proxy", 0))
    if credentials:
        return grpc.secure_channel(address, credentials, options)
    return grpc.insecure_channel(address, options)
