"""Calls any RPC from its descriptor, with nothing of the client in between."""

import socket
from importlib import import_module
from pathlib import Path

import grpc
from google.protobuf.message_factory import GetMessageClass

from likewise.v1 import common_pb2

ADMIN_KEY = "the-first-admin-key-of-these-tests"

_PROTOS = Path(__file__).parents[2] / "protos" / "likewise" / "v1"
_MODULES = [import_module(f"likewise.v1.{p.stem}_pb2") for p in sorted(_PROTOS.glob("*.proto"))]
METHODS = [
    method
    for module in _MODULES
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]


def role_of(method):
    return method.GetOptions().Extensions[common_pb2.role]


def request_for(method, catalog="", /, **fields):
    request = GetMessageClass(method.input_type)(**fields)
    field = "name" if method.name in ("CreateCatalog", "DeleteCatalog") else "catalog"
    if catalog and field not in fields and hasattr(request, field):
        setattr(request, field, catalog)
    return request


def outcome(channel, method, key, *requests, headers=()):
    """The name of the status code. On the wire every RPC is a stream in both directions."""
    send = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
    data = [r if isinstance(r, bytes) else r.SerializeToString() for r in requests]
    metadata = [("authorization", f"Bearer {key}")] if key else []
    try:
        list(send(iter(data), metadata=[*metadata, *headers], timeout=120))
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def method_named(name):
    (method,) = (method for method in METHODS if method.name == name)
    return method


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]
