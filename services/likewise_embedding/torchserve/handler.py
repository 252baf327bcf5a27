"""What a TorchServe worker runs.

An exception would fail every request of a batch, so each failure travels inside its own reply.
A request that names no encoder comes from the first release, and gets the archive's own models.
"""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import torch

from likewise_core.encoders import Encoder, Kind
from likewise_embedding.inference import LocalInference
from likewise_embedding.models import registry
from likewise_embedding.torchserve.wire import pack, unpack
from likewise_runtime.compute.gpus import gpu_here
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, status_of
from likewise_runtime.settings import load_settings

log = logging.getLogger(__name__)

_RELEASED_KINDS: Mapping[str, Kind] = {"image": "photo", "text": "image_text"}
_CHECKED = {"checked": True}


class Handler:
    def initialize(self, context: Any) -> None:
        """Loads the models, so that no worker is called ready before they are."""
        self._gpu = _take_gpu(context.system_properties["gpu_id"])
        names = context.model_yaml_config["handler"]
        folder = context.system_properties["model_dir"]
        self._backbone, word_model = names.get("backbone", ""), names.get("word_model", "")
        self._inference = LocalInference(folder, names["text_model"], word_model)
        if "token_budget" in self._inference.describe("photo").preprocessing:
            registry.backbone(folder)
        if names["text_model"]:
            registry.siglip(self._inference.describe("image_text").model)
        try:
            if word_model:
                registry.sentence_model(word_model)
        except FailedPrecondition as error:
            log.warning("serving without the sentence model: %s", error)

    def handle(self, requests: Sequence[Mapping[str, Any]], _context: Any) -> list[bytes]:
        replies: dict[int, bytes] = {}
        alike: dict[Encoder, dict[int, list[bytes]]] = defaultdict(dict)
        for place, request in enumerate(requests):
            try:
                fields, previews = _read(bytes(request.get("body") or b""))
                if previews:
                    alike[self._encoder(fields)][place] = previews
                else:
                    replies[place] = self._answer(fields)
            except Exception as error:
                replies[place] = _failure(error)
        for encoder, members in alike.items():
            try:
                replies |= self._embed_together(encoder, members)
            except Exception as error:
                replies |= dict.fromkeys(members, _failure(error))
        return [replies[place] for place in range(len(requests))]

    def _encoder(self, fields: Mapping[str, Any]) -> Encoder:
        if "encoder" in fields:
            return Encoder.from_dict(fields["encoder"])
        return self._describe(_RELEASED_KINDS[fields["kind"]], "", fields.get("token_budget", 0))

    def _describe(self, kind: Kind, model: str, token_budget: int) -> Encoder:
        if kind == "photo" and model in ("", self._backbone):
            return replace(self._inference.describe(kind, "", token_budget), model=self._backbone)
        return self._inference.describe(kind, model, token_budget)

    def _answer(self, fields: Mapping[str, Any]) -> bytes:
        if "device" in fields:
            return pack({"gpu": self._gpu})
        if "describe" in fields:
            return pack({"encoder": self._describe(**fields["describe"]).to_dict()})
        encoder = self._encoder(fields)
        if "passages" in fields:
            vectors = self._inference.embed_texts(encoder, fields["passages"])
            return pack(_CHECKED, {"vectors": vectors})
        if "texts" in fields:
            words = self._inference.embed_phrases(encoder, fields["texts"])
            logits = {"logit_scale": words.logit_scale, "logit_bias": words.logit_bias}
            mark = _CHECKED if "encoder" in fields else {}
            return pack({**logits, **mark}, {"vectors": words.vectors})
        return pack({"fingerprint": encoder.fingerprint})

    def _embed_together(
        self, encoder: Encoder, members: Mapping[int, list[bytes]]
    ) -> dict[int, bytes]:
        previews = [preview for its in members.values() for preview in its]
        embedded = self._inference.embed_photos(encoder, previews)
        stored_names = {block.name: block.stored_name for block in encoder.blocks}
        spans = pairwise(accumulate(map(len, members.values()), initial=0))
        replies, row = {}, 0
        for place, (start, end) in zip(members, spans, strict=True):
            failures = [
                (n - start, why) for n, why in embedded.failures.items() if start <= n < end
            ]
            rows = slice(row, row := row + end - start - len(failures))
            blocks = {stored_names[name]: block[rows] for name, block in embedded.blocks.items()}
            replies[place] = pack({"failures": failures, **_CHECKED}, blocks)
        return replies


def _take_gpu(number: int | None) -> str:
    """The name of this worker's GPU, if it has one. TorchServe deals them out by number."""
    if number is not None and torch.cuda.is_available():
        torch.cuda.set_device(int(number))
    return gpu_here() if torch.cuda.is_available() or load_settings().require_gpu else ""


def _read(body: bytes) -> tuple[dict[str, Any], list[bytes]]:
    """A request without a body is a probe."""
    try:
        fields, arrays = unpack(body) if body else ({"kind": "image"}, {})
    except (ValueError, KeyError) as error:
        raise InvalidArgument(f"not a request of the embedding service: {error}") from None
    return fields, [arrays[str(number)].tobytes() for number in range(len(arrays))]


def _failure(error: Exception) -> bytes:
    code, message = status_of(error)
    return pack({"error_code": code.value[0], "error": message})
