import gzip
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpcore2
import pytest

from likewise_formats.addresses import AddressGuard
from likewise_formats.downloads import Downloader, DownloadPolicy
from likewise_formats.errors import FormatError
from tests.image_host import ImageHost

QUICK = DownloadPolicy(first_pause=0.001)


@pytest.fixture
def host():
    with ImageHost() as host:
        yield host


@pytest.fixture(autouse=True)
def connections(monkeypatch):
    """Records what is connected to, and stops a broken guard short of anything but our host."""
    made = []
    connect = httpcore2.SyncBackend.connect_tcp

    def recorded(self, address, *args):
        made.append(address)
        assert address == "127.0.0.1"
        return connect(self, address, *args)

    monkeypatch.setattr(httpcore2.SyncBackend, "connect_tcp", recorded)
    return made


def downloader(**policy):
    return Downloader(AddressGuard(["127.0.0.1"]), replace(QUICK, **policy))


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 :: ::1 "  # noqa: SIM905
    "fe80::1%1 fd00::1 fec0::1 ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::a00:1 2002:7f00:1::".split(),
)
def test_the_guard_refuses(address):
    assert not AddressGuard().permits(address)


def test_the_guard_passes_public_and_allowed_addresses():
    guard = AddressGuard(["10.1.0.0/16"])
    offered = ["10.2.0.1", "10.1.9.9", "::ffff:10.1.0.1", "93.184.0.1", "2606:2800::1"]
    assert guard.choose("shop", offered) == offered[1:]
    with pytest.raises(FormatError, match="not an address range"):
        AddressGuard(["intranet"])


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "2130706433", "0x7f.1"])
def test_loopback_is_refused_however_it_is_written(host, connections, name):
    with pytest.raises(FormatError, match="--allow-network"):
        Downloader(AddressGuard()).download(f"http://{name}:{host.port}/a")
    assert not connections


def test_the_checked_address_is_the_one_connected_to(host, connections, monkeypatch):
    names = []
    resolve = socket.getaddrinfo

    def resolver(name, *args, **kwargs):
        names.append(name)
        return resolve("127.0.0.1", *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    host.routes["/a"] = lambda request: request.headers["Host"].encode()
    data = downloader().download(f"http://shop.test:{host.port}/a").data
    assert data == f"shop.test:{host.port}".encode()
    assert (names.count("shop.test"), connections) == (1, ["127.0.0.1"])


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("http://127.0.0.2/", "loopback"),
        ("file:///a.png", "not an http"),
        ("http://[::1", "not a valid URL"),
        ("/a", "redirects"),
    ],
)
def test_each_redirect_is_checked(host, connections, target, cause):
    host.routes["/a"] = [(302, {"Location": target}, b"")]
    with pytest.raises(FormatError, match=cause):
        downloader().download(f"{host.url}/a")
    assert set(connections) == {"127.0.0.1"}


def test_an_unchanged_image_is_not_sent_again(host):
    host.routes |= {"/a": [(301, {"Location": "/é b"}, b"")], "/%C3%A9%20b": b"one"}
    host.routes["/a"][0][1]["Location"] = "/é b".encode().decode("latin-1")
    client = downloader()
    first = client.download(f"{host.url}/a")
    assert first.data == b"one"
    assert client.download(f"{host.url}/a", first.validators).data is None
    host.routes["/%C3%A9%20b"] = b"two"
    assert client.download(f"{host.url}/a", first.validators).data == b"two"


def test_retries_are_bounded_and_only_for_what_may_pass(host):
    host.routes["/busy"] = [(503, {}, b"")]
    for path, cause in (("/busy", "503.*attempts: 3"), ("/gone", "404")):
        with pytest.raises(FormatError, match=cause):
            downloader().download(host.url + path)
    assert [status for _, status in host.log] == [503, 503, 503, 404]


def test_retry_after_is_honoured(host):
    host.routes["/a"] = [(429, {"Retry-After": "1"}, b""), (200, {}, b"image")]
    start = time.monotonic()
    assert downloader().download(f"{host.url}/a").data == b"image"
    assert time.monotonic() - start >= 1


