"""What the files of a sentence-transformers model say that it is made of."""

from dataclasses import dataclass
from typing import Any

from likewise_domain.pretrained import loading, model_json

_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_lasttoken": "lasttoken",
}
_ACTIVATIONS = ("Identity", "Tanh")


@dataclass(frozen=True)
class Dense:
    weights: str
    """The file, within the model's folder."""
    activation: str
    width: int


@dataclass(frozen=True)
class Layout:
    """A transformer, a pooling of its states, and any dense layers."""

    pooling: str
    dense: tuple[Dense, ...]
    width: int


def sentence_layout(name: str) -> Layout:
    with loading(name):
        modules = [
            (module["type"].rpartition(".")[2], module["path"])
            for module in model_json(name, "modules.json")
            if not module["type"].endswith(".Normalize")
        ]
        kinds = [kind for kind, _ in modules]
        if kinds[:2] != ["Transformer", "Pooling"] or set(kinds[2:]) - {"Dense"}:
            raise ValueError(
                f"it is made of {', '.join(kinds)}, not of a Transformer, a Pooling and any Dense"
            )
        pooling, *rest = (model_json(name, f"{path}/config.json") for _, path in modules[1:])
        dense = tuple(map(_dense, [path for _, path in modules[2:]], rest))
        pooled_width = pooling.get("embedding_dimension") or pooling["word_embedding_dimension"]
        return Layout(_pooling_mode(pooling), dense, dense[-1].width if dense else pooled_width)


def _pooling_mode(config: dict[str, Any]) -> str:
    flags = [flag for flag, on in config.items() if flag.startswith("pooling_mode_") and on]
    mode = config.get("pooling_mode") or " and ".join(_POOLING_FLAGS.get(f, f) for f in flags)
    if mode not in _POOLING_FLAGS.values():
        raise ValueError(f"it pools by {mode}, not by one of {', '.join(_POOLING_FLAGS.values())}")
    return str(mode)


def _dense(path: str, config: dict[str, Any]) -> Dense:
    activation = config["activation_function"].rpartition(".")[2]
    if activation not in _ACTIVATIONS:
        raise ValueError(f"{path} ends in {activation}, not in {' or '.join(_ACTIVATIONS)}")
    return Dense(f"{path}/model.safetensors", activation, config["out_features"])
