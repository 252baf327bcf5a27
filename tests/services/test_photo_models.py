import hashlib
import io
import json
import re
import shutil
import sys

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from torch.nn.functional import normalize

from likewise_domain.pretrained import fingerprint, model_folder, model_json
from likewise_embedding.inference import LocalInference
from likewise_embedding.models import resnet
from likewise_embedding.models.photos import load_photo_model, timm_crop
from likewise_runtime.errors import FailedPrecondition
from tests.photos import SHAPES, photo
from tests.text_model import tiny_text_model

RESNET = "timm/resnet18.a1_in1k"
PHOTOS = [Image.open(io.BytesIO(photo(shape))).resize((90, 60)) for shape in SHAPES]
TOWER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
TOWER |= {"num_attention_heads": 2}
VISION = TOWER | {"image_size": 32, "patch_size": 8}


def timm_name(name):
    """Of a weight of transformers' ResNet."""
    name = re.sub(r"encoder\.stages\.(\d)\.layers", lambda m: f"layer{int(m[1]) + 1}", name)
    name = name.replace("embedder.embedder", "layer.0")
    name = re.sub(r"layer\.(\d)\.convolution", lambda m: f"conv{int(m[1]) + 1}", name)
    name = re.sub(r"layer\.(\d)\.normalization", lambda m: f"bn{int(m[1]) + 1}", name)
    name = name.replace("shortcut.convolution", "downsample.0")
    return name.replace("shortcut.normalization", "downsample.1")


def test_timms_resnet_agrees_with_transformers_given_the_same_weights():
    config = transformers.ResNetConfig(
        layer_type="basic", depths=[2, 2, 2, 2], hidden_sizes=[64, 128, 256, 512]
    )
    reference = transformers.ResNetModel(config).eval()
    published = load_file(model_folder(RESNET) / "model.safetensors")
    reference.load_state_dict({name: published[timm_name(name)] for name in reference.state_dict()})
    # The model card: 224 of 235 pixels, bicubic, and ImageNet's mean and spread.
    crops = [p.resize((352, 235), Image.Resampling.BICUBIC).crop((64, 6, 288, 230)) for p in PHOTOS]
    scaled = (np.stack(crops) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        pooled = reference(torch.tensor(scaled).float().permute(0, 3, 1, 2)).pooler_output
    expected = normalize(pooled.flatten(1)).numpy()
    assert load_photo_model(RESNET)(PHOTOS) == pytest.approx(expected, abs=1e-5)


def test_bottleneck_blocks_agree_too():
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        embedding_size=8, depths=[2, 1, 2, 1], hidden_sizes=[16, 32, 32, 64]
    )
    reference, images = transformers.ResNetModel(config), torch.randn(4, 3, 64, 64)
    with torch.no_grad():
        reference(images)  # In training mode, which moves the running statistics.
        ours = resnet.from_published({timm_name(n): w for n, w in reference.state_dict().items()})
        expected = reference.eval()(images).pooler_output.flatten(1)
        assert torch.allclose(ours(images), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("mode", "corner"), [("center", (0, 0, 255)), ("squash", (255, 0, 0)), ("border", (0, 255, 0))]
)
def test_timms_three_ways_to_crop(mode, corner):
    image = Image.new("RGB", (300, 100), (255, 0, 0))
    image.paste((0, 0, 255), (80, 0, 220, 100))
    settings = {"input_size": [3, 32, 32], "interpolation": "bilinear", "mean": [0, 1, 0]}
    crop = timm_crop(image, settings | {"crop_pct": 0.9, "crop_mode": mode})
    assert (crop.size, crop.getpixel((0, 0))) == ((32, 32), corner)
    assert crop.getpixel((16, 16)) == (0, 0, 255)


def vit(_folder):
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**VISION))
    processor = transformers.ViTImageProcessorPil(size={"height": 32, "width": 32})
    return model, processor, lambda x: model.vit(x).last_hidden_state[:, 0]


def convolutional(_folder):
    config = transformers.ResNetConfig(embedding_size=8, depths=[1, 1], hidden_sizes=[16, 24])
    model = transformers.ResNetForImageClassification(config)
    processor = transformers.ConvNextImageProcessorPil(size={"shortest_edge": 32})
    return model, processor, lambda x: model.resnet(x).pooler_output.flatten(1)


def clip(_folder):
    config = transformers.CLIPConfig(text_config=TOWER, vision_config=VISION, projection_dim=12)
    model = transformers.CLIPModel(config)
    processor = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    return model, processor, lambda x: model.visual_projection(model.vision_model(x).pooler_output)


def siglip(folder):
    model = transformers.SiglipModel.from_pretrained(tiny_text_model(folder / "made"))
    processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32})
    return model, processor, lambda x: model.vision_model(x).pooler_output


@pytest.mark.parametrize("make", [vit, convolutional, clip, siglip])
def test_a_transformers_model_gives_its_own_features_after_its_own_preprocessing(tmp_path, make):
    torch.manual_seed(0)
    model, processor, features = make(tmp_path)
    model.eval().save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    with torch.no_grad():
        expected = normalize(features(processor(PHOTOS, return_tensors="pt").pixel_values)).numpy()
    assert load_photo_model(str(tmp_path))(PHOTOS) == pytest.approx(expected, abs=1e-5)
    assert LocalInference(str(tmp_path)).describe("photo").main.width == expected.shape[1]


def test_a_checkpoint_that_lacks_a_layer_is_refused(tmp_path):
    model, processor, _ = vit(tmp_path)
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    transformers.ViTConfig(**VISION | {"num_hidden_layers": 2}).save_pretrained(tmp_path)
    with pytest.raises(FailedPrecondition, match=r"cannot be loaded: it lacks .*\.1\."):
        load_photo_model(str(tmp_path))


def test_a_model_of_transformers_says_what_to_install(tmp_path, monkeypatch):
    for part in vit(tmp_path)[:2]:
        part.save_pretrained(tmp_path)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(FailedPrecondition, match=r"not installed: pip install 'transformers>=5"):
        LocalInference(str(tmp_path)).describe("photo")


def test_a_thin_strip_is_read_from_its_middle():
    strip = Image.new("RGB", (448, 1), "red")
    strip.paste("blue", (200, 0, 248, 1))
    rows = load_photo_model(RESNET)([strip, Image.new("RGB", (64, 64), "blue")])
    assert rows[0] == pytest.approx(rows[1], abs=1e-5)


def test_another_architecture_of_timm_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    (tmp_path / "model.safetensors").symlink_to(model_folder(RESNET) / "model.safetensors")
    config = model_json(RESNET) | {"architecture": "resnet18d"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(FailedPrecondition, match=r"resnet18d needs the timm package.*pip install"):
        LocalInference(str(tmp_path)).describe("photo")


def test_the_fingerprint_is_the_same_in_the_hubs_cache_and_in_a_copy(tmp_path):
    copy = shutil.copytree(model_folder(RESNET), tmp_path / "copy")
    digest = hashlib.sha256((copy / "model.safetensors").read_bytes()).digest()
    assert fingerprint(RESNET) == fingerprint(str(copy)) == hashlib.sha256(digest).hexdigest()[:16]
