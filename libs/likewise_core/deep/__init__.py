"""Metrics that read pixels: the 2019 paper's ResNets, and a fine-tuned backbone. Loads torch."""

from likewise_core.deep import finetuned
from likewise_core.deep.descent import Schedule
from likewise_core.deep.finetuned import FinetunedMetric, finetune
from likewise_core.deep.metric import ResNetMetric
from likewise_core.deep.resnet import ResNet
from likewise_core.deep.resnet_fit import fit_resnet
from likewise_core.states import State, load_state

__all__ = [
    "FinetunedMetric",
    "ResNet",
    "ResNetMetric",
    "Schedule",
    "finetune",
    "fit_resnet",
    "from_state",
    "load",
]


def load(data: bytes) -> ResNetMetric | FinetunedMetric:
    """The metric that `dump_metric` wrote."""
    return from_state(load_state(data))


def from_state(state: State) -> ResNetMetric | FinetunedMetric:
    method = state[1]["method"]
    if method == finetuned.METHOD:
        return FinetunedMetric.from_state(state)
    if method.startswith("resnet"):
        return ResNetMetric.from_state(state)
    raise ValueError(f"this release does not know the method {method!r}")
