"""Any sentence-transformers model, without that library."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from likewise_core.arrays import Floats
from likewise_core.deep import int8
from likewise_domain.pretrained import loading, model_folder, model_json
from likewise_embedding.models.bert import Bert, is_plain_bert
from likewise_embedding.models.library import library_model
from likewise_embedding.models.sentence_layout import sentence_layout
from likewise_embedding.workers import best_device, unit_rows

_TOKENS_PER_BATCH = 1024
_MOST_CHARACTERS_A_TOKEN = 20
_PROBES = (
    "Blue cotton shirt with long sleeves, for men",
    "Kaffeetasse aus Porzellan, 300 ml",
    "Lampe de table en laiton (lot de 2)",
    "木製の本棚 3段 幅60cm",
    "USB-C charger 65 W PD3.0",
)
# Some models have channels so large that eight bits lose the rest. They keep their floats.
_LEAST_AGREEMENT = 0.99

Network = Callable[[Tensor, Tensor], Tensor]


class SentenceModel:
    def __init__(self, name: str, integers: bool = True) -> None:
        layout, config = sentence_layout(name), model_json(name)
        folder = model_folder(name, "tokenizer.json", *(layer.weights for layer in layout.dense))
        self._device, self._dtype = best_device()
        self._pooling = layout.pooling
        with loading(name):
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._tokenizer.no_padding()
            self._tokenizer.no_truncation()
            self._dense = [
                (load_file(folder / layer.weights, str(self._device)), layer.activation)
                for layer in layout.dense
            ]
            if not is_plain_bert(config):
                self._network = self._from_library(folder)
                return
            weights = load_file(folder / "model.safetensors")
            self._network = Bert(config, weights)
            if self._device.type == "cuda":
                self._network.to(self._device, self._dtype)
            elif integers and int8.is_quick_here():
                self._try_integers(Bert(config, weights))

    def __call__(self, texts: Sequence[str], max_tokens: int) -> Floats:
        """A row of length 1 for each text, from its first `max_tokens` tokens."""
        tokens = [self._tokens(text, max_tokens) for text in texts]
        order = np.argsort([len(ids) for ids in tokens], kind="stable")
        most = _TOKENS_PER_BATCH * len(tokens) // sum(map(len, tokens))
        rows = unit_rows(self._forward, [tokens[place] for place in order], max(1, most))
        return rows[np.argsort(order)]

    def _tokens(self, text: str, most: int) -> list[int]:
        start = text[: most * _MOST_CHARACTERS_A_TOKEN]
        encoding = self._tokenizer.encode(start, add_special_tokens=False)
        encoding.truncate(most - self._tokenizer.num_special_tokens_to_add(False))
        return self._tokenizer.post_process(encoding).ids or [0]

    def _forward(self, batch: list[list[int]]) -> Tensor:
        lengths = torch.tensor([len(ids) for ids in batch], device=self._device)
        longest = max(map(len, batch))
        ids = torch.tensor([ids + [0] * (longest - len(ids)) for ids in batch], device=self._device)
        mask = torch.arange(longest, device=self._device) < lengths[:, None]
        vectors = _pooled(self._network(ids, mask).float(), mask, self._pooling)
        for weights, activation in self._dense:
            vectors = vectors @ weights["linear.weight"].float().T + weights.get("linear.bias", 0)
            vectors = vectors.tanh() if activation == "Tanh" else vectors
        return vectors

    def _from_library(self, folder: Path) -> Network:
        model = library_model(folder)
        model = model.get_encoder() if model.config.is_encoder_decoder else model
        model.to(self._device, self._dtype)
        return lambda ids, mask: model(input_ids=ids, attention_mask=mask.long()).last_hidden_state

    @torch.no_grad()
    def _try_integers(self, copy: Bert) -> None:
        probes = [self._tokens(text, 32) for text in _PROBES]
        floats, self._network = self._network, copy
        exact: list[Tensor] = []
        int8.quantize(copy.blocks, lambda: exact.append(self._forward(probes)))
        if functional.cosine_similarity(exact[0], self._forward(probes)).min() < _LEAST_AGREEMENT:
            self._network = floats


def _pooled(states: Tensor, mask: Tensor, mode: str) -> Tensor:
    match mode:
        case "cls":
            return states[:, 0]
        case "lasttoken":
            return states[torch.arange(len(mask)), mask.sum(dim=1) - 1]
        case "max":
            return states.masked_fill(~mask[..., None], -torch.inf).amax(dim=1)
    return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
