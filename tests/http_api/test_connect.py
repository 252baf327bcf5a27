"""RPCs over HTTP while keys are off. `tests/access/test_http.py` has them on."""

import base64
import gzip
import json
import os
import random
import re
import socket
import struct
import subprocess
import time
from urllib.parse import urlsplit

import httpx
import jsonschema
import pytest
from google.protobuf.json_format import MessageToDict
from prometheus_client import REGISTRY

from likewise.v1 import catalog_pb2 as pb
from likewise_gateway.api import bodies
from likewise_gateway.web.server import WebServer
from likewise_runtime.errors import InvalidArgument
from tests.access.calls import METHODS, role_of
from tests.deploy.chart import ROOT
from tests.photos import photo

CATALOG = "/likewise.v1.CatalogService/"
JSON, LINES = {"content-type": "application/json"}, {"content-type": "application/x-ndjson"}
ENVELOPED = {"content-type": "application/connect+json"}


def batch(client, *ids):
    images = [{"data": base64.b64encode(photo()).decode()}]
    return {"catalog": client.catalog, "items": [{"id": i, "images": images} for i in ids]}


def envelope(value, flags=0):
    data = value if isinstance(value, bytes) else json.dumps(value).encode()
    return struct.pack(">BI", flags, len(data)) + data


def unpacked(data):
    while data:
        flags, size = struct.unpack_from(">BI", data)
        yield flags, json.loads(data[5 : 5 + size])
        data = data[5 + size :]


def ended(method, code):
    labels = {"component": "gateway", "method": method, "code": code}
    return REGISTRY.get_sample_value("likewise_rpc_requests_total", labels) or 0


def until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.programs
def test_buf_curl_makes_every_kind_of_call(url, client, tmp_path):
    def curl(method, *messages, flags=(), code=0):
        schema = ["--schema", tmp_path / "schema.binpb", "--protocol", "connect", *flags]
        done = subprocess.run(
            ["buf", "curl", *schema, "-d", "@-", f"{url}/likewise.v1.{method}"],
            input="".join(json.dumps({"catalog": client.catalog} | one) for one in messages),
            capture_output=True,
            text=True,
            check=False,
        )
        assert bool(done.returncode) == bool(code), done.stderr
        return json.loads("[" + (done.stdout or done.stderr).replace("}\n{", "},{") + "]")

    subprocess.run(["buf", "build", "-o", tmp_path / "schema.binpb"], cwd=ROOT, check=True)
    h2 = ["--http2-prior-knowledge"]
    both = curl("CatalogService/IngestItems", batch(client, "a", "b"), batch(client, "c"), flags=h2)
    assert [[result["itemId"] for result in one["results"]] for one in both] == [["a", "b"], ["c"]]
    assert curl("OperationService/Settle", {})
    for flags in ([], h2):
        (found,) = curl("SearchService/SearchSimilar", {"item_id": "a"}, flags=flags)
        assert [match["itemId"] for match in found["matches"]] == ["b", "c"]
    exported = curl("SearchService/ExportVectors", {})
    assert [item for part in exported for item in part.get("itemIds", [])] == ["a", "b", "c"]
    parts = [{"data": base64.b64encode(text).decode()} for text in (b"id,image\n", b"x,x.png\n")]
    (sent,) = curl("CatalogService/UploadFeed", parts[0] | {"file_name": "feed.csv"}, parts[1])
    assert sent["uploadId"]
    for method in ("CatalogService/GetCatalog", "SearchService/ExportVectors"):
        (failure,) = curl(method, {"catalog": "unmade"}, code=1)
        assert failure == {"code": "not_found", "message": "there is no catalog 'unmade'"}


@pytest.mark.programs
def test_the_examples_of_the_docs(url, client):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "http.md").read_text(), re.DOTALL)
    variables = os.environ | {"LIKEWISE": url, "LIKEWISE_API_KEY": "", "no_proxy": "*"}
    assert len(blocks) == 3
    for block in blocks:
        command = ["sh", "-ec", block.replace('"shop"', json.dumps(client.catalog))]
        output = subprocess.check_output(command, cwd=ROOT, env=variables, text=True)
        assert (block.partition("\n# ")[2].strip() or "{") in output


