"""Image models of transformers and timm, each seeing photos as its publisher says."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors.torch import load_file
from torch import Tensor

from likewise_core.arrays import Floats
from likewise_domain.pretrained import loading, model_folder, model_json
from likewise_embedding.models import resnet
from likewise_embedding.models.library import library_model, library_processor
from likewise_embedding.workers import best_device, unit_rows

_BATCH = 4
# Enlarging a thin strip until its short side fits would take gigabytes. No crop sees more of it.
_MOST_ASPECT = 8
_TIMM_SETTINGS = ("input_size", "interpolation", "crop_pct", "crop_mode", "mean", "std")


class PhotoModel(ABC):
    preprocessing: Mapping[str, Any]
    """As the model's publisher gives it."""
    width: int

    def __init__(self) -> None:
        self._device, self._dtype = best_device()

    def __call__(self, images: Sequence[Image.Image]) -> Floats:
        """The pooled output, of length 1."""
        return unit_rows(self._forward, [_middle(image) for image in images], _BATCH)

    @abstractmethod
    def _forward(self, images: list[Image.Image]) -> Tensor: ...


def load_photo_model(name: str) -> PhotoModel:
    with loading(name):
        config = model_json(name)
        model = _Timm(name, config) if "pretrained_cfg" in config else _Transformers(name)
        model.width = model([Image.new("RGB", (64, 64))]).shape[1]
        return model


class _Transformers(PhotoModel):
    def __init__(self, name: str) -> None:
        super().__init__()
        settings = model_json(name, "preprocessor_config.json")
        self.preprocessing = {"processor": json.dumps(settings, sort_keys=True)}
        folder = model_folder(name)
        self._processor, model = library_processor(folder), library_model(folder)
        if hasattr(model, "text_model"):
            model.text_model = None
        model.to(self._device, self._dtype)
        self._network = getattr(model, "get_image_features", model)

    def _forward(self, images: list[Image.Image]) -> Tensor:
        inputs = self._processor(images, return_tensors="pt").to(self._device, self._dtype)
        outputs = self._network(**inputs)
        pooled: Tensor | None = outputs.get("pooler_output")
        if pooled is not None:
            return pooled.flatten(1)
        states: Tensor = outputs.last_hidden_state
        return states[:, 0] if states.dim() == 3 else states.mean(dim=(2, 3))


class _Timm(PhotoModel):
    def __init__(self, name: str, config: Mapping[str, Any]) -> None:
        super().__init__()
        given = config["pretrained_cfg"]
        self.preprocessing = {key: given[key] for key in _TIMM_SETTINGS if key in given}
        network = _timm_network(config, load_file(model_folder(name) / "model.safetensors"))
        self._network = network.eval().to(self._device, self._dtype)

    def _forward(self, images: list[Image.Image]) -> Tensor:
        settings = self.preprocessing
        pixels = torch.from_numpy(np.array([timm_crop(image, settings) for image in images]))
        scaled = (pixels / 255 - torch.tensor(settings["mean"])) / torch.tensor(settings["std"])
        pooled: Tensor = self._network(scaled.permute(0, 3, 1, 2).to(self._device, self._dtype))
        return pooled


def timm_crop(image: Image.Image, settings: Mapping[str, Any]) -> Image.Image:
    """As timm evaluates: resized to a little more than the input, and cut to its middle."""
    _, height, width = settings["input_size"]
    share, mode = settings.get("crop_pct", 0.875), settings.get("crop_mode", "center")
    size = int(width / share), int(height / share)
    method = Image.Resampling[settings["interpolation"].upper()]
    if mode == "border":
        fill = tuple(round(255 * mean) for mean in settings["mean"])
        image = ImageOps.pad(image, size, method, fill)
    elif mode == "squash":
        image = image.resize(size, method)
    elif image.width * size[1] <= image.height * size[0]:
        image = image.resize((size[0], size[0] * image.height // image.width), method)
    else:
        image = image.resize((size[1] * image.width // image.height, size[1]), method)
    left, top = round((image.width - width) / 2), round((image.height - height) / 2)
    return image.crop((left, top, left + width, top + height))


def _timm_network(config: Mapping[str, Any], weights: dict[str, Tensor]) -> torch.nn.Module:
    architecture, arguments = config["architecture"], dict(config.get("model_args", {}))
    if resnet.is_plain_resnet(architecture) and not arguments:
        return resnet.from_published(weights)
    try:
        import timm
    except (ImportError, RuntimeError) as error:  # A torchvision built for another torch.
        raise ValueError(
            f"timm's {architecture} needs the timm package, which cannot be imported ({error}). "
            "Run `pip install timm`, or choose one of timm's plain ResNets, which need none"
        ) from error
    arguments["num_classes"] = config["num_classes"]
    network: Any = timm.create_model(
        architecture, pretrained_cfg=config["pretrained_cfg"], **arguments
    )
    network.load_state_dict(weights)
    network.reset_classifier(0)
    module: torch.nn.Module = network
    return module


def _middle(image: Image.Image) -> Image.Image:
    most = _MOST_ASPECT * min(image.size)
    if max(image.size) <= most:
        return image
    return ImageOps.fit(image, (min(image.width, most), min(image.height, most)))
