import threading
from contextlib import contextmanager
from dataclasses import replace

import grpc
import numpy as np
import pytest
import sqlalchemy as sa

from likewise import Client, LikewiseError, NewItem
from likewise.v1 import embedding_pb2 as pb
from likewise.v1.training_pb2 import EncoderChange
from likewise_cli.system import System
from likewise_core.encoders import of_kind
from likewise_domain.pretrained import model_folder
from likewise_embedding.models import registry
from likewise_embedding.store import labels_in_use
from likewise_embedding.tables import encoder_lists
from likewise_runtime.events.topics import Topic
from likewise_runtime.settings import Settings
from tests.answering import agreement, simulated
from tests.photos import photo, products

RESNET = "timm/resnet18.a1_in1k"
SENTENCES = "sentence-transformers/all-MiniLM-L6-v2"


def kinds(client):
    return [encoder.kind for encoder in client.encoders.get().encoders]


def finish(client, operation):
    change = client.operations.result(operation, EncoderChange)
    client.operations.settle()
    return change


def add(client, *items):
    assert not any(result.failures for result in client.items.ingest(items, without_photos=True))
    client.operations.settle()


def labels(system, client):
    with system.contexts["embedding"].read() as sql:
        return labels_in_use(sql, client.catalog)


def remind(system, client):
    """As the embedding service's sweep does."""
    with system.contexts["embedding"].write() as tx:
        tx.emit(Topic.ENCODERS_WANTED, client.catalog)
    client.operations.settle()


@contextmanager
def searching(client):
    """Yields the number of matches, or the error, of each search made during the block."""
    outcomes, done = [], threading.Event()

    def search():
        while not done.wait(0.2):
            try:
                outcomes.extend(len(client.search.similar(q, 5)) for q in ("disc-red-0", photo()))
            except LikewiseError as error:
                outcomes.append(error)

    (thread := threading.Thread(target=search)).start()
    try:
        yield outcomes
    finally:
        done.set()
        thread.join()


def test_a_photo_model_is_changed_in_place_rolled_back_and_dropped(system, stocked):
    client, context = stocked, system.contexts["search"]
    client.lenses.create("other", "Which is more alike in shape?")
    client.answers.add(simulated(80))
    client.operations.wait(client.metrics.train(promote=True))
    client.operations.settle()
    trained = client.metrics.roll_back(client.metrics.live().version)
    version, old = trained.version, context.encoders(client.catalog)
    before = dict(zip(*client.search.vectors(), strict=True))

    with searching(client) as outcomes:
        operation = client.encoders.change(photo=RESNET)
        with pytest.raises(LikewiseError, match="under way"):
            client.encoders.change(photo="default")
        client.items.ingest(products(1, first=4))
        change = finish(client, operation)
    assert set(outcomes) == {5}
    assert change.metric_versions == {"default": client.metrics.live().version, "other": 1}
    for lens, answers in (("default", trained.answer_count), ("other", 0)):
        its = client.using(lens=lens)
        metric = its.metrics.live()
        assert (metric.encoders[0].model, metric.answer_count) == (RESNET, answers)
        assert (its.search.index().metric_version, its.search.index().item_count) == (
            metric.version,
            45,
        )
    assert trained.answer_count > 60
    assert agreement(client) > 0.9
    assert client.search.similar(photo("bars", "blue", 4), 1)[0].item_id == "bars-blue-4"

    client.items.delete(["disc-red-4"])
    add(client, NewItem("late", [photo(seed=77)]))
    new = context.encoders(client.catalog)
    change = finish(client, client.encoders.roll_back())
    assert change.metric_versions == {"default": version, "other": 0}
    after = dict(zip(*client.search.vectors(), strict=True))
    assert ("late" in after, "disc-red-4" in after, len(after)) == (True, False, 45)
    assert client.metrics.live() == trained
    assert all(after[item] == pytest.approx(before[item], abs=1e-4) for item in before)
    assert context.encoders(client.catalog) == old
    assert len(context.features(client.catalog, encoders=new)) == 45

    client.encoders.drop_previous()
    client.operations.settle()
    assert labels(system, client) == ["image"]
    with pytest.raises(grpc.RpcError, match="keeps no features"):
        context.features(client.catalog, encoders=new)
    with pytest.raises(LikewiseError, match="no earlier encoders"):
        finish(client, client.encoders.roll_back())


def test_a_change_that_fails_or_is_abandoned_leaves_the_catalog_as_it_was(system, client, tmp_path):
    add(client, *products(1))
    before = client.encoders.get()
    with pytest.raises(LikewiseError, match="cannot be loaded"):
        finish(client, client.encoders.change(photo=str(tmp_path)))
    assert not finish(client, client.encoders.change(photo="default")).changed

    choice = pb.EncoderChoice(photo_model=RESNET)
    system.peers.embedding.StageEncoders(
        pb.StageEncodersRequest(catalog=client.catalog, choice=choice)
    )
    add(client, NewItem("meanwhile", [photo(seed=5)]))
    assert len(labels(system, client)) == 2
    remind(system, client)
    assert client.encoders.get() == before
    assert (labels(system, client), client.metrics.live().version) == (["image"], 0)