@pytest.mark.parametrize("pause", ["900", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_long_pause_fails_at_once_and_spares_the_host(host, pause):
    host.routes["/a"] = [(429, {"Retry-After": pause}, b"")]
    client = downloader()
    for path in ("/a", "/b"):
        with pytest.raises(FormatError, match="pause"):
            client.download(host.url + path)
    assert len(host.log) == 1


def test_downloads_overlap_up_to_the_limit_for_a_host(host):
    together, active, peaks = threading.Barrier(3, timeout=20), set(), []

    def reply(request):
        active.add(request)
        peaks.append(len(active))
        together.wait()
        active.discard(request)
        return b"image"

    host.routes["/a"] = reply
    with ThreadPoolExecutor(9) as pool:
        results = list(pool.map(downloader(per_host=3).download, [f"{host.url}/a"] * 9))
    assert ({result.data for result in results}, max(peaks)) == ({b"image"}, 3)


def test_a_dripping_server_times_out(host):
    def drip(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
        for _ in range(500):
            request.wfile.write(b"x")
            time.sleep(0.02)

    host.routes["/a"] = drip
    with pytest.raises(FormatError, match="timed out"):
        downloader(total_timeout=0.2, attempts=1).download(f"{host.url}/a")


def test_a_host_that_never_answers_is_given_up(host, connections):
    host.routes["/a"] = lambda request: None
    client = downloader(failures_until_down=4)
    for _ in range(10):
        with pytest.raises(FormatError, match="connection"):
            client.download(f"{host.url}/a")
    assert len(connections) == 4


def test_size_is_limited_before_and_after_unpacking(host):
    host.routes["/long"] = [(200, {"Content-Length": str(1 << 40)}, b"")]
    host.routes["/bomb"] = [(200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(65 << 20), 1))]
    twice = gzip.compress(host.routes["/bomb"][0][2])
    host.routes["/nested"] = [(200, {"Content-Encoding": "gzip, gzip"}, twice)]
    for path in host.routes:
        with pytest.raises(FormatError, match="64 MiB"):
            downloader().download(host.url + path)


def test_a_gzipped_image_is_unpacked_and_a_damaged_one_named(host):
    host.routes["/a"] = [(200, {"Content-Encoding": "gzip"}, gzip.compress(b"image"))]
    host.routes["/b"] = [(200, {"Content-Encoding": "gzip"}, b"image")]
    assert downloader().download(f"{host.url}/a").data == b"image"
    with pytest.raises(FormatError, match="damaged"):
        downloader().download(f"{host.url}/b")


def test_the_body_of_a_redirect_is_not_read(host):
    endless = {"Location": "/b", "Content-Length": str(1 << 40), "Content-Encoding": "gzip"}
    host.routes |= {"/a": [(302, endless, b"")], "/b": b"image"}
    assert downloader(silence_timeout=2, attempts=1).download(f"{host.url}/a").data == b"image"


def test_a_login_stays_with_its_host_and_no_cookie_is_kept(host):
    def echo(request):
        return f"{request.headers['Authorization']} {request.headers['Cookie']}".encode()

    with ImageHost() as other:
        host.routes["/b"] = other.routes["/b"] = echo
        host.routes["/here"] = [(302, {"Location": "/b", "Set-Cookie": "a=1"}, b"")]
        host.routes["/away"] = [(302, {"Location": f"{other.url}/b"}, b"")]
        client, url = downloader(), f"http://ann:p%40ss@127.0.0.1:{host.port}"
        assert client.download(f"{url}/here").data == b"Basic YW5uOnBAc3M= None"
        assert client.download(f"{url}/away").data == b"None None"


@pytest.mark.parametrize(
    "url", ["", "a.jpg", "http://", "http://127.0.0.1:99999/", "http://[::1", "http://xn--/\ud800"]
)
def test_what_is_no_url_is_refused_without_connecting(connections, url):
    with pytest.raises(FormatError, match="URL"):
        downloader().download(url)
    assert not connections


def test_validators_that_are_not_ascii_go_back_as_they_came(host):
    host.routes["/a"] = [(200, {"ETag": '"é"'}, b"image")]
    host.routes["/b"] = lambda request: request.headers["If-None-Match"].encode()
    client = downloader()
    known = client.download(f"{host.url}/a").validators
    assert client.download(f"{host.url}/b", known).data == '"é"'.encode()
