"""The RPCs that clients may call, from the descriptors of every proto file."""

import pkgutil
from functools import cache
from importlib import import_module

from google.protobuf.descriptor import FileDescriptor, MethodDescriptor

from likewise import v1
from likewise.v1.common_pb2 import ROLE_INTERNAL, ROLE_UNSPECIFIED
from likewise_gateway.policy import role_of


@cache
def proto_files() -> list[FileDescriptor]:
    names = [module.name for module in pkgutil.iter_modules(v1.__path__)]
    return [import_module(f"likewise.v1.{n}").DESCRIPTOR for n in names if n.endswith("_pb2")]


@cache
def public_methods() -> dict[str, MethodDescriptor]:
    """By path, which is the same for gRPC and Connect."""
    return {
        f"/{service.full_name}/{method.name}": method
        for file in proto_files()
        for service in file.services_by_name.values()
        for method in service.methods
        if role_of(method) not in (ROLE_UNSPECIFIED, ROLE_INTERNAL)
    }
