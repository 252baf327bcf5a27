"""Requests and replies, as safetensors files whose metadata holds one JSON object."""

import json
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from likewise_core.states import dump_state, load_state

MODEL = "likewise"

Arrays = dict[str, NDArray[Any]]


def pack(fields: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]] | None = None) -> bytes:
    return dump_state((dict(arrays or {}), {"fields": json.dumps(fields)}))


def unpack(data: bytes) -> tuple[dict[str, Any], Arrays]:
    arrays, metadata = load_state(data)
    return json.loads(metadata["fields"]), arrays
