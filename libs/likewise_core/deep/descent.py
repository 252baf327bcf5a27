"""Gradient descent on answers, alone or data-parallel.

Every member of a team draws the same batches from the seed and embeds its own share of a batch's
images. All then see all embeddings, so a team takes the very steps that one member would.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from likewise_core.arrays import Bools, Floats, Ints, Progress
from likewise_core.deep.loss import triplet_loss
from likewise_core.deep.team_sums import share_normalisation, sum_gradients, team_sum
from likewise_core.teams import Snapshot, Team


@dataclass(frozen=True)
class Schedule:
    """Adam with cosine decay. The paper gives no optimiser, so these values are ours."""

    epochs: int = 30
    batch_size: int = 32
    learning_rate: float = 2e-3
    seed: int = 0

    def steps(self, answers: int) -> int:
        return self.epochs * math.ceil(answers / self.batch_size)

    def rate_at(self, step: int, steps: int) -> float:
        return self.learning_rate * (1 + math.cos(math.pi * step / steps)) / 2


class Lessons(NamedTuple):
    triplets: Ints
    """Rows of anchor, near and far."""
    weights: Floats
    """For each row, that of its own order and that of the other."""

    @classmethod
    def of(cls, triplets: Ints, weights: Floats | None, ties: Bools | None = None) -> "Lessons":
        """A tie is half an answer each way: what a forced choice gives on average."""
        if len(triplets) == 0:
            raise ValueError("a network learns from answers alone, and there are none")
        weights = np.ones(len(triplets)) if weights is None else weights / weights.mean()
        other = np.zeros(len(triplets)) if ties is None else weights * ties / 2
        return cls(triplets, np.column_stack([weights - other, other]))


def descend(
    network: nn.Module,
    inputs: NDArray[Any],
    lessons: Lessons,
    schedule: Schedule,
    team: Team,
    progress: Progress,
    vary: Callable[[NDArray[Any], np.random.Generator], NDArray[Any]] = lambda rows, _: rows,
) -> None:
    """Trains `network`, with a checkpoint after each epoch. `vary` alters a batch's inputs."""
    triplets, weights = lessons
    optimiser = torch.optim.Adam(network.train().parameters())
    first = _restore(network, optimiser, resumed) if (resumed := team.resume()) else 0
    steps = schedule.steps(len(triplets))
    step = first * steps // schedule.epochs
    with share_normalisation(network, team):
        for epoch in range(first, schedule.epochs):
            for batch in epoch_batches(len(triplets), schedule, epoch):
                optimiser.param_groups[0]["lr"] = schedule.rate_at(step, steps)
                optimiser.zero_grad()
                # An image that several triplets share is embedded once.
                used, rows = np.unique(triplets[batch], return_inverse=True)
                shown = vary(inputs[used], np.random.default_rng([schedule.seed, epoch, step]))
                some = Lessons(rows.reshape(-1, 3), weights[batch])
                loss = batch_loss(network, shown, some, team)
                # Every member holds the whole loss, and their gradients are added up.
                torch.autograd.backward(loss / team.size)
                sum_gradients(network, team)
                optimiser.step()
                progress(step := step + 1, steps)
            team.checkpoint(partial(_snapshot, network, optimiser, epoch + 1))


def epoch_batches(answers: int, schedule: Schedule, epoch: int) -> Iterator[Ints]:
    """The answers' positions in batches of nearly equal size, fixed by seed and epoch."""
    order = np.random.default_rng([schedule.seed, epoch]).permutation(answers)
    yield from np.array_split(order, math.ceil(answers / schedule.batch_size))


def batch_loss(network: nn.Module, inputs: NDArray[Any], lessons: Lessons, team: Team) -> Tensor:
    """The mean weighted loss."""
    as_tensor: Callable[..., Tensor] = partial(
        torch.tensor, device=next(network.parameters()).device
    )
    mine = np.arange(team.rank, len(inputs), team.size)
    share = network(as_tensor(inputs[mine]))
    spread = share.new_zeros(len(inputs), share.shape[1]).index_copy(0, as_tensor(mine), share)
    anchor, near, far = team_sum(spread, team)[as_tensor(lessons.triplets.T)]
    own, other = as_tensor(lessons.weights.T, dtype=share.dtype)
    losses = own * triplet_loss(anchor, near, far) + other * triplet_loss(anchor, far, near)
    return torch.mean(losses)


def arrays_of(network: nn.Module) -> dict[str, NDArray[Any]]:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def tensors_of(arrays: dict[str, NDArray[Any]]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _snapshot(network: nn.Module, optimiser: torch.optim.Optimizer, epochs: int) -> Snapshot:
    moments = {
        f"{number}/{name}": tensor.cpu().numpy()
        for number, state in optimiser.state_dict()["state"].items()
        for name, tensor in state.items()
    }
    return arrays_of(network) | moments, {"epochs": str(epochs)}


def _restore(network: nn.Module, optimiser: torch.optim.Optimizer, snapshot: Snapshot) -> int:
    tensors = tensors_of(snapshot[0])
    network.load_state_dict({name: tensors.pop(name) for name in network.state_dict()})
    state: dict[int, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        number, name = key.split("/")
        state.setdefault(int(number), {})[name] = tensor
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(snapshot[1]["epochs"])
