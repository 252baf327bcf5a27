"""Encoders and their feature blocks, as data. Only an encoder knows its blocks by name.

An item or a query that lacks an encoder's input has zeros in all of that encoder's blocks.
Neither a unit vector nor a histogram is ever zero, so features need no mask beside them.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from likewise_core import descriptors
from likewise_core.arrays import Bools, Features, Floats

Kind = Literal["photo", "words", "lexical", "supplied", "image_text"]
"""A list of encoders has at most one of each kind, in this order.

`words` is a sentence model and `lexical` counts terms; both read title and description.
`supplied` passes on the user's own vectors. `image_text` puts a first photo in one space with
typed phrases; it stands beside a catalog's list, and no metric reads it.
"""

Input = Literal["photo", "words", "vector"]
Measure = Literal["l1", "l2", "chi2"]

_INPUTS: Mapping[Kind, Input] = {
    "photo": "photo",
    "words": "words",
    "lexical": "words",
    "supplied": "vector",
    "image_text": "photo",
}


@dataclass(frozen=True)
class Block:
    """`width` numbers for each item, and what each method makes of them."""

    name: str
    width: int
    form: Literal["unit", "histogram"] = "unit"
    """A vector of length 1, or shares that sum to 1."""
    role: Literal["main", "colour", ""] = ""
    """Each encoder has one main block. `colour` is the product's own, without its background."""
    weight: float = 0.0
    """Its share of the squared distance in version 0, before the shares are scaled to sum to 1."""
    prior: float | None = None
    """The logarithm of the weight that a fit expects. None: the default metric does not read it."""
    view: str = ""
    """The view of the default tagger's kernel that it is part of. Empty: it is not read."""
    view_weight: float = 0.0
    """Where the tuning of that view's weight starts."""
    measure: Measure | None = None
    """Its base distance in 2PKNN. None: it is not read."""
    stored_as: str = ""
    """Its name in shards and in the first release's RPCs, where that is another."""

    @property
    def stored_name(self) -> str:
        return self.stored_as or self.name

    def euclidean(self, features: Features) -> Floats:
        """Its rows as unit vectors: a histogram's square roots, which give Hellinger's distance."""
        rows = np.asarray(features[self.name], dtype=np.float32)
        return np.sqrt(rows) if self.form == "histogram" else rows

    def present(self, features: Features) -> Bools:
        """Which rows have this block."""
        return np.asarray(features[self.name].any(axis=1))


@dataclass(frozen=True)
class Encoder:
    """What turns one part of an item into blocks."""

    kind: Kind
    model: str
    """A hub name or a folder. Empty if there are no weights."""
    fingerprint: str
    """Identifies the weights, wherever they lie. Empty: the catalog's first of this kind."""
    blocks: tuple[Block, ...]
    preprocessing: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Every setting that changes the features, as JSON values."""

    @property
    def reads(self) -> Input:
        return _INPUTS[self.kind]

    @property
    def main(self) -> Block:
        return next(block for block in self.blocks if block.role == "main")

    @property
    def key(self) -> str:
        """Equal for encoders that give equal features. The first release's keys are unchanged."""
        settings = dict(self.preprocessing)
        released = [settings.pop(name, 0) for name in ("token_budget", "descriptors")]
        identity = [self.fingerprint, *released, *([settings] if settings else [])]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Encoder":
        return cls(**{**fields, "blocks": tuple(Block(**block) for block in fields["blocks"])})


Encoders = tuple[Encoder, ...]


def dump_encoders(encoders: Iterable[Encoder]) -> str:
    return json.dumps([encoder.to_dict() for encoder in encoders])


def load_encoders(text: str | None) -> Encoders:
    """What `dump_encoders` wrote. The first release recorded nothing, and meant `RELEASED`."""
    return tuple(map(Encoder.from_dict, json.loads(text))) if text else RELEASED


def blocks_of(encoders: Iterable[Encoder]) -> tuple[Block, ...]:
    return tuple(block for encoder in encoders for block in encoder.blocks)


def of_kind(encoders: Iterable[Encoder], kind: Kind) -> Encoder | None:
    return next((encoder for encoder in encoders if encoder.kind == kind), None)


def with_role(encoders: Iterable[Encoder], role: str) -> tuple[Block, ...]:
    return tuple(block for block in blocks_of(encoders) if block.role == role)


def in_order(encoders: Iterable[Encoder]) -> Encoders:
    """As a catalog lists them. Of two of one kind, the later stays."""
    by_kind = {encoder.kind: encoder for encoder in encoders}
    return tuple(by_kind[kind] for kind in _INPUTS if kind in by_kind)


def same_features(some: Iterable[Encoder], others: Iterable[Encoder]) -> bool:
    return [encoder.key for encoder in some] == [encoder.key for encoder in others]


def row_count(features: Features) -> int:
    return len(next(iter(features.values())))


def _main_block(name: str, width: int, view: str) -> Block:
    return Block(name, width, "unit", "main", 1.0, -0.5, view, 1.5, "l2")


_DESCRIPTORS = (
    Block("rgb", 192, "histogram", view="scene", view_weight=0.15, measure="l1"),
    Block("hsv", 216, "histogram", view="scene", view_weight=0.15, measure="l1"),
    Block("lab", 225, "histogram", view="scene", view_weight=0.15, measure="l1"),
    Block("colour", 245, "histogram", "colour", prior=-2.5, view="colour", view_weight=0.15),
    Block("texture", 128, "histogram", prior=-2.5, view="texture", view_weight=0.3, measure="chi2"),
)


def dinov2_encoder(model: str, fingerprint: str, width: int, token_budget: int) -> Encoder:
    """The class token, the mean of the patches, and the histograms."""
    token = _main_block("token", width, "content")
    patches = replace(token, name="patches", role="", weight=0.0, prior=-2.5)
    settings = {"token_budget": token_budget, "descriptors": descriptors.VERSION}
    return Encoder("photo", model, fingerprint, (token, patches, *_DESCRIPTORS), settings)


def photo_encoder(model: str, fingerprint: str, width: int, **settings: Any) -> Encoder:
    """Any other image model's pooled output, and the histograms."""
    blocks = (_main_block("pooled", width, "content"), *_DESCRIPTORS)
    return Encoder(
        "photo", model, fingerprint, blocks, settings | {"descriptors": descriptors.VERSION}
    )


def words_encoder(model: str, fingerprint: str, width: int, **settings: Any) -> Encoder:
    block = replace(_main_block("sentence", width, "words"), weight=0.5, prior=-1.2)
    return Encoder("words", model, fingerprint, (block,), settings)


def lexical_encoder(width: int, **settings: Any) -> Encoder:
    block = replace(_main_block("terms", width, "terms"), weight=0.75, prior=-0.8, view_weight=0.5)
    return Encoder("lexical", "", f"terms-{width}", (block,), settings)


def supplied_encoder(width: int) -> Encoder:
    return Encoder("supplied", "", f"supplied-{width}", (_main_block("own", width, "own"),))


def image_text_encoder(model: str, fingerprint: str, width: int) -> Encoder:
    block = Block("image_text", width, role="main", stored_as="text")
    return Encoder("image_text", model, fingerprint, (block,))


RELEASED: Encoders = (dinov2_encoder("facebook/dinov2-small", "", 384, 196),)
"""What a metric or tagger that recorded no encoders reads: its catalog's first photo encoder.

That may be a wider DINOv2, so take widths from the features.
"""

IMAGE_TEXT: Encoders = (image_text_encoder("", "", 768),)
"""Reads the features of whichever image-text model is on."""
