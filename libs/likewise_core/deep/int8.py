"""Transformers with their linear layers in eight-bit integers, for CPUs that multiply them.

Each token is scaled on its own, so an item's features do not depend on its batch. A few channels
are far larger than the rest, and part of their size is moved into the weights (Xiao et al. 2023).

Torch's private operators stay: torchao is slower, and ONNX Runtime's features vary with the batch.
"""

import copy
from collections.abc import Callable, Iterable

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
    return bool(torch.cpu.get_capabilities().get("avx2")) and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


def quantized(network: VisionTransformer, vnni: bool | None = None) -> VisionTransformer:
    """A copy for inference. Channel sizes are taken from seeded noise, so every copy is alike."""
    result = copy.deepcopy(network)
    probes = _probes(_PROBE_PATCHES * network.shape.patch)
    quantize(list(result.blocks)[_FLOAT_BLOCKS:], lambda: result(probes), vnni)
    return result


@torch.no_grad()
def quantize(
    blocks: Iterable[nn.Module], probe: Callable[[], object], vnni: bool | None = None
) -> None:
    """Replaces the blocks' linear layers by ones that overwrite their input.

    `probe` runs the network on a sample. `vnni` chooses the arithmetic, and by default follows
    the CPU. Either gives exact sums on any.
    """
    if vnni is None:
        vnni = bool(torch.cpu.get_capabilities().get("avx512_vnni"))
    powers: dict[nn.Module, Tensor] = {}
    layers = [
        (block, name, layer)
        for block in blocks
        for name, layer in block.named_children()
        if isinstance(layer, nn.Linear)
    ]

    def record(layer: nn.Module, given: tuple[Tensor]) -> None:
        powers[layer] = given[0].flatten(0, -2).square().mean(dim=0)

    for _, _, layer in layers:
        layer.register_forward_pre_hook(record)
    probe()
    for block, name, layer in layers:
        setattr(block, name, _Linear(layer, powers[layer], vnni))


def _probes(side: int) -> Tensor:
    generator = torch.Generator().manual_seed(0)
    noise = (torch.rand(1, 3, grid, grid, generator=generator) for grid in _PROBE_GRIDS)
    images = torch.cat([functional.interpolate(n, (side, side), mode="bicubic") for n in noise])
    return images.clamp(0, 1).permute(0, 2, 3, 1) * 255


class _SignedProduct:
    """Quick with AVX-512 VNNI, and slower than floats without it."""

    largest_weight = 127

    def __init__(self, weight: Tensor) -> None:
        self._weight = weight.T

    def __call__(self, tokens: Tensor) -> Tensor:
        sums = torch._int_mm(tokens.round_().to(torch.int8), self._weight)
        return sums.view(torch.float32).copy_(sums)


class _UnsignedProduct:
    """Without VNNI, oneDNN adds products in pairs in 16 bits, which 2 x 255 x 64 still fits."""

    largest_weight = 64

    def __init__(self, weight: Tensor) -> None:
        packed = torch.ops.onednn.qlinear_prepack(weight, None)
        self._weight = packed, torch.ones(len(weight)), torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, tokens: Tensor) -> Tensor:
        unsigned = tokens.add_(128.5).to(torch.uint8)
        sums: Tensor = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, 128, *self._weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return sums


class _Linear(nn.Module):
    def __init__(self, layer: nn.Linear, power: Tensor, vnni: bool) -> None:
        super().__init__()
        sizes = power.sqrt().clamp_min(_LEAST_CHANNEL * power.mean().sqrt())
        self.damping = (layer.weight.norm(dim=0).clamp_min(1e-5) / sizes).sqrt()
        weight = layer.weight / self.damping
        product = _SignedProduct if vnni else _UnsignedProduct
        self.steps = weight.abs().amax(dim=1).clamp_min(1e-12) / product.largest_weight
        self.product = product((weight / self.steps[:, None]).round().to(torch.int8))
        self.bias = layer.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        """Overwrites `x`. Each step that needs no second array stays in the core's cache."""
        tokens = x.flatten(0, -2).mul_(self.damping)
        largest = torch.maximum(tokens.amax(dim=1), tokens.amin(dim=1).neg_())
        steps = largest[:, None].clamp_min_(1e-12).div_(127)
        scaled = self.product(tokens.mul_(1 / steps)).mul_(steps)
        return torch.addcmul(self.bias, scaled, self.steps, out=scaled).view(*x.shape[:-1], -1)
