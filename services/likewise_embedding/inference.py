"""Running the models: the interface, and its adapter for this process."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Literal, Protocol

from PIL import Image

from likewise_core.arrays import Floats
from likewise_domain.pretrained import model_folder
from likewise_embedding.blocks import histograms, open_preview
from likewise_formats.errors import FormatError

if TYPE_CHECKING:
    from likewise_embedding.backbone import Backbone
    from likewise_embedding.text_model import TextModel

Kind = Literal["image", "text"]
"""Which model describes an image: the backbone, or the one that also reads words."""


@dataclass(frozen=True)
class Embedded:
    blocks: dict[str, Floats]
    """A row for each preview that did not fail, in order."""
    failures: dict[int, str] = field(default_factory=dict)
    """The cause, by the preview's place in the batch."""


@dataclass(frozen=True)
class Words:
    vectors: Floats
    logit_scale: float
    logit_bias: float


class Inference(Protocol):
    def fingerprint(self, kind: Kind) -> str:
        """Identifies the model's weights, wherever they were loaded from."""

    def embed(self, kind: Kind, previews: Sequence[bytes], token_budget: int) -> Embedded: ...

    def embed_words(self, texts: Sequence[str]) -> Words: ...


class LocalInference:
    """Loads each model on first use, so that commands which need none start quickly."""

    def __init__(self, backbone: str, text_model: str) -> None:
        self._names = {"image": backbone, "text": text_model}
        self._loading = threading.Lock()

    def load(self) -> None:
        """For a server that should not be called ready before its models are."""
        self._backbone()
        if self._names["text"]:
            self._text_model()

    def fingerprint(self, kind: Kind) -> str:
        return _fingerprint(self._names[kind])

    def embed(self, kind: Kind, previews: Sequence[bytes], token_budget: int) -> Embedded:
        from likewise_embedding.workers import workers

        opened = list(workers().map(_opened, previews))
        pictures = [picture for picture in opened if not isinstance(picture, str)]
        failures = {place: cause for place, cause in enumerate(opened) if isinstance(cause, str)}
        if not pictures:
            return Embedded({}, failures)
        if kind == "text":
            return Embedded({"text": self._text_model().of_images(pictures)}, failures)
        described = workers().submit(histograms, pictures)
        return Embedded(self._backbone()(pictures, token_budget) | described.result(), failures)

    def embed_words(self, texts: Sequence[str]) -> Words:
        model = self._text_model()
        return Words(model.of_texts(texts), model.logit_scale, model.logit_bias)

    def _backbone(self) -> "Backbone":
        with self._loading:
            return _load_backbone(self._names["image"])

    def _text_model(self) -> "TextModel":
        with self._loading:
            return _load_text_model(self._names["text"])


def _opened(preview: bytes) -> Image.Image | str:
    """The picture, or why there is none."""
    try:
        return open_preview(preview)
    except FormatError as error:
        return str(error)


@cache
def _load_backbone(name: str) -> "Backbone":
    from likewise_embedding.backbone import Backbone

    return Backbone(name)


@cache
def _load_text_model(name: str) -> "TextModel":
    from likewise_embedding.text_model import TextModel

    return TextModel(name)


@cache
def _fingerprint(name: str) -> str:
    digests = hashlib.sha256()
    for path in sorted(model_folder(name).glob("*.safetensors")):
        with path.open("rb") as file:
            digests.update(hashlib.file_digest(file, "sha256").digest())
    return digests.hexdigest()[:16]
