"""Walks all RPCs of all proto files, so that a new one is covered without anyone adding it."""

import threading

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2

from likewise.keys import ROLES
from likewise.stubs import SERVICES, descriptor_of, open_channel
from likewise.v1 import catalog_pb2, triplets_pb2
from likewise.v1.common_pb2 import ROLE_INTERNAL, ROLE_READER, ROLE_UNSPECIFIED
from likewise_gateway.keyring import Keyring
from likewise_gateway.policy import Policy
from likewise_runtime.rpc.caller import PermissionDenied
from likewise_runtime.rpc.channels import service_key
from likewise_runtime.rpc.server import REFLECTION
from tests.access.calls import ADMIN_KEY, METHODS, method_named, outcome, request_for, role_of

PUBLIC = [method for method in METHODS if role_of(method) != ROLE_INTERNAL]
ABOUT_ONE_CATALOG = [
    method
    for method in PUBLIC
    if method.containing_service.name != "AccessService" and method.name != "ListCatalogs"
]


def walk(channel, methods, key, catalog):
    assert methods
    return {m.name: outcome(channel, m, key, request_for(m, catalog)) for m in methods}


def others_than(expected, outcomes):
    return {name: code for name, code in outcomes.items() if code != expected}


def test_every_rpc_declares_a_role():
    assert len(METHODS) > 80
    assert [m.name for m in METHODS if role_of(m) == ROLE_UNSPECIFIED] == []


def test_an_rpc_without_a_role_is_denied_even_while_keys_are_off():
    roleless = health_pb2.DESCRIPTOR.services_by_name["Health"].methods[0]
    guarded = Policy(Keyring(None, ""), 0).guard(roleless, lambda *_: b"served")
    with pytest.raises(PermissionDenied):
        guarded(bytes, None, {})


def test_no_request_names_a_catalog_where_the_gateway_does_not_look():
    def fields(message, path=""):
        for field in message.fields:
            yield path + field.name
            if field.message_type and path.count(".") < 5:
                yield from fields(field.message_type, f"{path}{field.name}.")

    for method in ABOUT_ONE_CATALOG:
        named = [path for path in fields(method.input_type) if "catalog" in path]
        by_name = method.name in ("CreateCatalog", "DeleteCatalog")
        assert named == ([] if by_name else ["catalog"]), method.name


@pytest.mark.parametrize("kind", ["none", "unknown", "revoked", "service"])
def test_without_a_good_key_everything_is_refused(channel, admin, guarded, kind):
    made = admin.keys.create("gone", "admin", "*")
    admin.keys.revoke(made.key.id)
    secret = {
        "none": "",
        "unknown": made.secret[:-1],
        "revoked": made.secret,
        "service": service_key(guarded.settings),
    }[kind]
    assert others_than("UNAUTHENTICATED", walk(channel, PUBLIC, secret, "shop")) == {}


def test_an_invitation_is_not_a_key(channel, admin):
    secret = admin.keys.invite("Ann", "admin", "*").url.rpartition("/")[2]
    allowed = others_than("UNAUTHENTICATED", walk(channel, PUBLIC, secret, "shop"))
    assert allowed == {"GetCaller": "OK", "CreateSession": "OK"}


@pytest.mark.parametrize("role", ROLES[:-1])
def test_a_lesser_role_is_refused(channel, key, role):
    beyond = [m for m in PUBLIC if role_of(m) > ROLE_READER + ROLES.index(role)]
    assert others_than("PERMISSION_DENIED", walk(channel, beyond, key(role, "*"), "shop")) == {}


def test_a_respondent_can_answer_and_sort_and_nothing_else(channel, key):
    outcomes = walk(channel, PUBLIC, key("respondent", "*"), "unmade")
    assert set(others_than("PERMISSION_DENIED", outcomes)) == {
        *("GetCaller", "CreateSession", "DeleteSession"),
        *("ListCatalogs", "GetCatalog", "GetImage", "ListLenses", "GetLens", "ListNodes"),
        *("LeaseQuestions", "AnswerQuestion", "RetractAnswer"),
        *("LeaseSortQuestions", "AnswerSortQuestion", "RetractSortAnswer"),
    }


@pytest.mark.parametrize("catalog", ["shop", "", "missing", "other/../shop"])
def test_another_catalog_is_refused(channel, key, catalog):
    outcomes = walk(channel, ABOUT_ONE_CATALOG, key("admin", "other"), catalog)
    assert others_than("PERMISSION_DENIED", outcomes) == {}


