"""Webhooks, against a receiver on loopback. An empty import is the cheapest change."""

import json
import uuid

import grpc
import pytest
import sqlalchemy as sa
from click.testing import CliRunner
from prometheus_client import REGISTRY
from standardwebhooks import Webhook, WebhookVerificationError

from likewise import Client, LikewiseError
from likewise.webhooks import state_name
from likewise_catalog.tables import deliveries, webhooks
from likewise_catalog.webhooks.attempts import Attempt
from likewise_catalog.webhooks.gauges import webhook_gauges
from likewise_cli.main import cli
from likewise_cli.recovery.backups import back_up, restore
from likewise_cli.recovery.doctor import examine
from likewise_cli.system import System
from likewise_runtime.settings import Settings
from likewise_runtime.tables import changes
from tests.receiver import SILENCE, Receiver, until


@pytest.fixture(scope="module")
def allowing(tmp_path_factory):
    with System(Settings(home=tmp_path_factory.mktemp("hooks"), allow_networks="127.0.0.1")) as up:
        yield up


@pytest.fixture
def shop(allowing):
    with Client(allowing.address, catalog=f"shop-{uuid.uuid4().hex[:8]}") as connected:
        connected.catalogs.create(connected.catalog)
        yield connected
        connected.catalogs.delete(connected.catalog)


@pytest.fixture
def receiver():
    with Receiver() as started:
        yield started


def sources(requests):
    return [json.loads(request.body)["data"]["import_run"]["source"] for request in requests]


def states(client, webhook):
    return [state_name(one.state) for one in client.webhooks.deliveries(webhook.id)][::-1]


def age(system, webhook, hours):
    with system.records.write("catalog") as sql:
        older = deliveries.update().values(queued=deliveries.c.queued - hours * 3600)
        sql.execute(older.filter_by(webhook=webhook.id))


def test_the_standards_own_library_verifies_requests_through_a_change_of_secret(shop, receiver):
    shop.feeds.sync("before the webhook", [])
    made = shop.webhooks.create(f"{receiver.url}/hook?shop=1", ["import.finished"])
    other = shop.webhooks.create(f"{receiver.url}/menus", "menu.published").webhook
    got = receiver.requests["/hook?shop=1"]
    shop.feeds.sync("Größen 商品.csv", [])
    until(lambda: got)
    payload = Webhook(made.secret).verify(got[0].body, got[0].headers)
    change = list(shop.changes.since())[-1]
    assert (payload["type"], payload["data"]["catalog"]) == ("import.finished", shop.catalog)
    assert payload["data"]["id"] == got[0].headers["webhook-id"] == change.id
    assert payload["timestamp"] == change.create_time.ToJsonString()
    with pytest.raises(WebhookVerificationError):
        Webhook(made.secret).verify(got[0].body.replace(b".csv", b".xml"), got[0].headers)

    secrets = [made.secret, *(shop.webhooks.rotate_secret(made.webhook.id) for _ in range(2))]
    assert shop.webhooks.test(made.webhook.id).status == 204
    for secret in secrets[1:]:
        assert Webhook(secret).verify(got[1].body, got[1].headers)["type"] == "webhook.test"
    with pytest.raises(WebhookVerificationError):
        Webhook(secrets[0]).verify(got[1].body, got[1].headers)
    assert sources(got[:1]) == ["Größen 商品.csv"] and len(got) == 2
    assert states(shop, other) == []
    assert "whsec_" not in str(list(shop.webhooks.list()))


def test_a_failure_is_tried_again_later_under_the_same_id(shop, receiver):
    receiver.replies["/"] = [(429, {"Retry-After": "2"}), 204]
    webhook = shop.webhooks.create(receiver.url).webhook
    shop.feeds.sync("first", [])
    shop.feeds.sync("second", [])
    until(lambda: states(shop, webhook) == ["delivered"] * 2)
    got = receiver.requests["/"]
    assert sources(got) == ["first", "first", "second"]
    assert got[0].headers["webhook-id"] == got[1].headers["webhook-id"]
    assert got[1].time - got[0].time >= 2
    assert not shop.webhooks.get(webhook.id).error


def test_pauses_grow_to_an_hour_and_a_receiver_rests_only_when_it_is_down():
    down, refusing = Attempt(0, "no reply"), Attempt(400, "HTTP 400")
    assert [down.retry_in(n) for n in (1, 2, 3, 6, 7, 10_000)] == [1, 4, 16, 1024, 3600, 3600]
    assert [down.rest(n) for n in (1, 2, 3, 7, 10_000)] == [1, 2, 4, 60, 60]
    assert refusing.rest(50) == 0


