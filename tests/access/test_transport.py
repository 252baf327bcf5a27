"""Where servers listen, TLS, deadlines, balancing and stopping."""

import signal
import socket
import ssl
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import httpx
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc

from likewise import Client, LikewiseError
from likewise.stubs import CALL_SECONDS, SERVICES, Stubs, descriptor_of, open_channel
from likewise.v1 import catalog_pb2 as pb
from likewise_cli.system import System
from likewise_gateway.gateway import start_gateway
from likewise_gateway.web.server import WebServer
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_runtime.rpc.channels import peer_channel
from likewise_runtime.rpc.exposure import check_exposure
from likewise_runtime.rpc.handlers import handlers_of
from likewise_runtime.rpc.server import Server
from likewise_runtime.settings import Settings, load_settings
from tests.access.calls import ADMIN_KEY, free_port
from tests.programs import LIKEWISE, environment, run_likewise

SERVICE_KEY = "the-service-key-of-these-tests"


@pytest.fixture
def no_binding(monkeypatch):
    """Should a guard fail, the test fails before anything listens."""
    monkeypatch.setattr(grpc, "server", lambda *_, **__: pytest.fail("a server was made"))
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("a port was bound"))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "[::]", "", "192.0.2.1", "127.example.com"])
def test_listening_beyond_loopback_needs_a_key(no_binding, tmp_path, host):
    only_services = Settings(home=tmp_path, host=host, service_key=SERVICE_KEY)
    for start in (
        lambda: System(only_services),
        lambda: Server("gateway", only_services, 0, host),
        lambda: WebServer("127.0.0.1:9", only_services),
    ):
        with pytest.raises(FailedPrecondition, match="LIKEWISE_ADMIN_KEY"):
            start()
    with pytest.raises(FailedPrecondition, match="LIKEWISE_SERVICE_KEY"):
        Server("search", Settings(admin_key=ADMIN_KEY), 0, host)
    check_exposure("search", host, only_services)
    check_exposure("gateway", host, Settings(admin_key=ADMIN_KEY))


@pytest.mark.parametrize("weak", ["short-secret", " " * 30, "with a space in the middle of it"])
def test_a_weak_key_is_refused_and_not_repeated(weak):
    with pytest.raises(InvalidArgument, match=r"LIKEWISE_ADMIN_KEY.*24") as refusal:
        load_settings(admin_key=weak)
    assert weak not in str(refusal.value)
    assert ADMIN_KEY not in repr(Settings(admin_key=ADMIN_KEY))


