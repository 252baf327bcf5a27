"""gRPC servers, with health open to all and everything else behind a guard."""

import hmac
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from likewise.stubs import MESSAGE_OPTIONS
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.rpc import local
from likewise_runtime.rpc.caller import (
    ANNOTATOR_HEADER,
    Metadata,
    Unauthenticated,
    acting_annotator,
    bearer_of,
)
from likewise_runtime.rpc.channels import service_key
from likewise_runtime.rpc.exposure import LOOPBACK, certificate_of, check_exposure, dialable, joined
from likewise_runtime.rpc.handlers import Behaviour, Guard, Guarded, Handlers, handler, handlers_of
from likewise_runtime.settings import Settings

REFLECTION = cast(ServiceDescriptor, reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"])

_THREADS = 128
_OPTIONS = (
    *MESSAGE_OPTIONS,
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    # A caller that vanished in the middle of a stream must not keep its thread.
    ("grpc.keepalive_time_ms", 120_000),
    ("grpc.http2.max_pings_without_data", 0),
)


class Server:
    """Binds at once, so that its address is known before its services are built.

    `address` is for this machine and never needs TLS. `port` is the one that others call.
    """

    def __init__(self, name: str, settings: Settings, port: int = 0, host: str = LOOPBACK) -> None:
        check_exposure(name, host, settings)
        self._name = name
        self._settings = settings
        self.stopping = threading.Event()
        """Tells the streams that have no end of their own."""
        # Clients look their target up again when a connection ends, and so find new replicas.
        age = ("grpc.max_connection_age_ms", int(settings.max_connection_seconds * 1000))
        pool = ThreadPoolExecutor(_THREADS, thread_name_prefix=name)
        self._server = grpc.server(pool, options=[*_OPTIONS, age])
        credentials = _credentials(settings) if name == "gateway" else None
        self.port = _listen(self._server, host, port, credentials)
        self.address = joined(dialable(host), self.port)
        if credentials:
            self.address = joined(LOOPBACK, _listen(self._server, LOOPBACK, 0))
        # A pool of its own lets health checks through while every other thread is busy.
        self._health = health.HealthServicer()
        self._health.Check = _OwnPool(self._health.Check)  # type: ignore[assignment]
        self._servers = [self._server]
        if name == "gateway" and settings.probe_port is not None:
            self._servers.append(grpc.server(ThreadPoolExecutor(2), options=_OPTIONS))
            self.probe_port = _listen(self._servers[-1], host, settings.probe_port)

    def start(
        self, services: Mapping[ServiceDescriptor, Handlers], guard: Guard | None = None
    ) -> None:
        """Without a guard, callers must present the service key, if there is one."""
        guard = guard or _services_only(service_key(self._settings))
        names = [descriptor.full_name for descriptor in services]
        for name in names:
            self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
        reflector = reflection.ReflectionServicer(
            [*names, health.SERVICE_NAME, REFLECTION.full_name]
        )
        by_path: dict[str, Any] = {}
        for service, handlers in {
            **services,
            REFLECTION: handlers_of(REFLECTION, reflector),
        }.items():
            guarded = {
                method.name: handler(self._name, method, guard(method, handlers[method.name]))
                for method in service.methods
                if method.name in handlers
            }
            generic = grpc.method_handlers_generic_handler(service.full_name, guarded)
            self._server.add_generic_rpc_handlers([generic])
            by_path |= {f"/{service.full_name}/{name}": one for name, one in guarded.items()}
        local.running[self.address] = by_path
        for server in self._servers:
            health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
            server.start()

    def stop(self) -> None:
        """Fails probes, takes no new calls, and gives those under way some time to end."""
        self._health.enter_graceful_shutdown()
        self.stopping.set()
        local.running.pop(self.address, None)
        for server in self._servers:
            server.stop(self._settings.shutdown_seconds).wait()


class _OwnPool:
    def __init__(self, method: Callable[[Any, Any], Any]) -> None:
        self._method = method
        self.experimental_thread_pool = ThreadPoolExecutor(2, thread_name_prefix="health")

    def __call__(self, request: Any, call: Any) -> Any:
        return self._method(request, call)


def _services_only(key: str) -> Guard:
    def guard(_: MethodDescriptor, behaviour: Behaviour) -> Guarded:
        def guarded(read: Callable[[], Any], call: grpc.ServicerContext, metadata: Metadata) -> Any:
            if key and not hmac.compare_digest(bearer_of(metadata).encode(), key.encode()):
                raise Unauthenticated(
                    "this port is for Likewise's own services, which all need the same "
                    "LIKEWISE_SERVICE_KEY; clients call the gateway"
                )
            if isinstance(annotator := metadata.get(ANNOTATOR_HEADER), bytes):
                acting_annotator.set(annotator.decode())
            return behaviour(read(), call)

        return guarded

    return guard


def _listen(
    server: grpc.Server, host: str, port: int, credentials: grpc.ServerCredentials | None = None
) -> int:
    address = joined(host, port)
    try:
        if credentials:
            return server.add_secure_port(address, credentials)
        return server.add_insecure_port(address)
    except RuntimeError:
        raise FailedPrecondition(
            f"port {port} is in use, or {host} is not this machine; choose another with --port"
        ) from None


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if (certificate := certificate_of(settings)) is None:
        return None

    in_use = None

    def renewed() -> Any:
        nonlocal in_use
        if (pair := certificate.current()) is in_use:
            return None
        in_use = pair
        return grpc.ssl_server_certificate_configuration([(pair.key, pair.chain)])

    return grpc.dynamic_ssl_server_credentials(renewed(), renewed)
