"""Finds and loads a pretrained model, without touching the network once it is cached."""

from pathlib import Path
from typing import Any

from likewise_runtime.errors import FailedPrecondition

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


def load_model(name: str, family: str) -> Any:
    """A transformers model of the given family, ready for inference."""
    from transformers import AutoModel
    from transformers.utils import logging

    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        model = AutoModel.from_pretrained(model_folder(name), use_safetensors=True)
    except (OSError, ValueError) as error:
        raise FailedPrecondition(f"the model {name!r} cannot be loaded: {error}") from error
    if model.config.model_type != family:
        raise FailedPrecondition(f"{name!r} is a {model.config.model_type} model, not {family}")
    return model.eval()
