"""From answers to a new metric, index and tree, and back to quiet."""

import random
import threading
import time
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from likewise import Client, LikewiseError
from likewise_runtime.tables import operations, outbox
from tests.photos import products
from tests.programs import serving


def colour(item_id):
    return item_id.split("-")[1]


def answer_by_colour(client):
    """Answers a batch of questions as a simulated person, and yields the acknowledged answers."""
    for question in client.answers.questions(10, "simulated"):
        anchor, a, b = (
            colour(shown.item_id)
            for shown in (question.anchor, question.option_a, question.option_b)
        )
        choice = "tie" if (a == anchor) == (b == anchor) else "a" if a == anchor else "b"
        yield client.answers.give(question.id, choice)


def test_answers_alone_change_search_and_the_tree_and_then_all_is_quiet(system, stocked):
    def colour_agreement():
        pairs = [(i.id, m.item_id) for i in products() for m in stocked.search.similar(i.id, 8)]
        return sum(colour(a) == colour(b) for a, b in pairs) / len(pairs)

    before = colour_agreement()
    for _ in range(15):
        list(answer_by_colour(stocked))
    while not stocked.tree.get().metric_version:
        time.sleep(0.2)
    stocked.operations.settle()
    version = stocked.metrics.live().version
    assert stocked.search.index().metric_version == stocked.tree.get().metric_version == version
    assert colour_agreement() > max(0.9, before + 0.2)

    def work():
        with system.contexts["catalog"].read() as sql:
            queries = (
                sa.select(t).filter_by(catalog=stocked.catalog) for t in (outbox, operations)
            )
            return [sql.execute(query).all() for query in queries]

    at_rest = work()
    time.sleep(1.5)
    assert at_rest[0] == []
    assert work() == at_rest
    assert not stocked.operations.backlog().operations


def test_later_items_are_placed_and_tagged_and_deleted_ones_vanish(client):
    client.items.ingest(products(tagged=True))
    client.operations.settle()
    versions = client.tree.get().version, client.tags.tagger().version
    # The first item without words would cause a metric version that can place such items.
    late = replace(products(1, first=20, tagged=True)[0], tags=(), categories=())
    client.items.ingest([late])
    client.operations.settle()

    assert (client.tree.get().version, client.tags.tagger().version) == versions
    branch = client.tree.paths([late.id])[late.id][0]
    assert sum(item.startswith("disc") for item in client.tree.items(branch.id)) > branch.size / 2
    assert {"shape:disc", "colour:red"} <= {tag.tag for tag in client.tags.of_item(late.id)}

    gone = [late.id, "bars-blue-1"]
    client.items.delete(gone)
    client.operations.settle()
    questions = client.answers.questions(20, "simulated")
    everywhere = [
        *client.search.vectors()[0],
        *client.tree.items(),
        *client.tree.linkage()[0],
        *(tag.item_id for tag in client.tags.export(top=3)),
        *(shown.item_id for q in questions for shown in (q.anchor, q.option_a, q.option_b)),
    ]
    assert "bars-blue-0" in everywhere
    assert not set(gone) & set(everywhere)


def test_a_catalog_made_again_starts_empty(stocked):
    list(answer_by_colour(stocked))
    stocked.catalogs.delete(stocked.catalog)
    stocked.operations.settle()
    stocked.catalogs.create(stocked.catalog)
    assert stocked.search.vectors()[0] == list(stocked.tree.items()) == []
    assert list(stocked.answers.all()) == []


def test_sigkill_loses_nothing_acknowledged_and_the_next_start_resumes(tmp_path):
    rng, home = random.Random(0), tmp_path / "home"
    items, answers = set(), set()
    for life in range(4):
        with serving(home) as (process, address, _), Client(address) as client:
            if life == 1:
                client.operations.settle()
            items |= {result.item_id for result in client.items.ingest(products(1, first=life))}
            answers |= {answer.id for answer in answer_by_colour(client)} if life else set()
            threading.Timer(rng.uniform(0, 1.5), process.kill).start()
            with suppress(LikewiseError):
                for item in products(3, first=10 + 3 * life):
                    items.add(client.items.ingest([item])[0].item_id)
                    for answer in answer_by_colour(client) if life else ():
                        answers.add(answer.id)
            process.wait()

    with serving(home) as (_, address, _), Client(address) as client:
        client.operations.settle()
        stored = [item.id for item in client.items.all()]
        assert items <= set(stored)
        assert len(answers) >= 30
        assert answers <= {answer.id for answer in client.answers.all()}
        assert client.search.vectors()[0] == sorted(client.tree.items()) == stored
        assert len(client.search.similar(stored[0], 1000)) == len(stored) - 1
