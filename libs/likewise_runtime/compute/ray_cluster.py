"""Where Ray is, and what keeps it from reporting usage. This does not import Ray."""

from dataclasses import dataclass

from likewise_runtime.storage.blobs import Blobs

QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/"}


@dataclass(frozen=True)
class RayCluster:
    address: str
    workers: int
    blobs: Blobs
