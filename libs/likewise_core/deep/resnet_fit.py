"""Training a ResNet from scratch on answers."""

import numpy as np
import torch

from likewise_core.arrays import Bools, Floats, Ints, Pixels, Progress, no_progress
from likewise_core.deep.descent import Lessons, Schedule, descend, epoch_batches
from likewise_core.deep.jitter import jittered
from likewise_core.deep.metric import ResNetMetric, best_device
from likewise_core.deep.resnet import ResNet
from likewise_core.teams import Snapshot, Team, executor


def fit_resnet(
    pixels: Pixels,
    triplets: Ints,
    weights: Floats | None = None,
    *,
    depth: int = 20,
    schedule: Schedule | None = None,
    start: ResNetMetric | None = None,
    progress: Progress = no_progress,
    ties: Bools | None = None,
) -> ResNetMetric:
    """Trains from scratch, or from a copy of `start`, on rows of anchor, near and far.

    `ties` marks the rows whose answer was "can't tell".
    """
    plan = schedule or Schedule()
    used, rows = np.unique(triplets, return_inverse=True)
    images, answers = pixels[used], rows.reshape(-1, 3)
    lessons = Lessons.of(answers, weights, ties)

    def work(team: Team, progress: Progress) -> Snapshot:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(plan.seed)
            network = ResNet(depth, unit=start is None or start.network.unit)
        if start is not None:
            network.load_state_dict(start.network.state_dict())
        descend(network.to(best_device()), images, lessons, plan, team, progress, jittered)
        _settle_batch_statistics(network, images, answers, plan)
        return ResNetMetric(network, image_size=images.shape[1]).state()

    return ResNetMetric.from_state(executor().run(work, progress))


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
