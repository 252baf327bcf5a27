"""The ResNets and ResNeXts that timm publishes (He et al. 2016), without timm and torchvision."""

import itertools
import re
from collections.abc import Mapping

from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights


def is_plain_resnet(architecture: str) -> bool:
    """A letter after the depth means another stem or shortcut."""
    return bool(re.fullmatch(r"resnet\d+|wide_resnet\d+_2|resnext\d+_\d+x\d+d", architecture))


def from_published(published: Mapping[str, Tensor]) -> nn.Module:
    """From normalised images [n, 3, height, width] to their pooled features."""
    layers: list[nn.Module] = [_convolution(published, "conv1", "bn1", 3, 2)]
    layers += [nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    width = len(published["conv1.weight"])
    for stage in range(1, 5):
        for number in itertools.count():
            if f"layer{stage}.{number}.conv1.weight" not in published:
                break
            stride = 2 if stage > 1 and number == 0 else 1
            layers.append(block := _Block(published, f"layer{stage}.{number}", width, stride))
            width = block.width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


class _Block(nn.Module):
    def __init__(self, published: Mapping[str, Tensor], name: str, width: int, stride: int) -> None:
        super().__init__()
        self.shortcut: nn.Module = nn.Identity()
        if f"{name}.downsample.0.weight" in published:
            parts = f"{name}.downsample.0", f"{name}.downsample.1"
            self.shortcut = _convolution(published, *parts, width, stride)
        count = 3 if f"{name}.conv3.weight" in published else 2
        layers: list[nn.Module] = []
        for n in range(1, count + 1):
            # The stride belongs to the first 3 x 3 convolution, which is the last but one.
            step = stride if n == count - 1 else 1
            layer = _convolution(published, f"{name}.conv{n}", f"{name}.bn{n}", width, step)
            layers += [layer, nn.ReLU(inplace=True)]
            width = layer.out_channels
        self.residual, self.width = nn.Sequential(*layers[:-1]), width

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu_(self.residual(x).add_(self.shortcut(x)))


def _convolution(
    published: Mapping[str, Tensor], name: str, norm: str, inputs: int, stride: int
) -> nn.Conv2d:
    """With its batch normalisation folded in."""
    weight = published[f"{name}.weight"].float()
    outputs, group_width, side, _ = weight.shape
    layer = nn.Conv2d(
        inputs, outputs, side, stride, side // 2, groups=inputs // group_width, device="meta"
    )
    mean, variance, scale, shift = (
        published[f"{norm}.{part}"].float()
        for part in ("running_mean", "running_var", "weight", "bias")
    )
    layer.weight, layer.bias = fuse_conv_bn_weights(
        weight, None, mean, variance, 1e-5, scale, shift
    )
    return layer
