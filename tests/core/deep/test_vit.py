import numpy as np
import pytest
import torch
from transformers import Dinov2Model

from likewise_domain.pretrained import load_backbone, model_folder

BACKBONE = "facebook/dinov2-small"


@pytest.mark.parametrize("size", [(140, 140), (98, 168)])
def test_the_transformer_agrees_with_the_reference_implementation(size):
    pixels = np.random.default_rng(0).integers(0, 256, (2, *size, 3), dtype=np.uint8)
    scaled = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    reference = Dinov2Model.from_pretrained(model_folder(BACKBONE))
    with torch.no_grad():
        expected = reference(torch.tensor(scaled).float().permute(0, 3, 1, 2)).last_hidden_state
        assert torch.allclose(load_backbone(BACKBONE)(torch.tensor(pixels)), expected, atol=2e-3)
