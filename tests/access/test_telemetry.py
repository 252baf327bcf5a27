"""Metrics, traces and logs of one small job on a system of its own."""

import json
import logging
import math
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from likewise import Client, LikewiseError
from likewise.answers import NewAnswer
from likewise.stubs import SERVICES
from likewise.v1 import catalog_pb2 as pb
from likewise_cli.system import System
from likewise_runtime.settings import Settings
from likewise_runtime.storage.records import SqliteRecords
from likewise_runtime.tables import NEVER, outbox
from likewise_runtime.telemetry import traces
from likewise_runtime.telemetry.gauges import Gauges
from likewise_runtime.telemetry.logs import Formatter
from tests.access.calls import ADMIN_KEY, free_port
from tests.photos import COLOURS, SHAPES, products

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
TRACEPARENT = f"00-{TRACE_ID}-00f067aa0ba902b7-01"


def scrape(port):
    text = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False, timeout=60).text
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def value(samples, name, **labels):
    found = [
        sample.value
        for sample in samples
        if sample.name == f"likewise_{name}" and labels.items() <= sample.labels.items()
    ]
    assert found, f"no series {name} {labels}"
    return sum(found)


def collector(spans):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            for group in ExportTraceServiceRequest.FromString(body).resource_spans:
                resource = {a.key: a.value.string_value for a in group.resource.attributes}
                for scope in group.scope_spans:
                    spans.extend((resource["service.name"], span) for span in scope.spans)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    spans, port, items = [], free_port(), products(each=2)
    answers = [
        NewAnswer(f"{shape}-{colour}-0", f"{other}-{colour}-1", f"{shape}-{unlike}-1")
        for shape in SHAPES
        for other in SHAPES
        for colour in COLOURS
        for unlike in COLOURS
        if unlike != colour
    ]
    with collector(spans) as server:
        endpoint = f"http://127.0.0.1:{server.server_port}"
        settings = Settings(
            home=tmp_path_factory.mktemp("observed"), metrics_port=port, otlp_endpoint=endpoint
        )
        with System(settings) as system, Client(system.address) as client:
            before = scrape(port)
            batch = pb.IngestItemsRequest(items=[item.as_message() for item in items])
            list(client.rpc.catalog.IngestItems([batch], metadata=[("traceparent", TRACEPARENT)]))
            client.operations.settle()
            for chosen, state in ((items[:3], "ACCEPTED"), (items[3:4], "REJECTED")):
                ids, state = [item.id for item in chosen], f"TAG_STATE_{state}"
                client.rpc.catalog.DecideTags(
                    pb.DecideTagsRequest(item_ids=ids, tag="x", state=state)
                )
            client.answers.add(answers)
            client.operations.settle(["training"])
            with pytest.raises(LikewiseError):
                client.catalogs.get("a-name-from-a-user")
            live, after = client.metrics.live(), scrape(port)
        server.shutdown()
    return SimpleNamespace(
        before=before, after=after, spans=spans, live=live, items=items, answers=answers
    )


def test_series_exist_before_anything_has_happened(job):
    for component in SERVICES:
        for name in ("outbox_depth", "stream_lag", "oldest_pending_seconds", "dead_letters"):
            assert value(job.before, name, component=component) == 0
        assert value(job.before, "gauges_up", component=component) == 1
        value(job.before, "rpc_requests_total", component=component, code="INTERNAL")
    value(job.before, "operations_total", component="training", outcome="failed")
    value(job.before, "events_handled_total", component="search", outcome="failed")
    assert value(job.before, "answers") == value(job.before, "items") == 0
    for name in ("validation_accuracy", "live_metric_age_seconds", "tag_acceptance_ratio"):
        assert math.isnan(value(job.before, name))


