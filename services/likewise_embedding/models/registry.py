"""From a model's name to its encoder and to the loaded model. Importing this loads no torch."""

import threading
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from likewise_core import encoders, passages
from likewise_core.encoders import Encoder, Kind
from likewise_domain.pretrained import fingerprint, loading, model_json
from likewise_embedding.models.sentence_layout import sentence_layout
from likewise_runtime.errors import InvalidArgument

if TYPE_CHECKING:
    from likewise_embedding.backbone import Backbone
    from likewise_embedding.models.photos import PhotoModel
    from likewise_embedding.models.sentences import SentenceModel
    from likewise_embedding.models.siglip import Siglip

M = TypeVar("M")

MAX_TOKENS = 32
"""Of each line of a passage, for new encoders."""

_MOST_LOADED = 8
_SIGLIP_WIDTH = 768

_loading = threading.Lock()


@cache
def describe(kind: Kind, name: str, token_budget: int = 0) -> Encoder:
    """Downloads the weights if need be. Only a photo model of unknown make is also loaded."""
    with loading(name):
        config = model_json(name)
        if kind == "words":
            return _words_encoder(name)
        if kind == "image_text":
            if config.get("model_type") != "siglip":
                raise ValueError("it is not a SigLIP model of fixed resolution")
            width = config.get("vision_config", {}).get("hidden_size", _SIGLIP_WIDTH)
            return encoders.image_text_encoder(name, fingerprint(name), width)
        if kind != "photo":
            raise InvalidArgument(f"a {kind} encoder has no model")
        if is_backbone(config):
            width = config["hidden_size"]
            return encoders.dinov2_encoder(name, fingerprint(name), width, token_budget)
        model = photo_model(name)
        return encoders.photo_encoder(name, fingerprint(name), model.width, **model.preprocessing)


def is_backbone(config: Mapping[str, Any]) -> bool:
    """Whether it is a DINOv2 that Likewise runs itself, on a budget of tokens."""
    return config.get("model_type") == "dinov2" and not config.get("use_swiglu_ffn")


def backbone(name: str) -> "Backbone":
    from likewise_embedding.backbone import Backbone

    return _loaded(Backbone, name)


def photo_model(name: str) -> "PhotoModel":
    from likewise_embedding.models.photos import load_photo_model

    return _loaded(load_photo_model, name)


def sentence_model(name: str) -> "SentenceModel":
    from likewise_embedding.models.sentences import SentenceModel

    return _loaded(SentenceModel, name)


def siglip(name: str) -> "Siglip":
    from likewise_embedding.models.siglip import Siglip

    return _loaded(Siglip, name)


def _words_encoder(name: str) -> Encoder:
    layout = sentence_layout(name)
    weights = fingerprint(name, *(layer.weights for layer in layout.dense))
    settings = {"pooling": layout.pooling, "max_tokens": MAX_TOKENS, "passages": passages.VERSION}
    return encoders.words_encoder(name, weights, layout.width, **settings)


def _loaded(load: Callable[[str], M], name: str) -> M:
    with _loading:
        model: M = _kept(load, name)
        return model


@lru_cache(_MOST_LOADED)
def _kept(load: Callable[[str], Any], name: str) -> Any:
    return load(name)
