"""Tensors with metadata, as safetensors bytes."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

State = tuple[dict[str, NDArray[Any]], dict[str, str]]
"""The tensors and the metadata of a safetensors file. A metric's metadata names its `method`."""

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
