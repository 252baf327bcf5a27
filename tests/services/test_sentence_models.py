import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.nn.functional import normalize
from transformers import AutoConfig, AutoModel, AutoTokenizer

from likewise_domain.pretrained import model_folder
from likewise_embedding.inference import LocalInference
from likewise_embedding.models.sentences import SentenceModel
from likewise_runtime.errors import FailedPrecondition

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEXTS = ["A long wool coat " * 9, "Mug", "Crème hydratante, 50 ml", "🙂", "\u200b", "木の椅子"]


def states(folder):
    """Of each text alone, as transformers computes them."""
    tokenizer = AutoTokenizer.from_pretrained(model_folder(SMALL, "tokenizer_config.json"))
    model = AutoModel.from_pretrained(folder)
    inputs = (tokenizer(t, truncation=True, max_length=16, return_tensors="pt") for t in TEXTS)
    with torch.no_grad():
        return [model(each.input_ids).last_hidden_state[0] for each in inputs]


def tiny_model(folder, model_type="bert", pooling=None, more=()):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = AutoConfig.for_model(model_type, **sizes, intermediate_size=16, vocab_size=30522)
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    shutil.copy(model_folder(SMALL, "tokenizer.json") / "tokenizer.json", folder)
    modules = [
        {"type": f"sentence_transformers.models.{kind}", "path": f"{n}_{kind}" if n else ""}
        for n, kind in enumerate(["Transformer", "Pooling", *more])
    ]
    write_json(folder / "modules.json", modules)
    pooling = pooling or {"pooling_mode_mean_tokens": True}
    write_json(folder / "1_Pooling/config.json", {"word_embedding_dimension": 16} | pooling)
    return str(folder)


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


def test_floats_agree_with_transformers_and_integers_with_floats():
    floats = SentenceModel(SMALL, integers=False)(TEXTS, 16)
    expected = normalize(torch.stack([s.mean(dim=0) for s in states(model_folder(SMALL))]))
    assert floats == pytest.approx(expected.numpy(), abs=1e-5)
    integers = SentenceModel(SMALL)(TEXTS, 16)
    assert not np.array_equal(integers, floats)
    # Without VNNI the weights have a bit less.
    least = 0.99 if torch.cpu.get_capabilities().get("avx512_vnni") else 0.98
    assert np.einsum("ij,ij->i", integers, floats).min() > least


@pytest.mark.parametrize(
    ("model_type", "pooling", "pool"),
    [
        ("bert", {"pooling_mode_cls_token": True}, lambda s: s[0]),
        ("bert", {"pooling_mode": "max"}, lambda s: s.amax(dim=0)),
        ("xlm-roberta", {"pooling_mode_lasttoken": True}, lambda s: s[-1]),
        ("mpnet", {"pooling_mode_mean_tokens": True}, lambda s: s.mean(dim=0)),
    ],
)
def test_a_folder_is_pooled_as_it_says(tmp_path, model_type, pooling, pool):
    folder = tiny_model(tmp_path, model_type, pooling)
    expected = normalize(torch.stack([pool(s) for s in states(folder)])).numpy()
    assert SentenceModel(folder, integers=False)(TEXTS, 16) == pytest.approx(expected, abs=1e-5)


def test_a_dense_layer_sets_the_width_and_is_part_of_the_fingerprint(tmp_path):
    plain = tiny_model(tmp_path / "plain")
    folder = tiny_model(tmp_path / "dense", more=["Dense", "Normalize"])
    settings = {"out_features": 5, "activation_function": "torch.nn.modules.activation.Tanh"}
    write_json(tmp_path / "dense/2_Dense/config.json", settings)
    layer = torch.nn.Linear(16, 5).requires_grad_(False)
    save_file(layer.state_dict(prefix="linear."), tmp_path / "dense/2_Dense/model.safetensors")
    expected = normalize(layer(torch.stack([s.mean(dim=0) for s in states(folder)])).tanh())
    rows = SentenceModel(folder, integers=False)(TEXTS, 16)
    assert rows == pytest.approx(expected.numpy(), abs=1e-5)
    with_layer, without = (LocalInference("").describe("words", name) for name in (folder, plain))
    assert (with_layer.main.width, without.main.width) == (5, 16)
    assert with_layer.fingerprint != without.fingerprint


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f: (f / "modules.json").unlink(), r"modules\.json"),
        (lambda f: (f / "tokenizer.json").write_text("{"), "EOF"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "safetensors files"),
        (lambda f: (f / "model.safetensors").write_bytes(b"cut short"), "header"),
        (lambda f: tiny_model(f, pooling={"pooling_mode": "weightedmean"}), "pools by weighted"),
        (lambda f: tiny_model(f, more=["LSTM"]), "made of Transformer, Pooling, LSTM"),
    ],
)
def test_a_folder_that_cannot_be_run_is_refused_with_the_cause(tmp_path, spoil, cause):
    folder, inference = tiny_model(tmp_path), LocalInference("")
    spoil(tmp_path)
    with pytest.raises(FailedPrecondition, match=f"cannot be loaded: .*{cause}"):
        inference.embed_texts(inference.describe("words", folder), ["mug"])


def test_a_models_own_code_is_never_run(tmp_path):
    folder, mark = tiny_model(tmp_path), tmp_path / "ran"
    (tmp_path / "own.py").write_text(f"open({str(mark)!r}, 'w')")
    own = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    write_json(tmp_path / "config.json", {"model_type": "own", "auto_map": own})
    with pytest.raises(FailedPrecondition, match="custom code"):
        SentenceModel(folder)
    assert not mark.exists()


def test_the_default_model_matches_products_across_languages():
    english = ["coffee mug", "table lamp", "children's shoes"]
    others = [
        ["Kaffeebecher aus Keramik", "Tischlampe 28 cm", "Schuhe für Kinder"],
        ["Tasse à café", "Lampe de chevet", "Chaussures pour enfant"],
        ["コーヒーマグカップ", "テーブルランプ 28cm", "子供用の靴"],
    ]
    inference = LocalInference("")
    encoder = inference.describe("words", MULTILINGUAL)
    kinds = inference.embed_texts(encoder, english)
    for titles in others:
        assert list((kinds @ inference.embed_texts(encoder, titles).T).argmax(1)) == [0, 1, 2]
