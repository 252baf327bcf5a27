"""Chooses between Qdrant Edge and a Qdrant server."""

from likewise_runtime.extras import cluster_extra
from likewise_runtime.settings import Settings
from likewise_search.edge import EdgeStore
from likewise_search.vector_store import VectorStore


def open_store(settings: Settings) -> VectorStore:
    if not settings.qdrant_url:
        return EdgeStore(settings.home / "indexes")
    with cluster_extra("LIKEWISE_QDRANT_URL"):
        from likewise_search.qdrant_server import Endpoint, ServerStore
    endpoint = Endpoint(settings.qdrant_url, settings.qdrant_api_key, settings.qdrant_ca_file)
    return ServerStore(endpoint, settings.qdrant_prefix)
