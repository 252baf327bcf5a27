"""The adapter of `Inference` for TorchServe.

A TorchServe of the first release knows no encoders, and answers with its own two models whatever
is asked. Its replies lack the mark `checked`, so its weights are checked from here.
"""

import io
import random
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import httpx2
import numpy as np
from PIL import Image

from likewise_core.arrays import Floats
from likewise_core.encoders import Encoder, Kind, dinov2_encoder, image_text_encoder
from likewise_embedding.inference import Embedded, Words, other_weights
from likewise_embedding.torchserve.wire import MODEL, Arrays, pack, unpack
from likewise_runtime.errors import EarlierFailure, FailedPrecondition, Unavailable
from likewise_runtime.storage.records import chunks

# TorchServe stops at 6.5 MB each way. A preview has at most 0.4 MB, and a text's vector 16 kB.
_FEWEST_PREVIEWS, _MOST_PREVIEWS = 16, 64
_PREVIEW_BYTES_PER_REQUEST = 256_000
"""Only thumbnails go more than the fewest at a time: they are quick for a model, too."""
_TEXTS_PER_REQUEST = 128
_MOST_CHARACTERS = 4000
_REQUESTS_AT_ONCE = 4
_BUSY_FOR_S = 60
_UPGRADE = "TorchServe runs an older Likewise, which has only its own photo models. Upgrade it"

Reply = tuple[dict[str, Any], Arrays]


class TorchServeInference:
    def __init__(self, url: str, backbone: str = "", text_model: str = "") -> None:
        """The names stand for models that TorchServe does not name itself."""
        timeout = httpx2.Timeout(330, connect=5)
        self._http = httpx2.Client(base_url=url, timeout=timeout, trust_env=False)
        self._names = {"photo": backbone, "image_text": text_model}
        self._widths: dict[str, int] = {}

    def ping(self) -> None:
        """Unlike TorchServe's own, it succeeds only once a worker has loaded its models."""
        self.fingerprint("photo")

    def gpu(self) -> str | None:
        """The name of one worker's: empty on the CPU, and None if it is too old to tell."""
        name: str | None = self._call({"kind": "image", "device": True})[0].get("gpu")
        return name

    def describe(self, kind: Kind, model: str = "", token_budget: int = 0) -> Encoder:
        # Never cached: TorchServe may have been given other weights since.
        asked = {"kind": kind, "model": model, "token_budget": token_budget}
        fields = self._call({"kind": _released_kind(kind), "describe": asked})[0]
        own_name = self._names.get(kind, "")
        if "encoder" in fields:
            encoder = Encoder.from_dict(fields["encoder"])
            return replace(encoder, model=encoder.model or own_name)
        if kind not in self._names or model not in ("", own_name):
            raise FailedPrecondition(_UPGRADE)
        return self._released_encoder(kind, fields["fingerprint"], token_budget)

    def embed_photos(self, encoder: Encoder, previews: Sequence[bytes]) -> Embedded:
        fields = {"token_budget": encoder.preprocessing.get("token_budget", 1)}
        fitting = _PREVIEW_BYTES_PER_REQUEST // max([1, *map(len, previews)])
        size = max(
            _FEWEST_PREVIEWS, min(fitting, _MOST_PREVIEWS, len(previews) // _REQUESTS_AT_ONCE)
        )
        replies = self._run(encoder, [(fields, _numbered(some)) for some in chunks(previews, size)])
        failures = {
            number * size + place: cause
            for number, (fields, _) in enumerate(replies)
            for place, cause in fields["failures"]
        }
        parts = [blocks for _, blocks in replies if blocks]
        blocks = {
            block.name: np.concatenate([part[block.stored_name] for part in parts])
            for block in (encoder.blocks if parts else ())
        }
        return Embedded(blocks, failures)

    def embed_texts(self, encoder: Encoder, texts: Sequence[str]) -> Floats:
        return _vectors(self._run_texts(encoder, "passages", texts))

    def embed_phrases(self, encoder: Encoder, texts: Sequence[str]) -> Words:
        replies = self._run_texts(encoder, "texts", texts)
        return Words(_vectors(replies), replies[0][0]["logit_scale"], replies[0][0]["logit_bias"])

    def _run_texts(self, encoder: Encoder, field: str, texts: Sequence[str]) -> list[Reply]:
        starts = [text[:_MOST_CHARACTERS] for text in texts]
        return self._run(encoder, [({field: s}, {}) for s in chunks(starts, _TEXTS_PER_REQUEST)])

    def _run(self, encoder: Encoder, requests: Sequence[Reply]) -> list[Reply]:
        shared = {"kind": _released_kind(encoder.kind), "encoder": encoder.to_dict()}
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            replies = list(pool.map(lambda its: self._call(shared | its[0], its[1]), requests))
        if not all(fields.get("checked") for fields, _ in replies):
            if encoder.kind == "words":
                # Not for good: during an upgrade, the next replica may know.
                raise Unavailable(_UPGRADE)
            if encoder.fingerprint not in ("", self.fingerprint(encoder.kind)):
                raise other_weights(encoder, _UPGRADE)
        return replies

    def fingerprint(self, kind: Kind) -> str:
        return str(self._call({"kind": _released_kind(kind)})[0]["fingerprint"])

    def _released_encoder(self, kind: Kind, fingerprint: str, token_budget: int) -> Encoder:
        def encoder(width: int) -> Encoder:
            if kind == "photo":
                return dinov2_encoder(self._names[kind], fingerprint, width, token_budget)
            return image_text_encoder(self._names[kind], fingerprint, width)

        if fingerprint not in self._widths:
            Image.new("RGB", (2, 2)).save(photo := io.BytesIO(), "PNG")
            fields = {"kind": _released_kind(kind), "token_budget": 1}
            blocks = self._call(fields, _numbered([photo.getvalue()]))[1]
            self._widths[fingerprint] = blocks[encoder(0).main.stored_name].shape[1]
        return encoder(self._widths[fingerprint])

    def _call(self, fields: Mapping[str, Any], arrays: Arrays | None = None) -> Reply:
        """A full queue makes this wait, and so slows the embedding service down."""
        body, pause, deadline = pack(fields, arrays), 0.05, time.monotonic() + _BUSY_FOR_S
        while (reply := self._post(body)).status_code == 503 and time.monotonic() < deadline:
            time.sleep(random.uniform(0, pause := min(2, pause * 2)))
        if reply.status_code != 200:
            cause = " ".join(reply.text.split())[:300]
            raise Unavailable(f"TorchServe answered {reply.status_code}: {cause}")
        answer = unpack(reply.content)
        if "error" in answer[0]:
            failure = EarlierFailure(answer[0]["error_code"], answer[0]["error"])
            lacking = failure.code == FailedPrecondition.code
            raise FailedPrecondition(str(failure)) if lacking else failure
        return answer

    def _post(self, body: bytes) -> httpx2.Response:
        headers = {"Content-Type": "application/octet-stream"}
        try:
            return self._http.post(f"/predictions/{MODEL}", content=body, headers=headers)
        except httpx2.TransportError as error:
            raise Unavailable(f"TorchServe at {self._http.base_url} is down: {error}") from None


def _released_kind(kind: Kind) -> str:
    return "text" if kind == "image_text" else "image"


def _numbered(previews: Sequence[bytes]) -> Arrays:
    return {str(n): np.frombuffer(preview, np.uint8) for n, preview in enumerate(previews)}


def _vectors(replies: Sequence[Reply]) -> Floats:
    return np.concatenate([arrays["vectors"] for _, arrays in replies])
