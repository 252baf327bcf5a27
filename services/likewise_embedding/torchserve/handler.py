"""What a TorchServe worker runs.

An exception would fail every request of a batch, so each failure travels inside its own reply.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

from likewise_embedding.inference import Kind, LocalInference
from likewise_embedding.torchserve.wire import pack, unpack
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, status_of


class Handler:
    def initialize(self, context: Any) -> None:
        self._text_model = context.model_yaml_config["handler"]["text_model"]
        self._inference = LocalInference(context.system_properties["model_dir"], self._text_model)
        self._inference.load()

    def handle(self, requests: Sequence[Mapping[str, Any]], _context: Any) -> list[bytes]:
        replies: dict[int, bytes] = {}
        alike: dict[tuple[Kind, int], dict[int, list[bytes]]] = defaultdict(dict)
        for place, request in enumerate(requests):
            try:
                fields, previews = self._read(bytes(request.get("body") or b""))
                if previews:
                    alike[fields["kind"], fields["token_budget"]][place] = previews
                else:
                    replies[place] = self._answer(fields)
            except Exception as error:
                replies[place] = _failure(error)
        for (kind, token_budget), members in alike.items():
            try:
                replies |= self._embed_together(kind, token_budget, members)
            except Exception as error:
                replies |= dict.fromkeys(members, _failure(error))
        return [replies[place] for place in range(len(requests))]

    def _read(self, body: bytes) -> tuple[dict[str, Any], list[bytes]]:
        """A request without a body is a probe."""
        try:
            fields, arrays = unpack(body) if body else ({"kind": "image"}, {})
        except (ValueError, KeyError) as error:
            raise InvalidArgument(f"not a request of the embedding service: {error}") from None
        if fields["kind"] == "text" and not self._text_model:
            raise FailedPrecondition("TorchServe was started without LIKEWISE_TEXT_MODEL")
        return fields, [arrays[str(number)].tobytes() for number in range(len(arrays))]

    def _answer(self, fields: Mapping[str, Any]) -> bytes:
        if "texts" not in fields:
            return pack({"fingerprint": self._inference.fingerprint(fields["kind"])})
        words = self._inference.embed_words(fields["texts"])
        logits = {"logit_scale": words.logit_scale, "logit_bias": words.logit_bias}
        return pack(logits, {"vectors": words.vectors})

    def _embed_together(
        self, kind: Kind, token_budget: int, members: Mapping[int, list[bytes]]
    ) -> dict[int, bytes]:
        previews = [preview for its in members.values() for preview in its]
        embedded = self._inference.embed(kind, previews, token_budget)
        spans = pairwise(accumulate(map(len, members.values()), initial=0))
        replies, row = {}, 0
        for place, (start, end) in zip(members, spans, strict=True):
            failures = [
                (n - start, why) for n, why in embedded.failures.items() if start <= n < end
            ]
            rows = slice(row, row := row + end - start - len(failures))
            blocks = {name: block[rows] for name, block in embedded.blocks.items()}
            replies[place] = pack({"failures": failures}, blocks)
        return replies


def _failure(error: Exception) -> bytes:
    code, message = status_of(error)
    return pack({"error_code": code.value[0], "error": message})