def test_metrics_say_what_happened(job):
    def increase(name, **labels):
        return value(job.after, name, **labels) - value(job.before, name, **labels)

    for component in ("gateway", "catalog"):
        assert increase("rpc_requests_total", component=component, method="DecideTags") == 2
        assert increase("rpc_duration_seconds_count", component=component, method="DecideTags") == 2
    assert value(job.after, "rpc_requests_total", method="GetCatalog", code="NOT_FOUND") >= 2
    assert increase("images_embedded_total") == increase("embedding_batch_size_sum") == 18
    assert increase("events_handled_total", component="embedding", outcome="ok") >= 1
    assert increase("operations_total", component="training", outcome="ok") >= 1
    assert value(job.after, "items", catalog="default") == len(job.items)
    assert value(job.after, "answers", lens="default") == len(job.answers)
    assert value(job.after, "tag_acceptance_ratio") == 0.75
    assert value(job.after, "live_metric_version") == job.live.version > 0
    assert value(job.after, "validation_accuracy") == job.live.figures.accuracy.value
    assert 0 <= value(job.after, "live_metric_age_seconds") < 600
    assert not any("a-name-from-a-user" in sample.labels.values() for sample in job.after)


def test_one_trace_follows_a_request_through_rpcs_events_and_operations(job):
    spans = {s.span_id: (who, s) for who, s in job.spans if s.trace_id.hex() == TRACE_ID}

    def ancestry(who, span):
        above = spans.get(span.parent_span_id)
        return [*(ancestry(*above) if above else []), f"{who} {span.name.rpartition('/')[2]}"]

    paths = [ancestry(*entry) for entry in spans.values()]
    start = ["likewise-gateway IngestItems", "likewise-catalog IngestItems"]
    start.append("likewise-embedding handle items.stored")
    assert [*start, "likewise-catalog BatchGetItems"] in paths
    assert [*start, "likewise-search handle items.embedded"] in paths
    assert any(
        path[:3] == start and path[-1].startswith("likewise-hierarchy run ") for path in paths
    )
    failed = [span for _, span in job.spans if span.status.message == "NOT_FOUND"]
    assert {span.name for span in failed} >= {"likewise.v1.CatalogService/GetCatalog"}


def test_the_backlog_gauges_tell_waiting_from_relayed_and_dead(tmp_path):
    with closing(SqliteRecords(tmp_path / "records.sqlite")) as records:
        gauges = Gauges(records, ["search"])
        assert [(family.name, family.samples[0].value) for family in gauges.collect()] == [
            ("likewise_gauges_up", 0)
        ]
        outbox.metadata.create_all(records.engine)
        event = {"consumer": "search", "topic": "", "catalog": "", "lens": "", "item_ids": []}
        with records.write() as sql:
            for own in ({}, {"entry": "1-0"}, {"entry": "2-0"}, {"not_before": NEVER, "origin": 0}):
                sql.execute(outbox.insert().values(event | {"item_count": 0, "origin": 1e9} | own))
        now = time.time()
        samples = [sample for family in gauges.collect() for sample in family.samples]
    names = "outbox_depth", "stream_lag", "dead_letters"
    assert [value(samples, name) for name in names] == [1, 3, 1]
    assert value(samples, "oldest_pending_seconds") == pytest.approx(now - 1e9, abs=60)


def test_a_json_line_names_the_trace_of_a_failure_and_no_secret(key, caplog):
    secrets = [ADMIN_KEY, key("reader"), "lws_session", "hunter2", "opaque-token"]
    text = "{} {} {}\npostgresql://me:{}@db/x Bearer {}".format(*secrets)
    try:
        with traces.span("search", "work", "INTERNAL", [TRACEPARENT]):
            raise RuntimeError(text)
    except RuntimeError:
        logging.getLogger("likewise_search").exception("failed on %s", text)
    (record,) = (r for r in caplog.records if r.name == "likewise_search")
    for log_format in ("text", "json"):
        line = Formatter(Settings(admin_key=ADMIN_KEY, log_format=log_format), "search").format(
            record
        )
        assert [secret for secret in secrets if secret in line] == []
    assert "\n" not in line
    fields = json.loads(line)
    assert (fields["trace_id"], fields["level"], fields["component"]) == (
        TRACE_ID,
        "error",
        "search",
    )
    assert "RuntimeError" in fields["exception"]


@pytest.mark.parametrize("header", ["", "junk", f"00-{'0' * 32}-{'1' * 16}-01", f"{TRACEPARENT}\n"])
def test_a_malformed_traceparent_begins_a_new_trace(header):
    with traces.span("search", "work", "SERVER", [header]):
        assert len(traces.current()) == len(TRACEPARENT)
        assert traces.trace_of() not in (TRACE_ID, "0" * 32)
    assert traces.current() == ""
