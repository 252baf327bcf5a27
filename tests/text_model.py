"""A SigLIP small enough to make on the spot. Untrained: it tests the plumbing, not the meaning."""

import math
from pathlib import Path

from tests.photos import COLOURS, SHAPES


def tiny_text_model(folder: Path, logit_scale=1.0, logit_bias=0.0) -> Path:
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast, SiglipConfig, SiglipModel

    words = ["<pad>", "<unk>", "this", "is", "a", "photo", "of", ".", *SHAPES, *COLOURS]
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(folder)
    tower = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    tower["num_attention_heads"] = 2
    tokens = {"vocab_size": len(words), "pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0}
    config = SiglipConfig(
        text_config=tower | tokens | {"max_position_embeddings": 16},
        vision_config=tower | {"image_size": 32, "patch_size": 8},
    )
    torch.manual_seed(0)
    model = SiglipModel(config)
    model.logit_scale.data.fill_(math.log(logit_scale))
    model.logit_bias.data.fill_(logit_bias)
    model.save_pretrained(folder)
    return folder