def test_a_refused_change_holds_up_no_other_and_is_given_up_shown_and_replayed(
    allowing, shop, receiver
):
    def failures():
        return REGISTRY.get_sample_value("likewise_webhook_attempts_total", {"outcome": "failed"})

    def gauges():
        with allowing.records.read() as sql:
            samples = [sample for family in webhook_gauges(sql) for sample in family.samples]
        return {
            s.labels.get("state"): s.value for s in samples if shop.catalog in s.labels.values()
        }

    receiver.replies["/"] = [lambda request: 500 if b"odd" in request.body else 204]
    webhook, before = shop.webhooks.create(receiver.url).webhook, failures()
    shop.feeds.sync("odd", [])
    shop.feeds.sync("plain", [])
    until(lambda: states(shop, webhook) == ["pending", "delivered"])
    assert gauges()["pending"] == 1 and gauges()[None] > 0 and failures() > before
    age(allowing, webhook, 73)
    until(lambda: states(shop, webhook) == ["failed", "delivered"])
    (failed,) = shop.webhooks.deliveries(webhook.id, "failed")
    assert (failed.status, failed.error) == (500, "HTTP 500 Internal Server Error")
    assert gauges() == {"pending": 0, "failed": 1, None: 0}
    (finding,) = (one for one in examine(allowing.settings) if webhook.id in one.subject)
    assert "1 given up" in finding.detail

    receiver.replies["/"] = [204]
    assert shop.webhooks.replay(webhook.id) == 1
    until(lambda: states(shop, webhook) == ["delivered"] * 2)
    assert shop.webhooks.replay(webhook.id) == 0
    assert shop.webhooks.replay(webhook.id, [failed.change.id]) == 1
    with pytest.raises(LikewiseError, match="no delivery of the change 1-0"):
        shop.webhooks.replay(webhook.id, ["1-000000000000"])


def test_silent_receivers_delay_neither_settling_nor_another_receiver(shop, receiver):
    paths = [f"/silent-{number}" for number in range(19)]
    receiver.replies = {path: [SILENCE] for path in paths}
    silent = [shop.webhooks.create(receiver.url + path).webhook for path in paths]
    shop.webhooks.create(f"{receiver.url}/well")
    with pytest.raises(LikewiseError, match="at most 20"):
        shop.webhooks.create(f"{receiver.url}/one-more")
    shop.feeds.sync("first", [])
    until(lambda: all(receiver.requests[path] for path in paths))
    shop.feeds.sync("second", [])
    shop.operations.settle()
    until(lambda: sources(receiver.requests["/well"]) == ["first", "second"])
    # Had anything waited for the last of them, its attempt would have timed out by now.
    assert [one.attempts for one in shop.webhooks.deliveries(silent[-1].id)] in ([0], [0, 0])
    assert not shop.operations.backlog().services


def test_gone_pauses_a_webhook_and_a_new_address_gets_what_waited(shop, receiver):
    receiver.replies = {"/old": [410], "/moved": [(307, {"Location": "/elsewhere"})]}
    webhook = shop.webhooks.create(f"{receiver.url}/old").webhook
    shop.feeds.sync("first", [])
    until(lambda: "410 Gone" in shop.webhooks.get(webhook.id).pause_reason)
    shop.feeds.sync("second", [])
    assert shop.webhooks.update(webhook.id, url=f"{receiver.url}/moved").pending_count == 2
    assert "redirects are not followed" in shop.webhooks.test(webhook.id).error
    shop.webhooks.update(webhook.id, url=f"{receiver.url}/new", paused=False)
    until(lambda: sources(receiver.requests["/new"]) == ["first", "second"])
    assert len(receiver.requests["/old"]) == 1 and not receiver.requests["/elsewhere"]


def test_an_address_that_the_operator_has_not_allowed_gets_no_connection(system, client, receiver):
    for url in (receiver.url, receiver.url.replace("127.0.0.1", "localhost")):
        with pytest.raises(LikewiseError, match=r"loopback.*LIKEWISE_ALLOW_NETWORKS"):
            client.webhooks.create(url)
    # As if the range had been allowed once, or the name had led elsewhere.
    row = {"id": "wh_1", "catalog": client.catalog, "url": receiver.url, "secret": "whsec_"}
    with system.records.write("catalog") as sql:
        sql.execute(webhooks.insert().values(**row, types=[], position=0, created=0))
    client.feeds.sync("feed", [])
    assert "loopback" in until(lambda: client.webhooks.get("wh_1").error)
    assert "loopback" in client.webhooks.test("wh_1").error
    assert receiver.connections == 0


