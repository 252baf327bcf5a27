"""SigLIP, which puts photos and phrases in one space."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import normalize

from likewise_core.arrays import Floats
from likewise_domain.pretrained import loading, model_folder
from likewise_embedding.models.library import library_model, library_tokenizer
from likewise_embedding.workers import best_device
from likewise_formats.pixels import letterbox
from likewise_runtime.storage.records import chunks

_BATCH = 16


class Siglip:
    def __init__(self, name: str) -> None:
        folder = model_folder(name, "tokenizer.json", "tokenizer_config.json")
        self._device, self._dtype = best_device()
        with loading(name):
            self._model = library_model(folder).to(self._device, self._dtype)
            self._tokenizer = library_tokenizer(folder)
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

    def of_phrases(self, texts: Sequence[str]) -> Floats:
        # The model was trained on lower-case captions, always padded to its full length.
        length = self._model.config.text_config.max_position_embeddings
        parts = []
        for batch in chunks((f"this is a photo of {text.lower()}." for text in texts), _BATCH):
            tokens = self._tokenizer(
                batch, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
            )
            parts.append(_pooled(self._model.text_model, tokens["input_ids"].to(self._device)))
        return np.concatenate(parts)


def _pooled(tower: torch.nn.Module, inputs: torch.Tensor) -> Floats:
    with torch.inference_mode():
        return normalize(tower(inputs).pooler_output.float()).cpu().numpy()
