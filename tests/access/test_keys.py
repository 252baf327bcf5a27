"""Keys, invitations and sessions, and what an annotator can do."""

import json
import random
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from likewise import Client, LikewiseError
from likewise.v1 import access_pb2 as pb
from likewise.v1 import catalog_pb2, triplets_pb2
from likewise.v1.common_pb2 import ROLE_INTERNAL, ROLE_READER
from likewise_cli.main import cli
from likewise_gateway import tables
from likewise_gateway.keyring import TRUST_SECONDS, Keyring
from likewise_gateway.policy import STREAMS_PER_KEY
from likewise_gateway.rate_limits import BURST_SECONDS, RateLimits
from likewise_runtime.rpc.caller import ANNOTATOR_HEADER, Unauthenticated
from tests.access.calls import ADMIN_KEY, method_named, outcome, request_for


@contextmanager
def refused(code, words=""):
    with pytest.raises(LikewiseError, match=words or None) as caught:
        yield
    assert caught.value.code.name == code


def sign_in(client, secret, request_id=""):
    request = pb.CreateSessionRequest(request_id=request_id)
    return client.using(api_key=secret).rpc.access.CreateSession(request).secret


def test_no_secret_is_stored(admin, guarded, key):
    secret = key("reader")
    secrets = [ADMIN_KEY, secret, sign_in(admin, secret), sign_in(admin, ADMIN_KEY)]
    secrets.append(admin.keys.invite("Ann", "reader", "shop").url)
    stored = b"".join(file.read_bytes() for file in guarded.settings.home.glob("records.*"))
    assert secret.split("_")[1].encode() in stored
    assert [text for text in secrets if text[-24:].encode() in stored] == []


def test_a_retry_gets_the_same_key_and_nobody_else_does(admin, key):
    grant = pb.Grant(name="retried", role=ROLE_READER, catalogs=["shop"])
    request = pb.CreateKeyRequest(grant=grant, request_id="once")
    first = admin.rpc.access.CreateKey(request)
    assert admin.rpc.access.CreateKey(request) == first
    assert admin.using(api_key=key("admin")).rpc.access.CreateKey(request).secret != first.secret
    request.grant.name = "changed"
    with refused("INVALID_ARGUMENT", "another request"):
        admin.rpc.access.CreateKey(request)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": " "}, "needs a name"),
        ({"role": 0}, "the role must be"),
        ({"role": ROLE_INTERNAL}, "the role must be"),
        ({"catalogs": []}, "either"),
        ({"all_catalogs": True}, "either"),
        ({"catalogs": ["Not a name"]}, "cannot name a catalog"),
        ({"rate_limit": float("nan")}, "rate_limit"),
        ({"expire_time": {"seconds": 1}}, "future"),
        ({"expire_time": {"seconds": 2**62}}, "future"),
    ],
)
def test_a_malformed_grant_is_refused(admin, change, words):
    grant = pb.Grant(**{"name": "x", "role": ROLE_READER, "catalogs": ["shop"]} | change)
    with refused("INVALID_ARGUMENT", words):
        admin.rpc.access.CreateKey(pb.CreateKeyRequest(grant=grant))


def test_an_admin_of_one_catalog_stays_within_it(admin, key):
    wider = admin.keys.create("wider", "reader", ["shop", "other"]).key
    everywhere = admin.keys.create("everywhere", "reader", "*").key
    scoped = admin.using(api_key=key("admin", expires=datetime.now(UTC) + timedelta(1)))
    for catalogs in ("*", "other", ["shop", "other"]):
        for make in (scoped.keys.create, scoped.keys.invite):
            with refused("PERMISSION_DENIED"):
                make("x", "reader", catalogs)
    with refused("PERMISSION_DENIED", "rate limit"):
        scoped.keys.create("x", "reader", "shop", rate_limit=1e6)
    own = scoped.keys.create("x", "admin", "shop").key
    assert own.grant.expire_time == scoped.keys.caller().grant.expire_time
    assert {tuple(listed.grant.catalogs) for listed in scoped.keys.list()} == {("shop",)}
    for beyond in (wider, everywhere):
        with refused("NOT_FOUND"):
            scoped.keys.revoke(beyond.id)
    assert scoped.keys.revoke(own.id).state == pb.KEY_STATE_REVOKED


