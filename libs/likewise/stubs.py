"""The typed gRPC stubs of all services."""

from collections.abc import Callable
from importlib import import_module

import grpc
from google.protobuf.descriptor import ServiceDescriptor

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


def descriptor_of(name: str) -> ServiceDescriptor:
    """The service that the proto file of this name declares."""
    descriptor: ServiceDescriptor
    (descriptor,) = import_module(f"likewise.v1.{name}_pb2").DESCRIPTOR.services_by_name.values()
    return descriptor


def open_channel(address: str) -> grpc.Channel:
    options = [*MESSAGE_OPTIONS, ("grpc.max_reconnect_backoff_ms", 2000)]
    if address.startswith(("127.", "localhost:", "[::1]:")):
        options.append(("grpc.enable_http_proxy", 0))
    return grpc.insecure_channel(address, options)
