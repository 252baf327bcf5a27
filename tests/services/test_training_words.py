"""Training in a catalog with titles, where some products have no photo."""

from dataclasses import replace

import pytest

from likewise import LikewiseError
from likewise.v1 import training_pb2 as pb
from tests.answering import SHAPE, agreement, simulated
from tests.photos import products


@pytest.fixture
def mixed(client):
    """Every fourth of the 36 products has words alone."""
    items = [replace(item, tags=[], categories=[]) for item in products(tagged=True)]
    items = [replace(item, images=[]) if item.id.endswith("3") else item for item in items]
    client.items.ingest(items, without_photos=True)
    client.operations.settle()
    return client


def test_products_without_a_photo_are_placed_before_any_answer_and_then_teach(mixed, likewise):
    live = mixed.metrics.live()
    assert (live.version, live.method) == (1, "backbone") and len(live.block_weights) == 3
    assert [encoder.kind for encoder in live.encoders] == ["photo", "words", "lexical"]
    near = {match.item_id for match in mixed.search.similar("disc-red-3", 3)}
    assert near == {"disc-red-0", "disc-red-1", "disc-red-2"}

    mixed.answers.add(simulated(120))
    mixed.operations.settle()
    result = mixed.operations.result(mixed.metrics.train(), pb.TrainingResult)
    held_out = sum(answer.validation for answer in mixed.answers.all())
    assert (result.metric.version, result.metric.answer_count) == (2, 120 - held_out)
    assert result.metric.live and agreement(mixed) > 0.9
    listed = likewise("metrics", "list").stdout
    assert "meaning of the words" in listed and "photos by facebook/dinov2-small" in listed


def test_a_network_learns_from_photos_and_places_the_rest_by_their_words(mixed):
    mixed.metrics.roll_back(1)
    answers = simulated(200, SHAPE)
    blind = [answer for answer in answers if any(item.endswith("3") for item in answer[:3])]
    mixed.answers.add(blind)
    with pytest.raises(LikewiseError, match="no answer is about three items with one"):
        mixed.operations.result(mixed.metrics.train("resnet20"), pb.TrainingResult)
    mixed.answers.add([answer for answer in answers if answer not in blind])
    operation = mixed.metrics.train("resnet20", promote=True, epochs=6)
    mixed.operations.result(operation, pb.TrainingResult)
    mixed.operations.settle()
    assert mixed.search.vectors()[1].shape == (36, 8)
    for shape in ("disc", "bars", "triangle"):
        (match,) = mixed.search.similar(f"{shape}-red-3", 1)
        assert match.item_id.startswith(shape)
