"""Fine-tuning the backbone's last blocks on answers."""

import json
from dataclasses import asdict, dataclass

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import normalize

from likewise_core.arrays import Features, Floats, Ints, Pixels, Progress, no_progress
from likewise_core.deep.descent import Lessons, Schedule, arrays_of, descend, tensors_of
from likewise_core.deep.metric import best_device, in_batches
from likewise_core.deep.vit import Shape, VisionTransformer
from likewise_core.encoders import RELEASED, Encoders
from likewise_core.states import State
from likewise_core.teams import Snapshot, Team, executor

METHOD = "finetune"
SCHEDULE = Schedule(epochs=4, learning_rate=5e-5)
TUNED_BLOCKS = 2

_BATCH = 16


@dataclass(frozen=True)
class FinetunedMetric:
    """The token of a whole backbone of its own, so it does not depend on the one in use."""

    network: VisionTransformer
    image_size: int
    inputs: tuple[str, ...] = ("pixels",)
    encoders: Encoders = RELEASED

    @property
    def dimension(self) -> int:
        return self.network.shape.width

    def transform(self, features: Features) -> Floats:
        network = self.network.to(best_device()).eval()
        return in_batches(lambda x: normalize(network(x)[:, 0]), features["pixels"], _BATCH)

    def state(self) -> State:
        shape = json.dumps(asdict(self.network.shape))
        metadata = {"method": METHOD, "image_size": str(self.image_size), "shape": shape}
        return arrays_of(self.network), metadata

    @classmethod
    def from_state(cls, state: State) -> "FinetunedMetric":
        arrays, metadata = state
        network = VisionTransformer.of(Shape(**json.loads(metadata["shape"])), tensors_of(arrays))
        return cls(network, int(metadata["image_size"]))


def finetune(
    backbone: VisionTransformer,
    pixels: Pixels,
    triplets: Ints,
    weights: Floats | None = None,
    *,
    schedule: Schedule = SCHEDULE,
    progress: Progress = no_progress,
) -> FinetunedMetric:
    """Tunes a copy of `backbone`. The frozen blocks see each image once, in half the memory."""
    start = FinetunedMetric(backbone, pixels.shape[1]).state()
    used, rows = np.unique(triplets, return_inverse=True)
    images, lessons = pixels[used], Lessons.of(rows.reshape(-1, 3), weights)

    def work(team: Team, progress: Progress) -> Snapshot:
        metric = FinetunedMetric.from_state(start)
        network = metric.network.to(best_device())
        frozen = network.blocks[:-TUNED_BLOCKS]
        mine = slice(team.rank, None, team.size)
        share = in_batches(lambda x: frozen(network.cut(x)).half(), images[mine], _BATCH)
        states = np.zeros((len(images), *share.shape[1:]), share.dtype)
        states[mine] = share
        descend(_Tail(network), team.sum(states), lessons, schedule, team, progress)
        return metric.state()

    return FinetunedMetric.from_state(executor().run(work, progress))


class _Tail(nn.Module):
    def __init__(self, network: VisionTransformer) -> None:
        super().__init__()
        self.blocks, self.norm = network.blocks[-TUNED_BLOCKS:], network.norm

    def forward(self, states: Tensor) -> Tensor:
        return normalize(self.norm(self.blocks(states.float())[:, 0]))