def test_only_a_keys_own_catalogs_are_listed(admin, key):
    reader = admin.using(api_key=key("reader", ["shop", "default", "not-yet"]))
    first = reader.rpc.catalog.ListCatalogs(catalog_pb2.ListCatalogsRequest(page_size=1))
    assert [catalog.name for catalog in first.catalogs] == ["default"]
    assert first.next_page_token
    assert [catalog.name for catalog in reader.catalogs.list()] == ["default", "shop"]


def test_an_image_cannot_be_had_through_another_catalog(shop, key):
    image = next(shop.items.all()).image_hashes[0]
    outsider = shop.using(catalog="other", api_key=key("reader", "other"))
    for named in (image, f"../../../shop/catalog/previews/{image}"):
        with refused("NOT_FOUND"):
            outsider.rpc.catalog.GetImage(catalog_pb2.GetImageRequest(hash=named))


def test_revoking_ends_a_key_and_its_sessions_on_every_replica(admin, guarded):
    made = admin.keys.create("leaver", "reader", "shop")
    secrets = made.secret, sign_in(admin, made.secret)
    replica = Keyring(guarded.records, ADMIN_KEY)
    for secret in secrets:
        assert admin.using(api_key=secret).catalogs.get().name == "shop"
        assert replica.caller(secret).grant.name == "leaver"
    admin.keys.revoke(made.key.id)
    for secret in secrets:
        with refused("UNAUTHENTICATED"):
            admin.using(api_key=secret).catalogs.get()
    time.sleep(TRUST_SECONDS)
    for secret in secrets:
        with pytest.raises(Unauthenticated):
            replica.caller(secret)


def test_revoking_ends_a_stream_under_way(admin):
    made, revoked = admin.keys.create("streamer", "editor", "shop"), threading.Event()

    def batches():
        yield catalog_pb2.IngestItemsRequest()
        revoked.wait(60)
        yield catalog_pb2.IngestItemsRequest()

    replies = admin.using(api_key=made.secret).rpc.catalog.IngestItems(batches())
    next(replies)
    admin.keys.revoke(made.key.id)
    revoked.set()
    with refused("UNAUTHENTICATED", "revoked"):
        next(replies)


def test_keys_invitations_and_sessions_expire(admin, guarded, key):
    made = admin.keys.create("brief", "reader", "shop", expires=datetime.now(UTC) + timedelta(1))
    invited = admin.keys.invite("late", "reader", "shop")
    lasting = key("reader")
    session = sign_in(admin, lasting)
    with guarded.records.write() as sql:
        sql.execute(tables.keys.update().filter_by(id=made.key.id).values(expires=time.time()))
        last_week = time.time() - 7 * 24 * 3600
        sql.execute(tables.keys.update().filter_by(id=invited.key.id).values(created=last_week))
        own = tables.sessions.update().filter_by(key_id=lasting.split("_")[1])
        sql.execute(own.values(expires=time.time()))
    for secret in (made.secret, invited.url.rpartition("/")[2], session):
        with refused("UNAUTHENTICATED", "expired|ended"):
            admin.using(api_key=secret).keys.caller()


def test_an_invitation_signs_in_once(admin):
    invitation = admin.keys.invite("Ann", "annotator", "shop").url.removeprefix("/join/")
    session = sign_in(admin, invitation, "first")
    assert sign_in(admin, invitation, "first") == session
    with refused("UNAUTHENTICATED", "has been used"):
        sign_in(admin, invitation, "second")
    with refused("PERMISSION_DENIED", "prolonged"):
        sign_in(admin, session)
    ann = admin.using(api_key=session)
    assert ann.keys.caller().grant.name == "Ann"
    ann.rpc.access.DeleteSession(pb.DeleteSessionRequest())
    with refused("UNAUTHENTICATED"):
        ann.keys.caller()