def issue(folder):
    """Writes a new authority's certificate for localhost, and gives the authority's file."""
    authority = trustme.CA()
    certificate = authority.issue_cert("localhost", "127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    certificate.private_key_pem.write_to_path(folder / "tls.key")
    authority.cert_pem.write_to_path(file := folder / f"ca-{len(list(folder.iterdir()))}.pem")
    return file


def test_an_unusable_certificate_is_named(tmp_path):
    issue(tmp_path)
    with pytest.raises(FailedPrecondition, match="set both"):
        Server("gateway", Settings(tls_cert=tmp_path / "tls.crt"))
    with pytest.raises(FailedPrecondition, match="not a PEM certificate and its"):
        Server("gateway", Settings(tls_cert=tmp_path / "tls.key", tls_key=tmp_path / "tls.key"))
    with pytest.raises(LikewiseError, match="holds no PEM certificate"):
        Client("127.0.0.1:9", ca_file=tmp_path / "tls.key")


def test_serving_with_tls_and_keys(tmp_path):
    authority, home, probe_port = issue(tmp_path), tmp_path / "home", free_port()
    tls = {"tls_cert": tmp_path / "tls.crt", "tls_key": tmp_path / "tls.key"}
    env = environment(home, admin_key=ADMIN_KEY, probe_port=probe_port, **tls)
    command = [*LIKEWISE, "serve", "--port=0", "--http-port=0"]
    with ExitStack() as stack:
        process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
        stack.callback(stack.enter_context(process).kill)
        address, url = [w.rstrip(",") for w in process.stdout.readline().split() if "://" in w]

        def both_work_with(ca_file):
            with Client(address, api_key=ADMIN_KEY, ca_file=ca_file) as client:
                assert client.catalogs.get().name == "default"
            trusting = ssl.create_default_context(cafile=ca_file)
            with httpx.Client(verify=trusting, trust_env=False, timeout=60) as browser:
                assert "Secure" in browser.get(f"{url}/sign-in").headers["set-cookie"]

        both_work_with(authority)
        on_its_home = {"admin_key": ADMIN_KEY, "ca_file": authority}
        key = run_likewise(home, "keys", "create", "ci", "--role=reader", **on_its_home).stdout
        remote = run_likewise(
            home, "keys", "whoami", "--server", address, api_key=key, ca_file=authority
        )
        assert remote.stdout == "ci, reader of default\n"

        both_work_with(issue(tmp_path))
        for target, ca_file in ((address, authority), (address.removeprefix("grpcs://"), "")):
            with Client(target, ca_file=ca_file) as client, pytest.raises(LikewiseError) as failure:
                client.catalogs.get()
            assert failure.value.code == grpc.StatusCode.UNAVAILABLE

        with open_channel(f"127.0.0.1:{probe_port}") as plain:
            probe = health_pb2_grpc.HealthStub(plain).Check(health_pb2.HealthCheckRequest())
        assert probe.status == probe.SERVING
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0


class Replica:
    """A catalog service that reports on the call that it gets."""

    def __init__(self, stack, name, **settings):
        self.name = name
        self.entered, self.go_on = threading.Event(), threading.Event()
        self.go_on.set()
        self.peers = set()
        self.server = Server("catalog", Settings(**settings))
        descriptor = descriptor_of("catalog")
        self.server.start({descriptor: handlers_of(descriptor, self)})
        stack.callback(self.server.stop)
        stack.callback(self.go_on.set)

    def GetCatalog(self, request, call):
        self.peers.add(call.peer())
        self.entered.set()
        self.go_on.wait(60)
        seconds = int(call.time_remaining())
        return pb.GetCatalogResponse(catalog=pb.Catalog(name=self.name, item_count=seconds))


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def catalog_at(stack, address, **settings):
    channel = stack.enter_context(peer_channel(address, Settings(**settings)))
    return lambda: Stubs(lambda _: channel).catalog.GetCatalog(pb.GetCatalogRequest()).catalog


def test_services_need_the_same_service_key(stack):
    address = Replica(stack, "one", service_key=SERVICE_KEY).server.address
    assert catalog_at(stack, address, service_key=SERVICE_KEY)().name == "one"
    with pytest.raises(grpc.RpcError, match="LIKEWISE_SERVICE_KEY"):
        catalog_at(stack, address, service_key=SERVICE_KEY.upper())()


def test_every_call_has_a_deadline_and_the_callers_is_passed_on(stack):
    replica = Replica(stack, "one")
    assert 0 < catalog_at(stack, replica.server.address)().item_count <= CALL_SECONDS + 5
    gateway = Server("gateway", Settings())
    onward = stack.enter_context(peer_channel(replica.server.address, Settings()))
    start_gateway(gateway, Settings(), None, dict.fromkeys(SERVICES, onward).get, {})
    stack.callback(gateway.stop)
    bare = Stubs(lambda _: stack.enter_context(open_channel(gateway.address)))
    assert bare.catalog.GetCatalog(pb.GetCatalogRequest()).catalog.item_count <= CALL_SECONDS + 5
    with Client(gateway.address, timeout=40) as client:
        assert 0 < client.catalogs.get().item_count <= 41
    replica.go_on.clear()
    with Client(gateway.address, timeout=0.2) as client, pytest.raises(LikewiseError) as failure:
        client.catalogs.get()
    assert failure.value.code == grpc.StatusCode.DEADLINE_EXCEEDED


def test_calls_are_spread_over_a_targets_addresses(stack):
    addresses = [Replica(stack, name).server.address for name in ("one", "two")]
    call = catalog_at(stack, f"ipv4:{','.join(addresses)}")
    first = call().name
    assert any(call().name != first for _ in range(2000))
    assert Counter(call().name for _ in range(20)) == {"one": 10, "two": 10}
    assert catalog_at(stack, f"dns:///{addresses[0]}")().name == "one"


def test_old_connections_are_replaced_without_failing_a_call(stack):
    replica = Replica(stack, "one", max_connection_seconds=1)
    call = catalog_at(stack, replica.server.address)
    replica.go_on.clear()
    threading.Timer(1.5, replica.go_on.set).start()
    assert call().name == "one"
    give_up = time.monotonic() + 30
    while len(replica.peers) < 3 and time.monotonic() < give_up:
        call()
        time.sleep(0.01)
    assert len(replica.peers) == 3


def test_a_stopping_server_finishes_its_calls_and_takes_no_more(stack):
    replica = Replica(stack, "one", shutdown_seconds=60)
    replica.go_on.clear()
    with ThreadPoolExecutor() as pool, open_channel(replica.server.address) as channel:
        under_way = pool.submit(catalog_at(stack, replica.server.address))
        probes = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
        assert next(probes).status == health_pb2.HealthCheckResponse.SERVING
        assert replica.entered.wait(60)
        stopping = pool.submit(replica.server.stop)
        assert next(probes).status == health_pb2.HealthCheckResponse.NOT_SERVING
        probes.cancel()
        replica.go_on.set()
        assert under_way.result().name == "one"
        stopping.result()
    with pytest.raises(grpc.RpcError):
        catalog_at(stack, replica.server.address)()
