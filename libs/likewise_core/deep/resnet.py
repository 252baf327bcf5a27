"""The CIFAR family of residual networks (He et al. 2016, section 4.2), ending in an embedding."""

from torch import Tensor, nn
from torch.nn import functional

DIMENSION = 8
WIDTHS = (16, 32, 64)


class ResNet(nn.Module):
    """M_e of the paper: 6n + 2 layers from uint8 images [n, S, S, 3] to 8 numbers each.

    `unit` gives them length 1, as in FaceNet, whose loss and margin the paper takes.
    """

    def __init__(self, depth: int, unit: bool = False) -> None:
        super().__init__()
        if depth < 8 or (depth - 2) % 6:
            raise ValueError(f"a ResNet's depth is 6n + 2, such as 20 or 110, not {depth}")
        self.depth = depth
        self.unit = unit
        width = WIDTHS[0]
        layers = [_convolution(3, width, stride=1), nn.ReLU(inplace=True)]
        for stage_width in WIDTHS:
            for _ in range((depth - 2) // 6):
                layers.append(_Block(width, stage_width))
                width = stage_width
        self.body = nn.Sequential(*layers)
        self.head = nn.Linear(width, DIMENSION)

    def forward(self, pixels: Tensor) -> Tensor:
        images = pixels.permute(0, 3, 1, 2).float() / 127.5 - 1
        embedding: Tensor = self.head(self.body(images).mean(dim=(2, 3)))
        return functional.normalize(embedding) if self.unit else embedding


class _Block(nn.Module):
    """Two convolutions and a shortcut without weights. A wider block halves the image."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.added_channels = outputs - inputs
        self.first = _convolution(inputs, outputs, stride=2 if self.added_channels else 1)
        # Starting each block close to its shortcut lets 110 layers train without a warm-up.
        self.second = _convolution(outputs, outputs, stride=1, gain=0.1)

    def forward(self, x: Tensor) -> Tensor:
        residual = self.second(functional.relu(self.first(x), inplace=True))
        if self.added_channels:
            x = functional.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, 0, self.added_channels))
        return functional.relu(x + residual, inplace=True)


def _convolution(inputs: int, outputs: int, stride: int, gain: float = 1.0) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride=stride, padding=1, bias=False)
    normalisation = nn.BatchNorm2d(outputs)
    nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
    nn.init.constant_(normalisation.weight, gain)
    return nn.Sequential(convolution, normalisation)