def test_signing_out_can_leave_the_invitation_open_for_one_more_sign_in(admin, guarded):
    made = admin.keys.invite("Ann", "respondent", "shop")
    invitation = made.url.removeprefix("/join/")
    first = admin.using(api_key=sign_in(admin, invitation))
    with guarded.records.write() as sql:
        sql.execute(tables.keys.update().filter_by(id=made.key.id).values(created=0))
    first.rpc.access.DeleteSession(pb.DeleteSessionRequest(reopen_invitation=True))
    with refused("UNAUTHENTICATED"):
        first.keys.caller()
    second = admin.using(api_key=sign_in(admin, invitation))
    assert (second.keys.caller().key_id, second.keys.caller().invited) == (made.key.id, True)
    second.rpc.access.DeleteSession(pb.DeleteSessionRequest())
    with refused("UNAUTHENTICATED", "has been used"):
        sign_in(admin, invitation)


def test_an_invitation_needs_its_catalog_unless_it_may_create_it(admin):
    with refused("NOT_FOUND", "no catalog 'shopp'"):
        admin.keys.invite("Ann", "respondent", ["shop", "shopp"])
    assert admin.keys.invite("Ann", "admin", "shopp").key.state == pb.KEY_STATE_INVITED


def test_a_grant_ends_with_its_catalog(admin):
    early = admin.keys.create("early", "reader", "season")
    admin.catalogs.create("season")
    both = admin.keys.create("both", "reader", ["season", "shop"])
    invitation = admin.keys.invite("Ann", "reader", "season").url.removeprefix("/join/")
    ended = early.secret, sign_in(admin, early.secret), invitation
    for secret in (*ended, both.secret):
        assert "season" in admin.using(api_key=secret).keys.caller().grant.catalogs
    admin.catalogs.delete("season")
    admin.using(catalog="season").operations.settle()
    admin.catalogs.create("season")

    for secret in ended:
        with refused("UNAUTHENTICATED", "catalog was deleted"):
            admin.using(api_key=secret).keys.caller()
    with refused("PERMISSION_DENIED"):
        admin.using(api_key=both.secret).catalogs.get("season")
    assert [c.name for c in admin.using(api_key=both.secret).catalogs.list()] == ["shop"]
    (listed,) = (key for key in admin.keys.list() if key.id == early.key.id)
    assert (listed.state, listed.grant.all_catalogs) == (pb.KEY_STATE_ENDED, False)
    successor = admin.using(api_key=admin.keys.create("successor", "admin", "season").secret)
    assert successor.catalogs.get("season").name == "season"
    assert [key.grant.name for key in successor.keys.list()] == ["successor"]


def test_a_new_admin_key_ends_the_old_one_and_only_its_sessions(admin, guarded, key):
    session, issued = sign_in(admin, ADMIN_KEY), key("reader")
    assert admin.using(api_key=session).keys.caller().grant.all_catalogs
    rotated = Keyring(guarded.records, "another-admin-key-of-these-tests")
    for secret in (ADMIN_KEY, session):
        with pytest.raises(Unauthenticated):
            rotated.caller(secret)
    assert rotated.caller(issued).grant.name == "someone"


@pytest.mark.parametrize("role", ["annotator", "respondent"])
def test_an_annotator_answers_only_as_themselves(shop, key, role):
    ann, bob = (shop.using(api_key=key(role, name=n)).rpc.triplets for n in ("Änn", "Bob"))
    with refused("PERMISSION_DENIED", "cannot answer as 'Änn'"):
        bob.LeaseQuestions(triplets_pb2.LeaseQuestionsRequest(annotator="Änn"))
    (question,) = ann.LeaseQuestions(triplets_pb2.LeaseQuestionsRequest()).questions
    choice = triplets_pb2.AnswerQuestionRequest(question_id=question.id, choice="CHOICE_A")
    as_ann = {"metadata": [(ANNOTATOR_HEADER, "Änn".encode())]}
    with refused("PERMISSION_DENIED", "only their own"):
        bob.AnswerQuestion(choice, **as_ann)
    answer = ann.AnswerQuestion(choice).answer
    assert answer.annotator == "Änn"
    undo = triplets_pb2.RetractAnswerRequest(answer_id=answer.id)
    with refused("PERMISSION_DENIED", "only their own"):
        bob.RetractAnswer(undo, **as_ann)
    assert answer in shop.rpc.triplets.ListAnswers(triplets_pb2.ListAnswersRequest()).answers
    assert ann.RetractAnswer(undo).answer.retracted
    undo.answer_id = ann.AnswerQuestion(choice).answer.id
    assert shop.using(api_key=key("editor")).rpc.triplets.RetractAnswer(undo).answer.retracted


