import io

import numpy as np
import pytest
import torch
from PIL import Image

from likewise_core.deep.int8 import quantized
from likewise_domain.pretrained import load_backbone
from tests.photos import products


@pytest.mark.parametrize("vnni", [True, False])
def test_integers_agree_with_floats_whatever_the_batch(vnni):
    photos = [Image.open(io.BytesIO(item.images[0])).convert("RGB") for item in products(1)[::3]]
    pixels = torch.tensor(np.array([photo.resize((140, 140)) for photo in photos]))
    network = load_backbone("facebook/dinov2-small")
    quick = quantized(network, vnni)
    with torch.inference_mode():
        floats, together, alone = network(pixels), quick(pixels), quick(pixels[:1])
    assert not torch.equal(floats, together)
    assert torch.cosine_similarity(floats[:, 0], together[:, 0]).min() > 0.99
    assert torch.cosine_similarity(alone[:, 0], together[:1, 0]) > 0.998
