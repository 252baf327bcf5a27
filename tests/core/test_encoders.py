from dataclasses import replace

import numpy as np
import pytest

from likewise_core import descriptors
from likewise_core.encoders import (
    RELEASED,
    dinov2_encoder,
    dump_encoders,
    image_text_encoder,
    in_order,
    lexical_encoder,
    load_encoders,
    photo_encoder,
    supplied_encoder,
    words_encoder,
)
from likewise_runtime.rpc.encoders import encoder_messages, encoders_of

EVERY_KIND = (
    photo_encoder("timm/resnet50.a1_in1k", "f1", 2048, size=[224, 224]),
    words_encoder("sentences", "f2", 384, max_tokens=48),
    lexical_encoder(512, terms=1),
    supplied_encoder(7),
    image_text_encoder("siglip", "f3", 768),
)


@pytest.mark.parametrize("encoders", [EVERY_KIND, RELEASED, ()])
def test_a_list_survives_json_and_its_message(encoders):
    assert load_encoders(dump_encoders(encoders)) == encoders
    assert encoders_of(encoder_messages(encoders)) == encoders


def test_no_record_means_the_first_release():
    assert load_encoders(None) == load_encoders("") == RELEASED


def test_the_first_releases_keys_are_unchanged():
    assert dinov2_encoder("anywhere", "abc", 384, 196).key == "2771db8758d3064c"
    assert image_text_encoder("anywhere", "abc", 768).key == "e3c1f523397c7167"


def test_a_key_follows_weights_and_preprocessing_and_not_the_name():
    words = EVERY_KIND[1]
    assert replace(words, model="/models/copy").key == words.key
    assert replace(words, fingerprint="other").key != words.key
    assert replace(words, preprocessing={"max_tokens": 64}).key != words.key
    assert len({encoder.key for encoder in EVERY_KIND}) == len(EVERY_KIND)


def test_a_later_encoder_replaces_the_one_of_its_kind():
    photo, words, *_ = EVERY_KIND
    assert in_order([words, *RELEASED, photo]) == (photo, words)


def test_the_histograms_are_as_described_and_never_look_absent():
    flat = np.stack([np.full((descriptors.SIDE,) * 2 + (3,), v, np.uint8) for v in (0, 128, 255)])
    made = descriptors.describe(flat)
    described = [block for block in RELEASED[0].blocks if block.form == "histogram"]
    assert {block.name: block.width for block in described} == {
        name: rows.shape[1] for name, rows in made.items()
    }
    for block in described:
        assert block.present(made).all()
        assert np.linalg.norm(block.euclidean(made), axis=1) == pytest.approx(1, abs=1e-3)
