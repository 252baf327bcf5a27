"""BERT (Devlin et al. 2019), which most small sentence models are.

It is written out here, and tested against transformers', because importing that library takes
seconds, and so that no product is spent on padding.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_PUBLISHED_PARTS = {
    "mix": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "norm2": "output.LayerNorm",
}


def is_plain_bert(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and "auto_map" not in config
    )


class Bert(nn.Module):
    """From token ids [n, length] and the mask of the real ones to states [n, length, width]."""

    def __init__(self, config: Mapping[str, Any], published: Mapping[str, Tensor]) -> None:
        super().__init__()
        published = {name.removeprefix("bert."): w for name, w in published.items()}
        words = published["embeddings.word_embeddings.weight"]
        first_segment = published["embeddings.token_type_embeddings.weight"][0]
        positions = published["embeddings.position_embeddings.weight"] + first_segment
        # The vocabulary is most of the file. It stays mapped, and only rows in use are ever read.
        self.words = nn.Parameter(words, requires_grad=False)
        self.positions = nn.Parameter(positions.float(), requires_grad=False)
        with torch.device("meta"):
            self.norm = nn.LayerNorm(config["hidden_size"], config["layer_norm_eps"])
            self.blocks = nn.ModuleList(_Block(config) for _ in range(config["num_hidden_layers"]))
        self.norm.load_state_dict(_part(published, "embeddings.LayerNorm"), assign=True)
        for number, block in enumerate(self.blocks):
            block.load_state_dict(_block_weights(published, number), assign=True)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        places = mask.nonzero()[:, 1]
        tokens = self.norm(self.positions[places].add_(self.words[ids[mask]]))
        # For each place of the padded batch, its row of `tokens`. Padding repeats a neighbour.
        rows = mask.flatten().cumsum(0).sub_(1).view_as(mask)
        for block in self.blocks:
            tokens = block(tokens, rows, mask)
        states: Tensor = tokens[rows]
        return states


class _Block(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.heads = config["num_attention_heads"]
        width, wide = config["hidden_size"], config["intermediate_size"]
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.widen, self.narrow = nn.Linear(width, wide), nn.Linear(wide, width)
        self.norm1 = nn.LayerNorm(width, config["layer_norm_eps"])
        self.norm2 = nn.LayerNorm(width, config["layer_norm_eps"])

    def forward(self, x: Tensor, rows: Tensor, mask: Tensor) -> Tensor:
        # In eight bits a linear layer overwrites its input, hence the copies.
        padded = functional.embedding(rows, self.qkv(x.clone()))
        q, k, v = torch.unflatten(padded, 2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v, mask[:, None, None])
        x = self.norm1(self.mix(attended.transpose(1, 2).flatten(2)[mask]).add_(x))
        wide = torch.ops.aten.gelu_(self.widen(x.clone()))
        result: Tensor = self.norm2(self.narrow(wide).add_(x))
        return result


def _part(published: Mapping[str, Tensor], name: str) -> dict[str, Tensor]:
    return {kind: published[f"{name}.{kind}"].float() for kind in ("weight", "bias")}


def _block_weights(published: Mapping[str, Tensor], number: int) -> dict[str, Tensor]:
    layer = f"encoder.layer.{number}"
    weights = {
        f"{ours}.{kind}": weight
        for ours, theirs in _PUBLISHED_PARTS.items()
        for kind, weight in _part(published, f"{layer}.{theirs}").items()
    }
    roles = [_part(published, f"{layer}.attention.self.{r}") for r in ("query", "key", "value")]
    for kind in ("weight", "bias"):
        weights[f"qkv.{kind}"] = torch.cat([role[kind] for role in roles])
    return weights