def test_json_has_what_grpc_has_and_counts_in_its_metrics(http, client, system):
    lines = "".join(json.dumps(batch(client, i)) + "\r\n\n" for i in ("é/1", "2"))
    replies = http.post(f"{CATALOG}IngestItems", content=lines, headers=LINES).text.splitlines()
    assert [json.loads(line)["results"][0]["itemId"] for line in replies] == ["é/1", "2"]
    request = pb.GetItemRequest(catalog=client.catalog, item_id="é/1")
    wanted = client.rpc.catalog.GetItem(request)
    as_json = MessageToDict(wanted, always_print_fields_with_no_presence=True)
    # Under another name the gateway is not found in this process, as for `likewise run --server`.
    elsewhere = system.address.replace("127.0.0.1", "ipv4:127.0.0.1")
    far = WebServer(elsewhere, system.settings.model_copy(update={"http_port": 0}))
    before = ended("GetItem", "OK"), ended("GetItem", "NOT_FOUND")
    try:
        for path in (f"{CATALOG}GetItem", f"{far.url}{CATALOG}GetItem"):
            for name in ("item_id", "itemId"):
                fields = {"catalog": client.catalog, name: "é/1"}
                assert http.post(path, json=fields).json() == as_json
            missing = http.post(path, json=fields | {name: "3"})
            assert (missing.status_code, missing.json()["code"]) == (404, "not_found")
    finally:
        far.stop()
    assert (ended("GetItem", "OK"), ended("GetItem", "NOT_FOUND")) == (before[0] + 4, before[1] + 2)

    text, path = json.dumps(fields).encode(), f"{CATALOG}GetItem"
    for content, headers in [
        (b"\xef\xbb\xbf" + text, {"content-type": "Application/JSON; charset=utf-8"}),
        (text + b" " * (2 << 20), JSON),
        (iter([text[:9], text[9:]]), JSON),
        (gzip.compress(text), JSON | {"content-encoding": "gzip"}),
    ]:
        assert http.post(path, content=content, headers=headers).json() == as_json
    binary = {"content-type": "application/proto"}
    reply = http.post(path, content=request.SerializeToString(), headers=binary)
    assert pb.GetItemResponse.FromString(reply.content) == wanted


