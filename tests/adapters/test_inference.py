"""In this process and through TorchServe, the models give the same."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from likewise_cli.cluster import engines
from likewise_cli.cluster.local import running, scratch_folder
from likewise_cli.cluster.processes import free_port
from likewise_embedding.inference import LocalInference
from likewise_embedding.torchserve.client import TorchServeInference
from likewise_runtime.errors import Unavailable
from tests.photos import products
from tests.text_model import tiny_text_model

PREVIEWS = [item.images[0] for item in products(2)]


@pytest.fixture(scope="module")
def text_model(tmp_path_factory):
    return str(tiny_text_model(tmp_path_factory.mktemp("text-model")))


@pytest.fixture(scope="module")
def local(text_model):
    return LocalInference("facebook/dinov2-small", text_model)


@pytest.fixture(scope="module")
def torchserve(text_model):
    with scratch_folder() as folder:
        process = engines.torchserve(folder, "--queue=1")
        process.environment |= {"LIKEWISE_TEXT_MODEL": text_model}
        with running([process]):
            yield TorchServeInference(process.provides["LIKEWISE_TORCHSERVE_URL"])


@pytest.fixture(params=["local", pytest.param("torchserve", marks=pytest.mark.programs)])
def inference(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("kind", ["image", "text"])
def test_a_bad_preview_fails_alone_and_the_rest_keep_their_order(inference, local, kind):
    embedded = inference.embed(kind, [b"x", *PREVIEWS[:16], b"", *PREVIEWS[16:]], 64)
    assert sorted(embedded.failures) == [0, 17]
    assert embedded.failures[17] == "the file is empty"
    expected = local.embed(kind, PREVIEWS[::-1], 64).blocks
    assert embedded.blocks.keys() == expected.keys()
    for name, block in expected.items():
        assert embedded.blocks[name] == pytest.approx(block[::-1], abs=1e-4)
    assert inference.embed(kind, [b"x"], 64).blocks == {}
    assert inference.fingerprint(kind) == local.fingerprint(kind)


def test_words_come_back_in_order(inference, local):
    words, one = inference.embed_words(["red disc", "bars"] * 70), local.embed_words(["bars"])
    assert words.vectors[1::2] == pytest.approx(np.tile(one.vectors, (70, 1)), abs=1e-4)
    assert (words.logit_scale, words.logit_bias) == (one.logit_scale, one.logit_bias)


@pytest.mark.programs
def test_overload_slows_callers_down_and_loses_nothing(torchserve, local):
    statuses = []
    torchserve._http.event_hooks["response"] = [lambda reply: statuses.append(reply.status_code)]
    with ThreadPoolExecutor(18) as pool:
        replies = list(pool.map(lambda p: torchserve.embed("image", [b"x", p, p], 64), PREVIEWS))
    assert 503 in statuses
    tokens = np.array([reply.blocks["token"][1] for reply in replies])
    assert tokens == pytest.approx(local.embed("image", PREVIEWS, 64).blocks["token"], abs=1e-4)


def test_an_outage_is_unavailable():
    with pytest.raises(Unavailable, match="TorchServe at"):
        TorchServeInference(f"http://127.0.0.1:{free_port()}").fingerprint("image")
