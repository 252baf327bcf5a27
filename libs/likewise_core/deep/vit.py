"""DINOv2's vision transformer (Oquab et al. 2023), from the weights that its authors publish.

It is written out here, and tested against transformers', because a fine-tuned metric stores these
parameters for good while that library renames them, and because importing it takes seconds.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_MEAN = torch.tensor([0.485, 0.456, 0.406]) * 255
_STD = torch.tensor([0.229, 0.224, 0.225]) * 255

_PUBLISHED_PARTS = {
    "norm1": "norm1",
    "mix": "attention.output.dense",
    "norm2": "norm2",
    "widen": "mlp.fc1",
    "narrow": "mlp.fc2",
}


@dataclass(frozen=True)
class Shape:
    width: int
    depth: int
    heads: int
    patch: int
    grid: int
    """Patches a side that the position embeddings were learned for."""


class VisionTransformer(nn.Module):
    """From uint8 images [n, height, width, 3] to the class token followed by the patches."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.token = nn.Parameter(torch.empty(1, 1, shape.width))
        self.positions = nn.Parameter(torch.empty(1, 1 + shape.grid**2, shape.width))
        self.patches = nn.Conv2d(3, shape.width, shape.patch, stride=shape.patch)
        self.blocks = nn.Sequential(*(_Block(shape) for _ in range(shape.depth)))
        self.norm = nn.LayerNorm(shape.width, eps=1e-6)

    @classmethod
    def of(cls, shape: Shape, weights: Mapping[str, Tensor]) -> "VisionTransformer":
        with torch.device("meta"):
            network = cls(shape)
        network.load_state_dict({name: w.float() for name, w in weights.items()}, assign=True)
        return network.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        states: Tensor = self.norm(self.blocks(self.cut(pixels)))
        return states

    def cut(self, pixels: Tensor) -> Tensor:
        """What the first block reads."""
        images = (pixels - _MEAN.to(pixels.device)) / _STD.to(pixels.device)
        patches = self.patches(images.permute(0, 3, 1, 2).to(self.token.dtype))
        learned = torch.unflatten(self.positions[:, 1:], 1, (self.shape.grid, -1)).permute(
            0, 3, 1, 2
        )
        places = functional.interpolate(learned.float(), patches.shape[2:], mode="bicubic")
        placed = (patches + places.to(patches.dtype)).flatten(2).transpose(1, 2)
        token = (self.token + self.positions[:, :1]).expand(len(pixels), -1, -1)
        return torch.cat([token, placed], dim=1)


class _Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads, width = shape.heads, shape.width
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-6), nn.LayerNorm(width, eps=1e-6)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.widen, self.narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.scale1, self.scale2 = nn.Parameter(torch.ones(width)), nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm1(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        x = x.addcmul(self.mix(attended), self.scale1)
        wide = torch.ops.aten.gelu_(self.widen(self.norm2(x)))
        return x.addcmul(self.narrow(wide), self.scale2)


def from_published(config: Mapping[str, Any], published: Mapping[str, Tensor]) -> VisionTransformer:
    """`config` and `published` are a model's config.json and model.safetensors."""
    if config.get("model_type") != "dinov2" or config.get("use_swiglu_ffn"):
        raise ValueError("it is not a small, base or large DINOv2")
    sizes = ("hidden_size", "num_hidden_layers", "num_attention_heads", "patch_size")
    width, depth, heads, patch = (config[name] for name in sizes)
    weights = {
        "token": published["embeddings.cls_token"],
        "positions": published["embeddings.position_embeddings"],
    }
    for kind in ("weight", "bias"):
        weights[f"patches.{kind}"] = published[f"embeddings.patch_embeddings.projection.{kind}"]
        weights[f"norm.{kind}"] = published[f"layernorm.{kind}"]
    for number in range(depth):
        ours, theirs = f"blocks.{number}", f"encoder.layer.{number}"
        for half in (1, 2):
            weights[f"{ours}.scale{half}"] = published[f"{theirs}.layer_scale{half}.lambda1"]
        for kind in ("weight", "bias"):
            for part, name in _PUBLISHED_PARTS.items():
                weights[f"{ours}.{part}.{kind}"] = published[f"{theirs}.{name}.{kind}"]
            roles = (f"{theirs}.attention.attention.{r}.{kind}" for r in ("query", "key", "value"))
            weights[f"{ours}.qkv.{kind}"] = torch.cat([published[role] for role in roles])
    shape = Shape(width, depth, heads, patch, config["image_size"] // patch)
    return VisionTransformer.of(shape, weights)
