"""Training a ResNet on answers.

`epoch_batches` and `batch_loss` hold all that a step needs. Every worker of a data-parallel run
can draw the same batches from the seed and take its own share of each.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from likewise_core.arrays import Floats, Ints, Pixels, Progress, no_progress
from likewise_core.deep.loss import triplet_loss
from likewise_core.deep.metric import ResNetMetric, best_device
from likewise_core.deep.resnet import ResNet


@dataclass(frozen=True)
class Schedule:
    """Adam with cosine decay. The paper gives no optimiser, so these values are ours."""

    epochs: int = 20
    batch_size: int = 32
    learning_rate: float = 2e-3
    seed: int = 0

    def steps(self, answers: int) -> int:
        return self.epochs * math.ceil(answers / self.batch_size)

    def rate_at(self, step: int, steps: int) -> float:
        return self.learning_rate * (1 + math.cos(math.pi * step / steps)) / 2


def fit_resnet(
    pixels: Pixels,
    triplets: Ints,
    weights: Floats | None = None,
    *,
    depth: int = 20,
    schedule: Schedule | None = None,
    start: ResNetMetric | None = None,
    progress: Progress = no_progress,
) -> ResNetMetric:
    """Trains from scratch, or from a copy of `start`, on rows of anchor, near and far."""
    if len(triplets) == 0:
        raise ValueError("a ResNet learns from answers alone, and there are none")
    schedule = schedule or Schedule()
    weights = np.ones(len(triplets)) if weights is None else weights / weights.mean()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(schedule.seed)
        network = ResNet(depth)
    if start is not None:
        network.load_state_dict(start.network.state_dict())
    device = best_device()
    network.to(device).train()
    optimiser = torch.optim.Adam(network.parameters())
    step, steps = 0, schedule.steps(len(triplets))
    for epoch in range(schedule.epochs):
        for batch in epoch_batches(len(triplets), schedule, epoch):
            optimiser.param_groups[0]["lr"] = schedule.rate_at(step, steps)
            optimiser.zero_grad()
            torch.autograd.backward(batch_loss(network, pixels, triplets[batch], weights[batch]))
            optimiser.step()
            step += 1
            progress(step, steps)
    _settle_batch_statistics(network, pixels, triplets, schedule)
    return ResNetMetric(network, image_size=pixels.shape[1])


def epoch_batches(answers: int, schedule: Schedule, epoch: int) -> Iterator[Ints]:
    """The answers' positions in batches of nearly equal size, fixed by seed and epoch."""
    order = np.random.default_rng([schedule.seed, epoch]).permutation(answers)
    yield from np.array_split(order, math.ceil(answers / schedule.batch_size))


def batch_loss(network: nn.Module, pixels: Pixels, triplets: Ints, weights: Floats) -> Tensor:
    """The mean weighted loss. An image that several triplets share is embedded once."""
    device = next(network.parameters()).device
    images, places = np.unique(triplets, return_inverse=True)
    embedded = network(torch.tensor(pixels[images], device=device))
    anchor, near, far = embedded[torch.tensor(places.reshape(-1, 3).T, device=device)]
    losses = triplet_loss(anchor, near, far)
    return (losses * torch.tensor(weights, dtype=losses.dtype, device=device)).mean()


def _settle_batch_statistics(
    network: ResNet, pixels: Pixels, triplets: Ints, schedule: Schedule
) -> None:
    """After a short run, batch normalisation's running averages still describe older weights."""
    batches = list(epoch_batches(len(triplets), schedule, schedule.epochs))[:16]
    torch.optim.swa_utils.update_bn(
        (torch.tensor(pixels[np.unique(triplets[batch])]) for batch in batches),
        network,
        device=best_device(),
    )
