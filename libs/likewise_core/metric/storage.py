"""Metrics as safetensors bytes."""

from likewise_core.metric.base import Metric, backbone_metric
from likewise_core.metric.learned import METHOD, LearnedMetric
from likewise_core.states import dump_state, load_state

__all__ = ["dump_metric", "dump_state", "load_metric", "load_state"]


def dump_metric(metric: Metric) -> bytes:
    return dump_state(metric.state())


def load_metric(data: bytes) -> Metric:
    """The metric that `dump_metric` wrote. Only the deep methods load torch."""
    tensors, metadata = load_state(data)
    method = metadata.get("method")
    if method is None:
        raise ValueError("not a metric: the safetensors metadata names no method")
    if method == "backbone":
        return backbone_metric(int(tensors["dimension"][0]))
    if method == METHOD:
        return LearnedMetric.from_state((tensors, metadata))
    from likewise_core import deep

    return deep.load(data)
