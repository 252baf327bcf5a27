"""In this process and through TorchServe, the models give the same."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from likewise_cli.cluster import engines
from likewise_cli.cluster.local import running, scratch_folder
from likewise_cli.cluster.processes import free_port
from likewise_cli.recovery.probes import probes
from likewise_embedding.inference import LocalInference
from likewise_embedding.torchserve.client import TorchServeInference
from likewise_embedding.torchserve.wire import pack, unpack
from likewise_runtime.errors import FailedPrecondition, Unavailable
from likewise_runtime.settings import Settings
from tests.photos import products
from tests.text_model import tiny_text_model

BACKBONE = "facebook/dinov2-small"
RESNET = "timm/resnet18.a1_in1k"
SENTENCES = "sentence-transformers/all-MiniLM-L6-v2"
LOGIT_SCALE, LOGIT_BIAS = 100.0, -12.5
PREVIEWS = [item.images[0] for item in products(2)]


@pytest.fixture(scope="module")
def text_model(tmp_path_factory):
    return str(tiny_text_model(tmp_path_factory.mktemp("text-model"), LOGIT_SCALE, LOGIT_BIAS))


@pytest.fixture(scope="module")
def local(text_model):
    return LocalInference(BACKBONE, text_model)


@pytest.fixture(scope="module")
def torchserve(text_model):
    with scratch_folder() as folder:
        process = engines.torchserve(folder, "--queue=1")
        process.environment |= {"LIKEWISE_TEXT_MODEL": text_model, "LIKEWISE_WORD_MODEL": SENTENCES}
        with running([process]):
            yield TorchServeInference(process.provides["LIKEWISE_TORCHSERVE_URL"])


@pytest.fixture(params=["local", pytest.param("torchserve", marks=pytest.mark.programs)])
def inference(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("kind", "model"), [("photo", ""), ("photo", RESNET), ("image_text", "")], ids=str
)
def test_a_bad_preview_fails_alone_and_the_rest_keep_their_order(inference, local, kind, model):
    encoder = inference.describe(kind, model, 64)
    assert encoder == local.describe(kind, model, 64)
    embedded = inference.embed_photos(encoder, [b"x", *PREVIEWS[:16], b"", *PREVIEWS[16:]])
    assert sorted(embedded.failures) == [0, 17]
    assert embedded.failures[17] == "the file is empty"
    shapes = {name: rows.shape for name, rows in embedded.blocks.items()}
    assert shapes == {block.name: (len(PREVIEWS), block.width) for block in encoder.blocks}
    for name, block in local.embed_photos(encoder, PREVIEWS[::-3]).blocks.items():
        assert embedded.blocks[name][::-3] == pytest.approx(block, abs=1e-4)
    assert inference.embed_photos(encoder, [b"x"]).blocks == {}


def test_phrases_get_siglips_vectors_in_order(inference, text_model):
    from transformers import AutoTokenizer, SiglipModel

    reference = SiglipModel.from_pretrained(text_model)
    captions = ["this is a photo of red disc.", "this is a photo of bars."]
    tokenizer = AutoTokenizer.from_pretrained(text_model)
    ids = tokenizer(captions, padding="max_length", max_length=16, return_tensors="pt").input_ids
    with torch.no_grad():
        expected = normalize(reference.text_model(ids).pooler_output).numpy()
    assert np.abs(expected[0] - expected[1]).max() > 0.01

    words = inference.embed_phrases(inference.describe("image_text"), ["Red Disc", "bars"] * 70)
    assert words.vectors == pytest.approx(np.tile(expected, (70, 1)), abs=1e-4)
    assert (words.logit_scale, words.logit_bias) == pytest.approx((LOGIT_SCALE, LOGIT_BIAS))


def test_texts_keep_their_order_and_alike_ones_are_near(inference, local):
    encoder = inference.describe("words", SENTENCES)
    assert encoder == local.describe("words", SENTENCES)
    texts = ["Coffee mug", "Wrist watch with a leather strap", "Tea cup"]
    rows = inference.embed_texts(encoder, texts * 43)
    alone = np.concatenate([local.embed_texts(encoder, [text]) for text in texts])
    assert rows.shape == (129, encoder.main.width)
    assert np.einsum("ij,ij->i", rows, np.tile(alone, (43, 1))) == pytest.approx(1, abs=2e-3)
    assert rows[0] @ rows[2] > rows[0] @ rows[1] + 0.2


def test_weights_are_found_by_their_fingerprint_and_no_others_will_do(inference, tmp_path):
    encoder = inference.describe("photo", "", 64)
    moved = replace(encoder, model=str(tmp_path))
    rows = [inference.embed_photos(e, PREVIEWS[:1]).blocks["token"] for e in (encoder, moved)]
    assert rows[0] == pytest.approx(rows[1])
    with pytest.raises(FailedPrecondition, match=f"made with {BACKBONE}, and fit no other"):
        inference.embed_photos(replace(encoder, fingerprint="0" * 16), PREVIEWS[:1])
    with pytest.raises(FailedPrecondition, match=r"cannot be loaded: .*config\.json"):
        inference.describe("words", str(tmp_path))


@pytest.mark.programs
def test_the_first_releases_requests_are_still_answered(torchserve, local):
    encoder = local.describe("image_text")
    assert torchserve._call({"kind": "text"})[0] == {"fingerprint": encoder.fingerprint}
    preview = {"0": np.frombuffer(PREVIEWS[0], np.uint8)}
    blocks = torchserve._call({"kind": "text", "token_budget": 0}, preview)[1]
    expected = local.embed_photos(encoder, PREVIEWS[:1]).blocks[encoder.main.name]
    assert blocks["text"] == pytest.approx(expected, abs=1e-4)
    fields = torchserve._call({"kind": "text", "texts": ["bars"]})[0]
    assert fields == pytest.approx({"logit_scale": LOGIT_SCALE, "logit_bias": LOGIT_BIAS})


@pytest.mark.programs
def test_doctor_says_when_torchserve_runs_on_the_cpu(torchserve):
    settings = Settings(torchserve_url=str(torchserve._http.base_url))
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "the CPU"
    assert dict(probes(settings))["torchserve"]() == f"a worker has the model, on {device}"
    with (
        nullcontext()
        if torch.cuda.is_available()
        else pytest.raises(FailedPrecondition, match="runs on the CPU")
    ):
        dict(probes(settings.model_copy(update={"require_gpu": True})))["torchserve"]()


def test_a_torchserve_of_the_first_release_serves_its_photo_model_and_no_other(local):
    with first_release(local) as url:
        old = TorchServeInference(url, BACKBONE)
        encoder = old.describe("photo", "", 64)
        assert encoder == local.describe("photo", "", 64)
        expected = local.embed_photos(encoder, PREVIEWS[:2]).blocks["token"]
        assert old.embed_photos(encoder, PREVIEWS[:2]).blocks["token"] == pytest.approx(expected)
        for kind, model in [("words", ""), ("photo", RESNET)]:
            with pytest.raises(FailedPrecondition, match="Upgrade it"):
                old.describe(kind, model)
        with pytest.raises(FailedPrecondition, match=r"fit no other weights.*Upgrade it"):
            old.embed_photos(local.describe("photo", RESNET), PREVIEWS[:1])
        with pytest.raises(Unavailable, match="Upgrade it"):
            old.embed_texts(local.describe("words", SENTENCES), ["mug"])


@contextmanager
def first_release(local):
    """Speaks as that handler did: it reads `kind` and `token_budget`, and no other field."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            fields, arrays = unpack(self.rfile.read(int(self.headers["Content-Length"])))
            encoder = local.describe("photo", "", fields.get("token_budget", 0))
            reply = pack({"fingerprint": encoder.fingerprint})
            if previews := [arrays[str(n)].tobytes() for n in range(len(arrays))]:
                reply = pack({"failures": []}, local.embed_photos(encoder, previews).blocks)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.programs
def test_overload_slows_callers_down_and_loses_nothing(torchserve, local):
    statuses, encoder = [], local.describe("photo", "", 64)
    torchserve._http.event_hooks["response"] = [lambda reply: statuses.append(reply.status_code)]
    with ThreadPoolExecutor(18) as pool:
        replies = list(pool.map(lambda p: torchserve.embed_photos(encoder, [b"x", p, p]), PREVIEWS))
    assert 503 in statuses
    tokens = np.array([reply.blocks["token"][1] for reply in replies])
    assert tokens == pytest.approx(local.embed_photos(encoder, PREVIEWS).blocks["token"], abs=1e-4)


def test_an_outage_is_unavailable():
    with pytest.raises(Unavailable, match="TorchServe at"):
        TorchServeInference(f"http://127.0.0.1:{free_port()}").ping()
