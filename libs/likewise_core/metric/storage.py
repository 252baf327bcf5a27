"""Metrics as safetensors bytes."""

from likewise_core.encoders import Encoders, load_encoders
from likewise_core.metric import base, learned
from likewise_core.metric.base import BackboneMetric, Metric
from likewise_core.metric.completion import Completion
from likewise_core.metric.network import NetworkMetric
from likewise_core.states import dump_state, load_state

__all__ = ["dump_metric", "dump_state", "load_metric", "load_state", "metric_of"]


def metric_of(data: bytes | None, encoders: Encoders) -> Metric:
    """Any version: its file if it has one, and otherwise version 0 on `encoders`."""
    return load_metric(data) if data else BackboneMetric(encoders)


def dump_metric(metric: Metric) -> bytes:
    return dump_state(metric.state())


def load_metric(data: bytes) -> Metric:
    """The metric that `dump_metric` wrote. Only the deep methods load torch."""
    tensors, metadata = load_state(data)
    method = metadata.get("method")
    if method is None:
        raise ValueError("not a metric: the safetensors metadata names no method")
    if method == base.METHOD:
        return BackboneMetric.from_state((tensors, metadata))
    if method == learned.METHOD:
        return learned.LearnedMetric.from_state((tensors, metadata))
    from likewise_core import deep

    completion, own = Completion.split_from(tensors)
    network = deep.from_state((own, metadata))
    if "encoders" not in metadata:
        return network
    return NetworkMetric(network, load_encoders(metadata["encoders"]), completion)
