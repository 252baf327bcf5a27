"""SigLIP, which puts images and words in one space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import normalize

from likewise_core.arrays import Floats
from likewise_domain.pretrained import model_folder
from likewise_embedding.backbone import best_device
from likewise_formats.pixels import letterbox
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.storage.records import chunks

_BATCH = 16


class TextModel:
    def __init__(self, name: str) -> None:
        from transformers import AutoModel, AutoTokenizer
        from transformers.utils import logging

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        folder = model_folder(name, "tokenizer.json", "tokenizer_config.json")
        try:
            model = AutoModel.from_pretrained(folder, use_safetensors=True)
            if model.config.model_type != "siglip":
                raise ValueError("it is not a SigLIP model of fixed resolution")
            self._tokenizer: Any = AutoTokenizer.from_pretrained(folder)
        except (OSError, ValueError) as error:
            raise FailedPrecondition(f"the model {name!r} cannot be loaded: {error}") from error
        self._device, self._dtype = best_device()
        self._model = model.to(self._device, self._dtype).eval()
        self.logit_scale: float = self._model.logit_scale.float().exp().item()
        self.logit_bias: float = self._model.logit_bias.item()

    def of_images(self, images: Sequence[Image.Image]) -> Floats:
        side = self._model.config.vision_config.image_size
        parts = []
        for batch in chunks(images, _BATCH):
            squares = np.stack([np.asarray(letterbox(image, side)) for image in batch])
            pixels = torch.from_numpy(squares).permute(0, 3, 1, 2) / 127.5 - 1
            parts.append(_pooled(self._model.vision_model, pixels.to(self._device, self._dtype)))
        return np.concatenate(parts)

    def of_texts(self, texts: Sequence[str]) -> Floats:
        # The model was trained on lower-case captions, always padded to its full length.
        length = self._model.config.text_config.max_position_embeddings
        parts = []
        for batch in chunks((f"this is a photo of {text.lower()}." for text in texts), _BATCH):
            tokens = self._tokenizer(
                batch, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
            )
            parts.append(_pooled(self._model.text_model, tokens["input_ids"].to(self._device)))
        return np.concatenate(parts)


def _pooled(tower: Any, inputs: torch.Tensor) -> Floats:
    with torch.inference_mode():
        return normalize(tower(inputs).pooler_output.float()).cpu().numpy()
