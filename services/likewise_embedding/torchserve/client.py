"""The adapter of `Inference` for TorchServe."""

import random
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import httpx
import numpy as np

from likewise_embedding.inference import Embedded, Kind, Words
from likewise_embedding.torchserve.wire import MODEL, Arrays, pack, unpack
from likewise_runtime.errors import EarlierFailure, Unavailable
from likewise_runtime.storage.records import chunks

# TorchServe stops at 6.5 MB each way. A preview has at most 0.4 MB, and a text's vector 5 kB.
_PREVIEWS_PER_REQUEST = 16
_TEXTS_PER_REQUEST = 128
_REQUESTS_AT_ONCE = 4
_BUSY_FOR_S = 60


class TorchServeInference:
    def __init__(self, url: str) -> None:
        timeout = httpx.Timeout(330, connect=5)
        self._http = httpx.Client(base_url=url, timeout=timeout, trust_env=False)

    def fingerprint(self, kind: Kind) -> str:
        # Never cached: TorchServe may have been given other weights since.
        return str(self._call({"kind": kind})[0]["fingerprint"])

    def embed(self, kind: Kind, previews: Sequence[bytes], token_budget: int) -> Embedded:
        requests = [
            {str(n): np.frombuffer(preview, np.uint8) for n, preview in enumerate(some)}
            for some in chunks(previews, _PREVIEWS_PER_REQUEST)
        ]
        send = partial(self._call, {"kind": kind, "token_budget": token_budget})
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            replies = list(pool.map(send, requests))
        failures = {
            number * _PREVIEWS_PER_REQUEST + place: cause
            for number, (fields, _) in enumerate(replies)
            for place, cause in fields["failures"]
        }
        parts = [blocks for _, blocks in replies if blocks]
        names = parts[0] if parts else ()
        return Embedded({n: np.concatenate([part[n] for part in parts]) for n in names}, failures)

    def embed_words(self, texts: Sequence[str]) -> Words:
        replies = [
            self._call({"kind": "text", "texts": some})
            for some in chunks(texts, _TEXTS_PER_REQUEST)
        ]
        return Words(np.concatenate([arrays["vectors"] for _, arrays in replies]), **replies[0][0])

    def _call(
        self, fields: Mapping[str, Any], arrays: Arrays | None = None
    ) -> tuple[dict[str, Any], Arrays]:
        """A full queue makes this wait, and so slows the embedding service down."""
        body, pause, deadline = pack(fields, arrays), 0.05, time.monotonic() + _BUSY_FOR_S
        while (reply := self._post(body)).status_code == 503 and time.monotonic() < deadline:
            time.sleep(random.uniform(0, pause := min(2, pause * 2)))
        if reply.status_code != 200:
            cause = " ".join(reply.text.split())[:300]
            raise Unavailable(f"TorchServe answered {reply.status_code}: {cause}")
        answer = unpack(reply.content)
        if "error" in answer[0]:
            raise EarlierFailure(answer[0]["error_code"], answer[0]["error"])
        return answer

    def _post(self, body: bytes) -> httpx.Response:
        headers = {"Content-Type": "application/octet-stream"}
        try:
            return self._http.post(f"/predictions/{MODEL}", content=body, headers=headers)
        except httpx.TransportError as error:
            raise Unavailable(f"TorchServe at {self._http.base_url} is down: {error}") from None
