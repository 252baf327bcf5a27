"""The triplet loss, equation 1 of the paper."""

from torch import Tensor

MARGIN = 0.2


def triplet_loss(anchor: Tensor, near: Tensor, far: Tensor, margin: float = MARGIN) -> Tensor:
    """max(d(x, x+) - d(x, x-) + alpha, 0) for each row, d being the squared distance."""
    to_near = (anchor - near).square().sum(dim=1)
    to_far = (anchor - far).square().sum(dim=1)
    return (to_near - to_far + margin).clamp(min=0)