@pytest.mark.parametrize("role", ROLES)
def test_the_right_role_and_catalog_get_through(channel, key, role):
    methods = [m for m in PUBLIC if role_of(m) == ROLE_READER + ROLES.index(role)]
    methods.sort(key=lambda method: method.name == "DeleteCatalog")  # The key ends with it.
    outcomes = walk(channel, methods, key(role, "unmade"), "unmade")
    of_the_service = ("OK", "NOT_FOUND", "INVALID_ARGUMENT", "FAILED_PRECONDITION")
    assert {name: code for name, code in outcomes.items() if code not in of_the_service} == {}


def test_internal_rpcs_are_not_at_the_gateway(channel):
    internal = [method for method in METHODS if method not in PUBLIC]
    assert others_than("UNIMPLEMENTED", walk(channel, internal, ADMIN_KEY, "shop")) == {}


@pytest.mark.parametrize("service", SERVICES)
def test_a_service_answers_only_its_peers_and_probes(guarded, service):
    # The gateway answers a batch itself, by single searches.
    methods = [m for m in descriptor_of(service).methods if m.name != "BatchSearch"]
    methods += REFLECTION.methods
    with open_channel(guarded.addresses[service]) as direct:
        for secret in ("", ADMIN_KEY):
            assert others_than("UNAUTHENTICATED", walk(direct, methods, secret, "shop")) == {}
        probe = health_pb2_grpc.HealthStub(direct).Check(health_pb2.HealthCheckRequest())
    assert probe.status == probe.SERVING


def test_health_is_open_and_reflection_needs_any_key(channel, key):
    probe = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert probe.status == probe.SERVING
    listing = reflection_pb2.ServerReflectionRequest(list_services="*")
    assert outcome(channel, REFLECTION.methods[0], "", listing) == "UNAUTHENTICATED"
    assert outcome(channel, REFLECTION.methods[0], key("reader"), listing) == "OK"


@pytest.mark.parametrize("method", [m for m in PUBLIC if m.client_streaming], ids=lambda m: m.name)
def test_every_message_of_a_stream_is_checked(channel, key, method):
    needed = {"UploadFeed": {"file_name": "feed.csv"}, "PreviewImport": {"source": "feed"}}
    first = needed.get(method.name, {})
    requests = request_for(method, "other", **first), request_for(method, "shop")
    assert outcome(channel, method, key("editor", "other"), *requests) == "PERMISSION_DENIED"


def test_a_stranger_is_refused_before_the_request_is_waited_for(channel):
    never = threading.Event()
    send = channel.stream_unary("/likewise.v1.CatalogService/GetCatalog")
    with pytest.raises(grpc.RpcError) as refusal:
        send(iter(never.wait, True), timeout=60)
    never.set()
    assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
    assert outcome(channel, method_named("GetCatalog"), ADMIN_KEY) == "INVALID_ARGUMENT"


def test_a_catalog_given_twice_counts_as_the_service_reads_it(channel, key):
    method = method_named("GetCatalog")
    twice = b"".join(request_for(method, name).SerializeToString() for name in ("other", "shop"))
    assert outcome(channel, method, key("reader", "other"), twice) == "PERMISSION_DENIED"


def test_bytes_that_are_no_request_are_an_invalid_argument(channel, key):
    for secret in (ADMIN_KEY, key("reader")):
        assert outcome(channel, method_named("GetItem"), secret, b"\xff") == "INVALID_ARGUMENT"


def test_nul_in_any_text_is_an_invalid_argument(channel, admin):
    outcomes = {
        (method.name, field.name): outcome(channel, method, ADMIN_KEY, request)
        for method in PUBLIC
        for field in method.input_type.fields
        if field.type == field.TYPE_STRING
        for text in [["a\0"] if field.is_repeated else "a\0"]
        for request in [request_for(method, **{field.name: text})]
    }
    assert len(outcomes) > 200
    assert others_than("INVALID_ARGUMENT", outcomes) == {}
    settings = triplets_pb2.LensSettings(question="a\0")
    nested = triplets_pb2.CreateLensRequest(catalog="shop", lens="x", settings=settings)
    assert outcome(channel, method_named("CreateLens"), ADMIN_KEY, nested) == "INVALID_ARGUMENT"


def test_nul_in_an_ingested_item_fails_only_that_item(shop):
    stored = next(shop.items.all())
    images = [catalog_pb2.ImageInput(hash=stored.image_hashes[0])]
    items = [catalog_pb2.ItemInput(id=item_id, images=images) for item_id in ("a\0b", "fine")]
    (reply,) = shop.rpc.catalog.IngestItems([catalog_pb2.IngestItemsRequest(items=items)])
    assert [result.outcome for result in reply.results] == [
        catalog_pb2.INGEST_OUTCOME_FAILED,
        catalog_pb2.INGEST_OUTCOME_ADDED,
    ]
    shop.rpc.catalog.DeleteItems(catalog_pb2.DeleteItemsRequest(item_ids=["fine"]))
