"""Finds and loads a pretrained model, without touching the network once it is cached."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from likewise_runtime.errors import FailedPrecondition

if TYPE_CHECKING:
    from likewise_core.deep.vit import VisionTransformer

_WANTED = ["*.json", "*.safetensors", "*.model"]


def model_folder(name: str) -> Path:
    """The folder of `name`, which is a local folder or a Hugging Face model name."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, f) for f in ("model.safetensors", "config.json")]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        return Path(snapshot_download(name, allow_patterns=_WANTED))
    except Exception as error:  # The hub client raises many unrelated types.
        cause = str(error).strip().splitlines()[0] if str(error).strip() else type(error).__name__
        raise FailedPrecondition(
            f"the model {name!r} is not a folder, is not cached and could not be downloaded "
            f"({cause}). Connect once, or set LIKEWISE_BACKBONE or LIKEWISE_TEXT_MODEL to a "
            "folder that holds the model."
        ) from error


def load_backbone(name: str) -> "VisionTransformer":
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    from likewise_core.deep.vit import from_published

    folder = model_folder(name)
    try:
        config = json.loads((folder / "config.json").read_text())
        return from_published(config, load_file(folder / "model.safetensors"))
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise FailedPrecondition(f"the model {name!r} cannot be loaded: {error}") from error
