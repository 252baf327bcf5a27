"""What only the Qdrant server adapter has. The search service runs on the client's local mode."""

import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import trustme
from qdrant_client import QdrantClient

from likewise import Client, LikewiseError
from likewise_cli import system as wiring
from likewise_runtime.errors import Unavailable
from likewise_runtime.settings import Settings
from likewise_search import qdrant_server, service
from likewise_search.edge import EdgeStore
from likewise_search.indexer import Indexer
from likewise_search.qdrant_server import ServerStore
from likewise_search.stores import open_store
from tests.photos import products

pytestmark = pytest.mark.filterwarnings("ignore:.*[lL]ocal (Qdrant|mode):UserWarning")


class ThisProcess:
    """Local mode lives in one process, so indexes are built there."""

    def run(self, task, progress, check):
        return task(progress)

    def close(self):
        pass


def test_the_alias_follows_the_metric_and_a_wiped_server_is_refilled(tmp_path, monkeypatch):
    qdrant = QdrantClient(":memory:")
    ServerStore(lambda: qdrant, "others").build("theirs", 2, [], {})
    monkeypatch.setattr(service, "open_store", lambda _: ServerStore(lambda: qdrant, "ours"))
    monkeypatch.setattr(wiring, "ChildProcesses", ThisProcess)

    def aliased(index="default"):
        aliases = {a.alias_name: a.collection_name for a in qdrant.get_aliases().aliases}
        assert set(aliases) == {"ours.default.default", "ours.default._words"}
        assert qdrant.count(f"ours.default.{index}").count == 18
        return aliases[f"ours.default.{index}"]

    with wiring.System(Settings(home=tmp_path)) as system, Client(system.address) as client:
        client.catalogs.create("default", exist_ok=True)
        client.items.ingest(products(2, tagged=True))
        client.operations.settle()
        first = aliased()
        client.operations.wait(client.metrics.train(promote=True))
        client.operations.settle()
        second = aliased()
        assert second != first
        before = client.search.similar("disc-red-0", tags=["colour:blue"])

        qdrant.delete_collection(second)
        # The search asks for a rebuild, which may be done before the client's last retry.
        with suppress(LikewiseError):
            client.search.similar("disc-red-0")
        client.operations.settle()
        assert client.search.similar("disc-red-0", tags=["colour:blue"]) == before
        names = {collection.name for collection in qdrant.get_collections().collections}
        assert names == {aliased(), aliased("_words"), "others.theirs"}


class Keyed(BaseHTTPRequestHandler):
    """Answers Qdrant's request for the list of collections, if it has the key."""

    def do_GET(self):
        self.send_response(200 if self.headers["api-key"] == "right" else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"result": {"collections": [{"name": "likewise.x"}]}}).encode())


def test_the_key_is_sent_over_tls_and_only_to_a_trusted_server(tmp_path):
    authority, cert = trustme.CA(), tmp_path / "authority.pem"
    authority.cert_pem.write_to_path(cert)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with HTTPServer(("127.0.0.1", 0), Keyed) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def names(api_key, ca_file):
            url = f"https://127.0.0.1:{server.server_port}"
            chosen = Settings(qdrant_url=url, qdrant_api_key=api_key, qdrant_ca_file=str(ca_file))
            return open_store(chosen).names()

        try:
            assert names("right", cert) == ["x"]
            with pytest.raises(Unavailable, match="LIKEWISE_QDRANT_API_KEY"):
                names("wrong", cert)
            with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
                names("right", "")
        finally:
            server.shutdown()


def test_a_build_ends_only_once_the_server_has_its_graph(monkeypatch):
    """Local mode is green at once, so the earlier states are laid over its answers."""
    qdrant, states = QdrantClient(":memory:"), ["yellow", "grey", "green", "yellow", "red"]
    real = qdrant.get_collection

    def described(name):
        return real(name).model_copy(update={"status": states.pop(0)})

    monkeypatch.setattr(qdrant, "get_collection", described)
    monkeypatch.setattr(qdrant_server, "_GRAPH_POLL_S", 0)
    store = ServerStore(lambda: qdrant, "ours")
    store.build("one", 2, [], {})
    assert states == ["yellow", "red"]
    with pytest.raises(Unavailable, match="could not build"):
        store.build("two", 2, [], {})


def test_only_edge_builds_an_index_again_as_it_grows_or_changes(tmp_path):
    def outgrown(store, item_count, changed_count):
        index = SimpleNamespace(
            built_count=80_000, item_count=item_count, changed_count=changed_count
        )
        return Indexer(None, store).has_outgrown(index)

    cases = [(90_000, 19_000), (100_000, 0), (80_000, 20_000)]
    assert [outgrown(EdgeStore(tmp_path), *case) for case in cases] == [False, True, True]
    assert not any(outgrown(ServerStore(None, "ours"), *case) for case in cases)
