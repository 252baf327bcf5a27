"""Whether each component that the settings name can be reached and used."""

import socket
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from likewise_cli.cluster.local import is_serving
from likewise_cli.recovery.backups import existing_records
from likewise_embedding.torchserve.client import TorchServeInference
from likewise_runtime.compute.gpus import require_gpu
from likewise_runtime.errors import FailedPrecondition, Unavailable
from likewise_runtime.extras import cluster_extra
from likewise_runtime.rpc.peers import peer_targets
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import open_blobs
from likewise_runtime.storage.schema import require_current
from likewise_search.stores import open_store

_WAIT_S = 5
_NVIDIA = Path("/dev/nvidiactl")

Probe = Callable[[], str]
"""Says what it found, or raises."""


def probes(settings: Settings) -> Iterator[tuple[str, Probe]]:
    optional = (
        ("redis", settings.redis_url, _redis),
        ("qdrant", settings.qdrant_url, _qdrant),
        ("torchserve", settings.torchserve_url, _torchserve),
        ("ray", settings.ray_address, _ray),
        ("gpu", not settings.torchserve_url and (settings.require_gpu or _NVIDIA.exists()), _gpu),
    )
    yield "database", partial(_database, settings)
    yield "blobs", partial(_blobs, settings)
    yield from ((name, partial(probe, settings)) for name, chosen, probe in optional if chosen)
    if settings.peers:
        for name, target in peer_targets(settings.peers).items():
            # With TLS the gateway's port is for clients that trust its certificate.
            if not (name == "gateway" and settings.tls_cert):
                yield f"{name} service", partial(_service, target)


def _database(settings: Settings) -> str:
    with closing(existing_records(settings)) as records, records.read() as sql:
        require_current(sql)
        if sql.dialect.name == "postgresql":
            if sql.exec_driver_sql("SHOW fsync").scalar() != "on":
                raise FailedPrecondition("fsync is off, so a crash can lose acknowledged answers")
        elif (verdict := sql.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
            raise FailedPrecondition(f"the database file is damaged: {verdict}")
        return records.engine.url.set(drivername=sql.dialect.name, query={}).render_as_string()


def _blobs(settings: Settings) -> str:
    if not settings.blob_url:
        existing_records(settings).close()
    blobs, key = open_blobs(settings), f"probe-{uuid.uuid4().hex}"
    blobs.put(key, b"probe")
    try:
        if blobs.get(key) != b"probe":
            raise FailedPrecondition("a blob came back changed")
    finally:
        blobs.delete(key)
    return "written, read and deleted"


def _redis(settings: Settings) -> str:
    with cluster_extra("LIKEWISE_REDIS_URL"):
        from likewise_runtime.events.streams import connect, reaching_redis
    with reaching_redis(), connect(settings.redis_url) as redis:
        about = redis.info()
    version = str(about["redis_version"])
    if int(version.split(".")[0]) < 7:
        raise FailedPrecondition(f"Redis is at version {version}; 7.0 or later is needed")
    if about.get("maxmemory") and about["maxmemory_policy"].startswith("allkeys"):
        raise FailedPrecondition("Redis may evict whole streams; set maxmemory-policy noeviction")
    return f"version {version}"


def _qdrant(settings: Settings) -> str:
    return f"{len(open_store(settings).names())} collections"


def _torchserve(settings: Settings) -> str:
    """Its own /ping says yes even without a worker."""
    gpu = TorchServeInference(settings.torchserve_url).gpu()
    if gpu == "" and settings.require_gpu:
        raise FailedPrecondition("a GPU is required, and a worker runs on the CPU")
    return "a worker has the model" + ("" if gpu is None else f", on {gpu or 'the CPU'}")


def _gpu(settings: Settings) -> str:
    try:
        return require_gpu()
    except FailedPrecondition as error:
        if settings.require_gpu:
            raise
        return f"this machine has one, but {error}"


def _ray(settings: Settings) -> str:
    address = urlsplit(f"//{settings.ray_address.rpartition('//')[2]}")
    socket.create_connection((address.hostname, address.port or 10001), _WAIT_S).close()
    return "accepts connections"


def _service(target: str) -> str:
    """Each listed address is asked; behind a DNS name, any one replica."""
    addresses = target.removeprefix("ipv4:").split(",") if target.startswith("ipv4:") else [target]
    if silent := [address for address in addresses if not is_serving(address, _WAIT_S)]:
        raise Unavailable(f"no answer from {', '.join(silent)}")
    return f"serving at {', '.join(addresses)}"