def test_a_rate_limit_holds_one_key_and_its_sessions(admin, channel, key):
    slow, method = key("reader", rate_limit=0.001), method_named("GetCatalog")
    session = sign_in(admin, slow)
    for secret in (slow, session):
        assert outcome(channel, method, secret, request_for(method, "shop")) == "RESOURCE_EXHAUSTED"
    with refused("RESOURCE_EXHAUSTED", "0.001 calls a second"):
        admin.using(api_key=slow).catalogs.get()
    assert admin.using(api_key=key("reader")).catalogs.get().name == "shop"


def test_one_key_cannot_take_all_of_the_gateways_threads(admin, key):
    editor, finished = admin.using(api_key=key("editor")), threading.Event()

    def batches():
        yield catalog_pb2.IngestItemsRequest()
        finished.wait(120)

    streams = [editor.rpc.catalog.IngestItems(batches()) for _ in range(STREAMS_PER_KEY)]
    try:
        for stream in streams:
            next(stream)
        with refused("RESOURCE_EXHAUSTED", "streams open"):
            next(editor.rpc.catalog.IngestItems(batches()))
    finally:
        finished.set()
    assert [list(stream) for stream in streams] == [[]] * STREAMS_PER_KEY
    editor.operations.settle(["catalog"])


def test_the_client_waits_out_a_short_limit(admin, channel, key):
    limited, method = key("reader", rate_limit=1), method_named("GetCaller")
    assert any(outcome(channel, method, limited, b"") == "RESOURCE_EXHAUSTED" for _ in range(500))
    assert admin.using(api_key=limited).catalogs.get().name == "shop"


@pytest.mark.parametrize("rate", [0.05, 1, 30])
def test_a_bucket_admits_its_rate_and_its_burst(rate):
    rng, now, admitted = random.Random(0), 0.0, 0
    limits = RateLimits(lambda: now)
    for _ in range(20_000):
        now += rng.expovariate(20 * rate)
        admitted += not limits.wait_of("key", rate)
    allowed = rate * now + max(1, rate * BURST_SECONDS)
    assert 0.9 * allowed < admitted <= allowed


def test_no_key_can_be_made_while_keys_are_off(client):
    assert not client.keys.caller().keys_required
    with refused("FAILED_PRECONDITION", "LIKEWISE_ADMIN_KEY"):
        client.keys.create("x", "reader", "*")


def test_the_client_checks_and_trims_its_key(guarded):
    with refused("UNAUTHENTICATED", "not a key"):
        Client(guarded.address, api_key="two\nlines")
    with Client(guarded.address, api_key=f"{ADMIN_KEY}\n") as client:
        assert client.keys.caller().grant.name == "admin"


def test_the_commands(admin):
    def likewise(*arguments, key=ADMIN_KEY, **environment):
        arguments = ["--server", admin.address, "--catalog", "shop", "keys", *arguments]
        return CliRunner().invoke(cli, arguments, env={"LIKEWISE_API_KEY": key} | environment)

    made = likewise("create", "shop front", "--role", "reader", "--days", "30")
    secret, key_id = made.stdout.strip(), made.stdout.split("_")[1]
    assert likewise("whoami", key=secret).stdout == "shop front, reader of shop\n"
    assert "needs the role admin" in likewise("list", key=secret).stderr
    invited = json.loads(likewise("invite", "Ann", "--catalogs", "*", "--json").stdout)
    assert invited["key"]["grant"]["role"] == "ROLE_RESPONDENT"
    assert invited["url"].startswith("/join/lw_")
    assert likewise("revoke", key_id).exit_code == 0
    listed = {line.split()[0]: line for line in likewise("list").stdout.splitlines()}
    assert "revoked" in listed[key_id]
    assert "all catalogs" in listed[invited["key"]["id"]]
    assert "was revoked" in likewise("whoami", key=secret).stderr
    keyless = likewise("whoami", key="", LIKEWISE_ADMIN_KEY=ADMIN_KEY)
    assert (keyless.exit_code, "LIKEWISE_API_KEY" in keyless.stderr) == (1, True)
