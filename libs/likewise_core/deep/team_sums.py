"""Sums over a team that gradients can flow through."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from likewise_core.teams import Team


def team_sum(values: Tensor, team: Team) -> Tensor:
    total: Tensor = values if team.size == 1 else _TeamSum.apply(values, team)  # type: ignore[no-untyped-call]
    return total


def sum_gradients(network: nn.Module, team: Team) -> None:
    if team.size > 1:
        gradients = [p.grad for p in network.parameters() if p.grad is not None]
        total = _summed(torch.cat([gradient.flatten() for gradient in gradients]), team)
        for gradient, part in zip(
            gradients, torch.split(total, [g.numel() for g in gradients]), strict=True
        ):
            gradient.copy_(part.view_as(gradient))


@contextmanager
def share_normalisation(network: nn.Module, team: Team) -> Iterator[None]:
    """Batch normalisation sees the whole team's batch. torch's own way of that needs CUDA.

    Running averages stand still meanwhile, and have to be measured afterwards.
    """
    layers = [m for m in network.modules() if isinstance(m, nn.BatchNorm2d) and team.size > 1]
    for layer in layers:
        vars(layer)["forward"] = partial(_normalised, layer, team)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]


def _normalised(layer: nn.BatchNorm2d, team: Team, x: Tensor) -> Tensor:
    sums = [power.sum(dim=(2, 3)).double().sum(dim=0) for power in (x, x.square())]
    counts = torch.full_like(sums[0], x.numel() // x.shape[1])
    total, squares, count = team_sum(torch.stack([*sums, counts]), team)
    mean = total / count
    gain = layer.weight * (squares / count - mean.square() + layer.eps).rsqrt()
    shift = layer.bias - mean * gain
    return torch.addcmul(shift.to(x.dtype)[:, None, None], x, gain.to(x.dtype)[:, None, None])


class _TeamSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, team: Team) -> Tensor:
        ctx.team = team
        return _summed(values, team)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return _summed(gradients[0], ctx.team), None


def _summed(values: Tensor, team: Team) -> Tensor:
    return torch.from_numpy(team.sum(values.detach().cpu().numpy())).to(values.device)