def test_a_mistake_is_named(shop, receiver):
    host = receiver.url.removeprefix("http://")
    shop.webhooks.create(f" {receiver.url}/a\n")
    for url, types, code, words in [
        (f"{receiver.url}/a", [], "ALREADY_EXISTS", "has that URL already"),
        (receiver.url, ["menu.publish"], "INVALID_ARGUMENT", "choose from menu.published"),
        (f"http://ann:secret@{host}", [], "INVALID_ARGUMENT", "leave the user and password out"),
        (f"{receiver.url}/{'a' * 2000}", [], "INVALID_ARGUMENT", "at most 2,000"),
        *(
            (url, [], "INVALID_ARGUMENT", "is not a URL such as")
            for url in ("", host, f"ftp://{host}", f"{receiver.url}/a\r\nb: c", "http://[")
        ),
    ]:
        with pytest.raises(LikewiseError, match=words) as refusal:
            shop.webhooks.create(url, types)
        assert refusal.value.code.name == code
    with pytest.raises(LikewiseError) as refusal:
        shop.using(catalog="default").webhooks.delete(next(shop.webhooks.list()).id)
    assert refusal.value.code == grpc.StatusCode.NOT_FOUND


def test_a_restored_webhook_waits_to_be_resumed_and_a_deleted_catalog_leaves_none(
    allowing, receiver, tmp_path
):
    receiver.replies["/"] = [503]
    with Client(allowing.address, catalog="saved") as client:
        client.catalogs.create("saved")
        made = client.webhooks.create(receiver.url)
        client.feeds.sync("kept", [])
        until(lambda: client.webhooks.get(made.webhook.id).error)
        kept = client.changes.cursor()
        back_up(allowing.settings, tmp_path / "backup")
        client.feeds.sync("after the backup", [])
        lost = client.changes.cursor()
        client.catalogs.delete("saved")
        client.operations.settle()
    with allowing.records.read() as sql:
        for table in (changes, webhooks, deliveries):
            assert not sql.execute(sa.select(table).filter_by(catalog="saved")).all()

    settings = Settings(home=tmp_path / "home", allow_networks="127.0.0.1")
    restore(settings, tmp_path / "backup")
    with System(settings) as restored, Client(restored.address, catalog="saved") as client:
        assert "restored" in client.webhooks.get(made.webhook.id).pause_reason
        client.webhooks.update(made.webhook.id, url=f"{receiver.url}/new", paused=False)
        until(lambda: receiver.requests["/new"])
        client.feeds.sync("last", [])
        assert [change.import_run.source for change in client.changes.since(kept)] == ["last"]
        with pytest.raises(LikewiseError, match="restored from a backup"):
            client.changes.page(lost)
    until(lambda: sources(receiver.requests["/new"]) == ["kept", "last"])
    Webhook(made.secret).verify(*receiver.requests["/new"][0][1::-1])


def test_the_commands(allowing, shop, receiver):
    def run(*arguments, code=0):
        target = ["--server", shop.address, "--catalog", shop.catalog]
        done = CliRunner().invoke(cli, [*target, "webhooks", *arguments], catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done

    receiver.replies["/"] = [404]
    secret = run("add", receiver.url, "--type", "import.finished").stdout.strip()
    (listed,) = json.loads(run("list", "--json").stdout)
    assert "HTTP 404 Not Found" in run("test", listed["id"], code=1).stderr
    Webhook(secret).verify(*receiver.requests["/"][0][1::-1])
    shop.feeds.sync("feed", [])
    until(lambda: "failing: HTTP 404" in run("list").stdout)
    assert "HTTP 404" in run("deliveries", listed["id"], "--state", "pending").stdout
    assert " all " in run("update", listed["id"], "--all-types", "--pause").stdout
    assert "1 to be sent again, once the webhook is resumed" in run("replay", listed["id"]).stdout
    assert run("rotate-secret", listed["id"]).stdout.strip() not in ("", secret)
    run("remove", listed["id"])
    assert json.loads(run("list", "--json").stdout) == []
