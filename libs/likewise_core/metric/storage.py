"""Metrics as safetensors bytes."""

import importlib
import json

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from likewise_core.metric.base import Metric, State, backbone_metric
from likewise_core.metric.learned import METHOD, LearnedMetric

_LENGTH_BYTES = 8


def dump_state(state: State) -> bytes:
    tensors, metadata = state
    # safetensors writes an array's memory as it lies, whatever its strides.
    return save({name: np.asarray(value, order="C") for name, value in tensors.items()}, metadata)


def load_state(data: bytes) -> State:
    try:
        tensors = load(data)
    except SafetensorError as error:
        raise ValueError(f"not a safetensors file: {error}") from error
    # The library reads metadata from files only.
    length = int.from_bytes(data[:_LENGTH_BYTES], "little")
    header = json.loads(data[_LENGTH_BYTES : _LENGTH_BYTES + length])
    return tensors, header.get("__metadata__") or {}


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
    deep: Metric = importlib.import_module("likewise_core.deep").load(data)
    return deep