@pytest.mark.parametrize(
    ("content", "headers", "status", "cause"),
    [
        (b'{"catalogue": "shop"}', JSON, 400, "catalogue"),
        (b'{"catalog": "a", "catalog": "b"}', JSON, 400, "twice"),
        (b'{"catalog": 7}', JSON, 400, "catalog"),
        (b'{"catalog": "\\ud800"}', JSON, 400, "GetCatalogRequest"),
        (b"{'catalog': 'shop'}", JSON, 400, "line 1 column 2"),
        (b"\xff\xfe\xfd", JSON, 400, "not JSON"),
        (b"[" * 100_000, JSON, 400, "not JSON"),
        (b"[]", JSON, 400, "JSON object"),
        (b"{}", {"content-type": "text/plain"}, 415, "content-type: application/json"),
        (b"{}", {}, 415, "content-type: application/json"),
        (b"{}", JSON | {"content-encoding": "br"}, 501, "gzip"),
        (b"{}", JSON | {"content-encoding": "gzip"}, 400, "gzip"),
        (gzip.compress(b"{}")[:-4], JSON | {"content-encoding": "gzip"}, 400, "gzip"),
        (b"{}", JSON | {"connect-timeout-ms": "soon"}, 400, "connect-timeout-ms"),
        (b"{}", JSON | {"origin": "http://127.0.0.1:1"}, 403, "another site"),
        (b"{}", JSON | {"sec-fetch-site": "cross-site"}, 403, "another site"),
        (b"{}", JSON | {"host": "shop.example"}, 400, "host name"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_its_cause(http, content, headers, status, cause):
    reply = http.post(f"{CATALOG}GetCatalog", content=content, headers=headers)
    assert (reply.status_code, cause in reply.json()["message"]) == (status, True), reply.text
    assert "access-control-allow-origin" not in reply.headers


def test_only_public_rpcs_are_served_and_only_by_post(http):
    for path in ("SearchService/SetLiveMetric", "CatalogService/Nothing", "Nothing"):
        reply = http.post(f"/likewise.v1.{path}", json={})
        assert (reply.status_code, reply.json()["code"]) == (404, "unimplemented")
    assert http.get(f"{CATALOG}ListCatalogs").status_code == 405
    preflight = {"origin": "http://127.0.0.1:1", "access-control-request-method": "POST"}
    assert http.options(f"{CATALOG}ListCatalogs", headers=preflight).status_code == 403


def test_a_stream_that_fails_says_so_at_its_end(http, client):
    path = f"{CATALOG}IngestItems"
    for tail, cause in [
        (envelope(batch(client, "b"))[:-1], "middle of a message"),
        (envelope({"itmes": []}), "itmes"),
        (envelope({}, flags=2), "flags"),
        (struct.pack(">BI", 0, 1 << 30), "96 MiB"),
    ]:
        reply = http.post(path, content=envelope(batch(client, "a")) + tail, headers=ENVELOPED)
        flags, last = list(unpacked(reply.content))[-1]
        assert (reply.status_code, flags, cause in last["error"]["message"]) == (200, 2, True)
    zipped = envelope(gzip.compress(json.dumps(batch(client, "a")).encode()), flags=1)
    reply = http.post(
        path, content=zipped, headers=ENVELOPED | {"connect-content-encoding": "gzip"}
    )
    assert [flags for flags, _ in unpacked(reply.content)] == [0, 2]
    assert list(unpacked(reply.content))[-1] == (2, {})

    def lines():
        yield json.dumps(batch(client, "c")).encode() + b"\n"
        until(lambda: client.items.get_many(["c"]))
        yield json.dumps(batch(client, "d") | {"catalog": "unmade"}).encode()

    first, last = map(json.loads, http.post(path, content=lines(), headers=LINES).iter_lines())
    assert (first["results"][0]["itemId"], last["error"]["code"]) == ("c", "not_found")
    assert http.post(path, json=batch(client, "d") | {"catalog": "unmade"}).status_code == 404


def test_an_upload_that_breaks_off_is_cancelled_and_a_large_one_is_not_waited_for(url, client):
    def send(headers, body):
        connection = socket.create_connection(("127.0.0.1", urlsplit(url).port), 120)
        head = f"POST {CATALOG}UploadFeed HTTP/1.1\r\nhost: localhost\r\n{headers}\r\n\r\n"
        connection.sendall(head.encode() + body)
        return connection

    line = json.dumps({"catalog": client.catalog, "fileName": "feed.csv", "data": "aWQK"}) + "\n"
    whole, cancelled = ended("UploadFeed", "OK"), ended("UploadFeed", "CANCELLED")
    with send(f"content-type: {LINES['content-type']}\r\ncontent-length: 999", line.encode()):
        # Not a wait for an outcome: a call that is cancelled before it begins is never counted.
        time.sleep(1)
    until(lambda: ended("UploadFeed", "CANCELLED") > cancelled)
    assert ended("UploadFeed", "OK") == whole
    with send(f"content-type: application/json\r\ncontent-length: {1 << 30}", b"{") as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_an_endless_stream_arrives_as_it_goes_and_ends_with_its_reader(http, client):
    def ends():
        return ended("WatchChanges", "CANCELLED") + ended("WatchChanges", "OK")

    path, fields = "/likewise.v1.ChangeService/WatchChanges", {"catalog": client.catalog}
    before = ends()
    with http.stream("POST", path, json=fields) as reply:
        assert "cursor" in next(reply.iter_lines()).lower()
    until(lambda: ends() > before)
    timed = http.post(
        path, content=envelope(fields), headers=ENVELOPED | {"connect-timeout-ms": "50"}
    )
    assert list(unpacked(timed.content))[-1][1]["error"]["code"] == "deadline_exceeded"


def test_a_small_file_that_unzips_past_the_limit_is_refused():
    with pytest.raises(Exception, match="96 MiB"):
        bodies.unzipped(gzip.compress(bytes(97 << 20), 1))


def test_any_json_is_a_request_or_an_invalid_argument():
    rng, outcomes = random.Random(0), set()
    names = ["id", "images", "data", "attributes", "number", "flag", "vector", "line", "\ud800"]
    leaves = [None, True, 0, -1.5, 1e300, 10**400, float("nan"), "", "7", "é", "\ud800", [], {}]

    def value(depth):
        if not depth or rng.random() < 0.3:
            return rng.choice(leaves)
        return [value(depth - 1)] if rng.random() < 0.4 else {rng.choice(names): value(depth - 1)}

    for item in ({rng.choice(names): value(3)} for _ in range(2000)):
        try:
            data = bodies.from_json(pb.ItemInput.DESCRIPTOR, json.dumps(item).encode())
        except InvalidArgument as error:
            outcomes.add(b"ItemInput" in str(error).encode())
        else:
            outcomes.add(pb.ItemInput.FromString(data).id == (item.get("id") or ""))
    assert outcomes == {True}


def test_the_openapi_document_has_every_rpc_and_describes_real_replies(http, client):
    document = http.get("/openapi.json").json()
    public = {f"/{m.containing_service.full_name}/{m.name}" for m in METHODS if role_of(m) != 5}
    assert {path for path in document["paths"] if not path.startswith("/v1/")} == public
    names = [op["operationId"] for path in document["paths"].values() for op in path.values()]
    assert len(set(names)) == len(names)
    schemas = document["components"]["schemas"]
    assert schemas["GetItemRequest"]["properties"]["itemId"]["description"]
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(document))) <= schemas.keys()
    http.post(f"{CATALOG}IngestItems", json=batch(client, "a"))
    for name in ("ListItems", "GetCatalog", "ListTags"):
        described = document["paths"][CATALOG + name]["post"]["responses"]["200"]["content"]
        reply = http.post(CATALOG + name, json={"catalog": client.catalog}).json()
        jsonschema.validate(reply, document | described["application/json"]["schema"])
        assert reply.keys() == schemas[f"{name}Response"]["properties"].keys()


def test_a_connection_survives_a_refused_body(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as session:
        assert session.post(f"{CATALOG}ListCatalogs", content=bytes(300_000)).status_code == 415
        assert session.post(f"{CATALOG}ListCatalogs", json={}).json()["catalogs"]