def test_words_come_on_with_the_first_title_and_can_be_turned_off(system, client, likewise):
    add(client, *products(1))
    assert kinds(client) == ["photo"]
    add(client, NewItem("rug", title="Wool rug"), NewItem("runner", title="Woollen hall runner"))
    assert kinds(client) == ["photo", "words", "lexical"]
    assert client.search.similar("rug", 1)[0].item_id == "runner"

    result = likewise("encoders", "set", "--words", "off")
    assert (result.exit_code, kinds(client)) == (0, ["photo"])
    assert "previous  words" in result.stdout
    assert "Products without a photo are left out" in result.stderr
    assert client.search.index().item_count == 9
    add(client, NewItem("mat", title="Door mat"))
    assert kinds(client) == ["photo"]

    with system.contexts["embedding"].write() as tx:
        its = encoder_lists.update().filter_by(catalog=client.catalog)
        tx.sql.execute(its.values(switched=encoder_lists.c.switched - sa.literal(8 * 24 * 3600)))
    remind(system, client)
    assert (list(client.encoders.get().previous), labels(system, client)) == ([], ["image"])


def test_an_empty_catalog_starts_with_the_encoders_set_and_its_tagger_follows_a_change(client):
    assert finish(client, client.encoders.change(photo=RESNET, words="terms")).changed
    add(client, *products(2, tagged=True))
    assert [e.model for e in client.encoders.get().encoders] == [RESNET, ""]
    assert client.search.similar(photo(), 1)[0].item_id == "disc-red-0"
    finish(client, client.encoders.change(photo="default"))
    client.encoders.drop_previous()
    assert "shape:bars" in [each.tag for each in client.tags.of_photo(photo("bars", seed=9), 2)]


def test_supplied_vectors_are_read_from_the_start_or_on_request(system, client):
    add(client, *products(1))
    with pytest.raises(LikewiseError, match="no item has a vector"):
        finish(client, client.encoders.change(vectors=True))
    vectors = np.random.default_rng(0).normal(size=(9, 5)) * 1e3
    add(client, *(replace(item, vector=v) for item, v in zip(products(1), vectors, strict=True)))
    assert "stored but not used" in client.encoders.get().warnings[0]
    finish(client, client.encoders.change(vectors=True))
    assert (kinds(client), client.encoders.get().warnings) == (["photo", "supplied"], [])

    context = system.contexts["search"]
    own = (of_kind(context.encoders(client.catalog), "supplied"),)
    rows = context.features(client.catalog, encoders=own)
    stored = rows.main()[[rows.row_of[item.id] for item in products(1)]]
    assert stored == pytest.approx(vectors / np.linalg.norm(vectors, axis=1)[:, None], abs=1e-3)
    for vector, cause in (([1] * 4, "has 4 numbers"), ([np.nan] * 5, "NaN"), ([0] * 5, "zeros")):
        with pytest.raises(grpc.RpcError, match=cause):
            context.embed(client.catalog, own, [pb.Query(vector=vector)])

    other = client.using(catalog=f"{client.catalog}-2")
    other.catalogs.create(other.catalog)
    add(
        other,
        *(NewItem(str(n), vector=vector) for n, vector in enumerate([[1, 0], [0, 1], [9, 1]])),
    )
    assert other.search.similar("0", 1)[0].item_id == "2"
    other.catalogs.delete(other.catalog)


def test_terms_stand_in_until_the_sentence_model_is_at_hand(tmp_path):
    folder = tmp_path / "model"
    settings = Settings(home=tmp_path / "home", word_model=str(folder))
    registry.describe("words", SENTENCES)

    @contextmanager
    def started(*, with_model):
        folder.unlink(missing_ok=True)
        if with_model:
            folder.symlink_to(model_folder(SENTENCES))
        registry.describe.cache_clear()
        with System(settings) as system, Client(system.address) as client:
            client.catalogs.create(client.catalog, exist_ok=True)
            client.operations.settle()
            yield system.contexts["search"], client

    def with_sentences(context):
        rows = context.features("default")
        return rows.has(of_kind(rows.encoders, "words")).sum()

    with started(with_model=False) as (_, client):
        add(client, *(NewItem(t, title=t) for t in ("Wool rug", "Steel kettle", "Wool runner")))
        assert kinds(client) == ["photo", "lexical"]
        assert str(folder) in client.encoders.get().warnings[0]
        assert client.search.similar("Wool rug", 1)[0].item_id == "Wool runner"
    with started(with_model=True) as (context, client):
        assert (with_sentences(context), client.encoders.get().warnings) == (3, [])
    with started(with_model=False) as (context, client):
        add(client, NewItem("Steel pan", title="Steel pan"))
        assert (with_sentences(context), client.search.index().item_count) == (3, 4)
        assert "spelling only" in client.encoders.get().warnings[0]
    with started(with_model=True) as (context, client):
        assert (with_sentences(context), client.encoders.get().warnings) == (4, [])
