"""The outbox read directly, and relayed through Redis."""

import json

import grpc
import pytest
from click.testing import CliRunner

from likewise_cli.main import cli
from likewise_runtime.errors import EarlierFailure, InvalidArgument, Unavailable
from likewise_runtime.events import consumer
from likewise_runtime.events.dead_letters import find, given_up, replay_inherited
from likewise_runtime.events.topics import Topic
from likewise_runtime.operations.backlog import Scope, settle
from likewise_runtime.storage.schema import migrate
from likewise_runtime.tables import NEVER, outbox
from tests.eventful import emit, replica, until, waiting

STORED, ANSWERED = Topic.ITEMS_STORED, Topic.ANSWERS_RECORDED


def test_each_event_arrives_and_leaves_the_outbox(settings, records):
    seen = []
    with replica(settings, "embedding", lambda _: {STORED: lambda e: seen.extend(e.item_ids)}):
        for number in range(20):
            emit(records, STORED, ids=[f"{number}-{n}" for n in range(30)])
        until(lambda: not waiting(records, "embedding"))
    assert sorted(seen) == sorted(f"{number}-{n}" for number in range(20) for n in range(30))


def test_a_thousand_answers_cause_one_training(settings, records):
    handled, runs = [], []

    def handlers(context):
        def ask_for_training(event):
            handled.append(event)
            with context.write() as tx:
                tx.schedule("train", event.catalog, delay=0.1)

        return {ANSWERED: ask_for_training}

    emit(records, ANSWERED, times=1000)
    with replica(settings, "training", handlers, {"train": runs.append}):
        list(settle(records, Scope("shop")))
    assert (len(handled), len(runs)) == (2, 1)


def test_a_large_ingest_does_not_keep_another_catalog_waiting(settings, records):
    order = []
    emit(records, STORED, "big", [str(n) for n in range(64)], times=60)
    emit(records, STORED, "small", ["one"])
    handlers = {STORED: lambda event: order.append(event.catalog)}
    with replica(settings, "embedding", lambda _: handlers, batch_items=64):
        until(lambda: "small" in order)
    assert order.index("small") <= 16


def test_an_outage_is_waited_out_and_makes_no_dead_letter(settings, records, monkeypatch):
    monkeypatch.setattr(consumer, "MOST_FAILURES", 1)
    of_an_old_peer = EarlierFailure(grpc.StatusCode.UNIMPLEMENTED.value[0], "Method not found!")
    outages = [Unavailable("down"), of_an_old_peer]

    def handle(_):
        if outages:
            raise outages.pop()

    emit(records, STORED, ids=["a"])
    with replica(settings, "embedding", lambda _: {STORED: handle}):
        until(lambda: not waiting(records, "embedding"))
    assert not outages


def test_only_another_versions_dead_letters_come_back_by_themselves(records):
    for catalog in ("inherited", "own"):
        emit(records, STORED, catalog, ["a"])
    of_embedding = outbox.update().filter_by(consumer="embedding")
    with records.write() as sql:
        sql.execute(of_embedding.filter_by(catalog="inherited").values(not_before=NEVER))
        sql.execute(of_embedding.filter_by(catalog="own").values(given_up()))
        replay_inherited(sql, "embedding")
        assert [letter.catalog for letter in find(sql)] == ["own"]


def test_a_bad_event_dies_alone_and_can_be_listed_and_replayed(settings, records, monkeypatch):
    monkeypatch.setattr(consumer, "MOST_FAILURES", 2)
    migrate(records)
    seen, broken = set(), {"bad"}
    names = ("home", "database_url", "redis_url")
    variables = {f"LIKEWISE_{name.upper()}": str(getattr(settings, name)) for name in names}

    def dead_letters(*arguments):
        return CliRunner().invoke(cli, ["dead-letters", *arguments], env=variables)

    def handle(event):
        if broken & set(event.item_ids):
            raise InvalidArgument("bad is bad")
        seen.update(event.item_ids)

    for item in ("before", "bad", "after"):
        emit(records, STORED, ids=[item])
    with replica(settings, "embedding", lambda _: {STORED: handle}):
        (letter,) = until(lambda: json.loads(dead_letters("list", "--json").stdout))
        until(lambda: seen == {"before", "after"})
        assert (letter["service"], letter["error"]) == ("embedding", "bad is bad")
        with pytest.raises(EarlierFailure, match="bad is bad"):
            list(settle(records, Scope("shop")))
        assert "there is no dead letter 999" in dead_letters("replay", "999").stderr
        assert dead_letters("replay").exit_code == 2
        broken.clear()
        assert dead_letters("replay", str(letter["id"])).stdout == "Replaying 1 events.\n"
        until(lambda: not waiting(records, "embedding"))
    assert "bad" in seen
