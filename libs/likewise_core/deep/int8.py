"""The vision transformer with its linear layers in eight-bit integers, for CPUs that multiply them.

Each token is scaled on its own, so an image's features do not depend on its batch. A few channels
are far larger than the rest, and part of their size is moved into the weights (Xiao et al. 2023).
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from likewise_core.deep.vit import VisionTransformer

# Rounding in the first block costs as much as in all the others together.
_FLOAT_BLOCKS = 1
_LEAST_CHANNEL = 0.3
_PROBE_GRIDS = (2, 5, 12, 40)
_PROBE_PATCHES = 10


def is_quick_here() -> bool:
    """Without AVX-512 VNNI, torch multiplies integers more slowly than floats."""
    return bool(torch.cpu.get_capabilities().get("avx512_vnni"))


@torch.no_grad()
def quantized(network: VisionTransformer) -> VisionTransformer:
    """A copy for inference. Channel sizes are taken from seeded noise, so every copy is alike."""
    result = copy.deepcopy(network)
    inputs: dict[nn.Module, Tensor] = {}
    layers = [
        (block, name, layer)
        for block in list(result.blocks)[_FLOAT_BLOCKS:]
        for name, layer in block.named_children()
        if isinstance(layer, nn.Linear)
    ]
    for _, _, layer in layers:
        layer.register_forward_pre_hook(lambda hooked, given: inputs.update({hooked: given[0]}))
    result(_probes(_PROBE_PATCHES * network.shape.patch))
    for block, name, layer in layers:
        setattr(block, name, _Linear(layer, inputs[layer].flatten(0, 1)))
    return result


def _probes(side: int) -> Tensor:
    generator = torch.Generator().manual_seed(0)
    noise = (torch.rand(1, 3, grid, grid, generator=generator) for grid in _PROBE_GRIDS)
    images = torch.cat([functional.interpolate(n, (side, side), mode="bicubic") for n in noise])
    return images.clamp(0, 1).permute(0, 2, 3, 1) * 255


class _Linear(nn.Module):
    def __init__(self, layer: nn.Linear, inputs: Tensor) -> None:
        super().__init__()
        power = inputs.square().mean(dim=0)
        sizes = power.sqrt().clamp_min(_LEAST_CHANNEL * power.mean().sqrt())
        self.damping = (layer.weight.norm(dim=0).clamp_min(1e-5) / sizes).sqrt()
        weight = layer.weight / self.damping
        self.steps = weight.abs().amax(dim=1).clamp_min(1e-12) / 127
        self.weight = (weight / self.steps[:, None]).round().to(torch.int8).T
        self.bias = layer.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        """Overwrites `x`. Each step that needs no second array stays in the core's cache."""
        tokens = x.flatten(0, -2).mul_(self.damping)
        largest = torch.maximum(tokens.amax(dim=1), tokens.amin(dim=1).neg_())
        steps = largest[:, None].clamp_min_(1e-12).div_(127)
        sums = torch._int_mm(tokens.mul_(1 / steps).round_().to(torch.int8), self.weight)
        scaled = sums.view(torch.float32).copy_(sums).mul_(steps)
        return torch.addcmul(self.bias, scaled, self.steps, out=scaled).view(*x.shape[:-1], -1)
