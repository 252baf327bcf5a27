"""Running the models: the interface, and its adapter for this process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from PIL import Image

from likewise_core.arrays import Floats
from likewise_core.encoders import Encoder, Kind
from likewise_core.passages import passage_vectors
from likewise_domain.pretrained import is_at_hand
from likewise_embedding.blocks import histograms, open_preview
from likewise_embedding.models import registry
from likewise_formats.errors import FormatError
from likewise_runtime.errors import FailedPrecondition

SETTINGS: Mapping[Kind, str] = {
    "photo": "LIKEWISE_BACKBONE",
    "words": "LIKEWISE_WORD_MODEL",
    "image_text": "LIKEWISE_TEXT_MODEL",
}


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
    """Any model can be named. Weights that differ from an encoder's fingerprint are refused."""

    def describe(self, kind: Kind, model: str = "", token_budget: int = 0) -> Encoder:
        """The encoder that `model` makes; if empty, the model that is set where models run."""

    def embed_photos(self, encoder: Encoder, previews: Sequence[bytes]) -> Embedded:
        """Every block of a `photo` or `image_text` encoder."""

    def embed_texts(self, encoder: Encoder, texts: Sequence[str]) -> Floats:
        """The main block of a `words` encoder, for at least one passage."""

    def embed_phrases(self, encoder: Encoder, texts: Sequence[str]) -> Words:
        """Typed phrases, in the space of an `image_text` encoder."""


class LocalInference:
    """Loads each model on first use, so that commands which need none start quickly."""

    def __init__(self, backbone: str, text_model: str = "", word_model: str = "") -> None:
        self._set = {"photo": backbone, "image_text": text_model, "words": word_model}
        self._found: dict[tuple[str, str, str], str] = {}

    def describe(self, kind: Kind, model: str = "", token_budget: int = 0) -> Encoder:
        if not (name := model or self._set.get(kind)):
            raise FailedPrecondition(f"{SETTINGS[kind]} is not set where the models run")
        return registry.describe(kind, name, token_budget)

    def embed_photos(self, encoder: Encoder, previews: Sequence[bytes]) -> Embedded:
        from likewise_embedding.workers import workers

        name = self._weights(encoder)
        opened = list(workers().map(_opened, previews))
        pictures = [picture for picture in opened if not isinstance(picture, str)]
        failures = {place: cause for place, cause in enumerate(opened) if isinstance(cause, str)}
        if not pictures:
            return Embedded({}, failures)
        if encoder.kind == "image_text":
            rows = registry.siglip(name).of_images(pictures)
            return Embedded({encoder.main.name: rows}, failures)
        described = workers().submit(histograms, pictures)
        if "token_budget" in encoder.preprocessing:
            blocks = registry.backbone(name)(pictures, encoder.preprocessing["token_budget"])
        else:
            blocks = {encoder.main.name: registry.photo_model(name)(pictures)}
        return Embedded(blocks | described.result(), failures)

    def embed_texts(self, encoder: Encoder, texts: Sequence[str]) -> Floats:
        model = registry.sentence_model(self._weights(encoder))
        return passage_vectors(
            texts, partial(model, max_tokens=encoder.preprocessing["max_tokens"])
        )

    def embed_phrases(self, encoder: Encoder, texts: Sequence[str]) -> Words:
        model = registry.siglip(self._weights(encoder))
        return Words(model.of_phrases(texts), model.logit_scale, model.logit_bias)

    def _weights(self, encoder: Encoder) -> str:
        key = encoder.kind, encoder.model, encoder.fingerprint
        if key not in self._found:
            self._found[key] = self._find(encoder)
        return self._found[key]

    def _find(self, encoder: Encoder) -> str:
        """The weights may have moved since: from the hub to a folder, or into an archive."""
        names = filter(None, dict.fromkeys([encoder.model, self._set.get(encoder.kind)]))
        causes = []
        for name in sorted(names, key=lambda name: not is_at_hand(name)):
            try:
                if encoder.fingerprint in ("", self.describe(encoder.kind, name).fingerprint):
                    return name
                causes.append(f"{name} has other weights")
            except FailedPrecondition as error:
                causes.append(str(error).rstrip("."))
        raise other_weights(encoder, "; ".join(causes))


def other_weights(encoder: Encoder, cause: str) -> FailedPrecondition:
    return FailedPrecondition(
        f"the features were made with {encoder.model}, and fit no other weights. Set "
        f"{SETTINGS[encoder.kind]} to a folder that holds those, or change the catalog's "
        f"encoder ({cause})"
    )


def _opened(preview: bytes) -> Image.Image | str:
    """The picture, or why there is none."""
    try:
        return open_preview(preview)
    except FormatError as error:
        return str(error)
