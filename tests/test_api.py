"""What every RPC has in common."""

from importlib import import_module
from itertools import islice

import grpc
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from likewise import LikewiseError
from likewise.answers import NewAnswer
from likewise.stubs import SERVICES, descriptor_of, open_channel
from likewise.v1 import catalog_pb2, common_pb2, operations_pb2
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.storage.schema import OWNERS, upgrade
from tests.photos import products

PROTOS = (*SERVICES, "operations", "changes", "webhooks", "sources")
METHODS = [(name, m) for name in PROTOS for m in descriptor_of(name).methods]


def role(method):
    return method.GetOptions().Extensions[common_pb2.role]


def test_each_service_has_a_server_of_its_own_with_health_and_reflection(system):
    assert len(set(system.addresses.values())) == 8
    for name in SERVICES:
        full_name = descriptor_of(name).full_name
        for address in (system.addresses[name], system.address):
            with open_channel(address) as channel:
                check = health_pb2.HealthCheckRequest(service=full_name)
                assert health_pb2_grpc.HealthStub(channel).Check(check).status == 1
                assert full_name in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_every_write_takes_a_request_id():
    reads = (
        "Get",
        "List",
        "BatchGet",
        "FindMissing",
        "Preview",
        "Export",
        "Lease",
        "Match",
        "Plan",
    )
    lacking = [
        method.name
        for _, method in METHODS
        if role(method) not in (common_pb2.ROLE_READER, common_pb2.ROLE_INTERNAL)
        and not method.name.startswith(reads)
        and "request_id" not in method.input_type.fields_by_name
    ]
    assert lacking == []


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"catalog": "absent"},
        {"lens": "absent"},
        {"page_token": "WyJ4IiwxXQ"},
        {"page_size": -1},
    ],
    ids=str,
)
def test_no_bare_or_wrong_request_is_an_internal_error(client, fields):
    codes = {}
    for service, method in METHODS:
        if role(method) == common_pb2.ROLE_INTERNAL:
            continue
        if not set(fields) <= set(method.input_type.fields_by_name.keys()):
            continue
        # These know nothing of catalogs, so that a deletion can be waited for.
        if service == "operations" and "catalog" in fields:
            continue
        request = GetMessageClass(method.input_type)(**fields)
        call = getattr(getattr(client.rpc, service), method.name)
        try:
            reply = call(iter([request]) if method.client_streaming else request)
            if method.server_streaming:
                list(islice(reply, 1 if method.name == "WatchChanges" else None))
            codes[method.name] = "OK"
        except LikewiseError as error:
            codes[method.name] = error.code.name
    expected = {"NOT_FOUND", "INVALID_ARGUMENT", "FAILED_PRECONDITION", "ALREADY_EXISTS"}
    if not fields:
        expected.add("OK")
    assert {name: code for name, code in codes.items() if code not in expected} == {}


def test_a_repeated_request_id_replays_the_reply(client):
    client.items.ingest(products(1))
    request = catalog_pb2.DeleteItemsRequest(item_ids=["disc-red-0"], request_id="once")
    assert [client.rpc.catalog.DeleteItems(request).deleted_count for _ in range(2)] == [1, 1]
    request.item_ids[0] = "bars-red-0"
    with pytest.raises(LikewiseError, match="another request"):
        client.rpc.catalog.DeleteItems(request)
    assert client.catalogs.get().item_count == 8


def test_pages_cover_a_list_once(stocked):
    request, seen = catalog_pb2.ListItemsRequest(page_size=7), []
    while (page := stocked.rpc.catalog.ListItems(request)).next_page_token:
        seen += page.items
        request.page_token = page.next_page_token
    assert [item.id for item in [*seen, *page.items]] == sorted(item.id for item in products())


def test_an_operation_reports_progress_and_can_be_cancelled(stocked):
    ids = [item.id for item in products()]
    stocked.answers.add([NewAnswer(*ids[n : n + 3]) for n in range(30)])
    operation = stocked.metrics.train("resnet20", epochs=1000)

    def cancel_once_under_way(seen):
        if seen.state == operations_pb2.OPERATION_STATE_RUNNING and seen.done:
            assert seen.stage
            assert seen.done < seen.total
            stocked.operations.cancel(seen.id)

    with pytest.raises(LikewiseError) as caught:
        stocked.operations.wait(operation, cancel_once_under_way)
    assert caught.value.code == grpc.StatusCode.CANCELLED
    stocked.operations.settle()
    assert "resnet20" not in [metric.method for metric in stocked.metrics.all()]


@pytest.mark.parametrize("owner", OWNERS)
def test_migrations_give_the_declared_tables(owner):
    with sa.create_engine("sqlite://").begin() as sql:
        upgrade(sql, owner)
        context = MigrationContext.configure(sql, opts={"version_table": f"alembic_{owner}"})
        assert compare_metadata(context, import_module(f"likewise_{owner}.tables").metadata) == []
        sql.exec_driver_sql(f"UPDATE alembic_{owner} SET version_num = '9999'")
        with pytest.raises(FailedPrecondition, match="newer Likewise"):
            upgrade(sql, owner)
