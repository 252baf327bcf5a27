"""Models that the transformers library runs. It is imported only here, which takes seconds."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from likewise_runtime.errors import FailedPrecondition


def _require_library() -> None:
    if find_spec("transformers") is None:
        raise FailedPrecondition(
            "this model is run by the package transformers, which the default models do not need "
            "and which is not installed: pip install 'transformers>=5,<6'"
        )


def library_model(folder: Path) -> Any:
    """Never code or pickles from the folder, and never a weight that was left to chance.

    A classifier's checkpoint has no pooler. Such a model comes without one.
    """
    _require_library()
    from transformers import AutoModel
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    model, report = AutoModel.from_pretrained(
        folder,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=torch.float32,
        output_loading_info=True,
    )
    for name in sorted(report["missing_keys"]):
        if name.startswith("pooler."):
            model.pooler = None
        elif not name.endswith(("num_batches_tracked", "mask_token")):
            raise KeyError(name)
    return model.eval()


def library_processor(folder: Path) -> Any:
    _require_library()
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    return AutoImageProcessor.from_pretrained(folder, backend="pil", trust_remote_code=False)


def library_tokenizer(folder: Path) -> Any:
    _require_library()
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
