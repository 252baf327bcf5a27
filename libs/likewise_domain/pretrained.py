"""Finds and loads a pretrained model, without touching the network once it is cached."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from likewise_runtime.errors import FailedPrecondition

if TYPE_CHECKING:
    from likewise_core.deep.vit import VisionTransformer

_CONFIG = "config.json"
_WEIGHTS = "model.safetensors"
_SHARD_INDEX = "model.safetensors.index.json"


def model_folder(name: str, *files: str) -> Path:
    """The folder of `name`, a local folder or a Hugging Face model, with its weights and `files`.

    Files are fetched by name: repositories hold several copies of their weights, and not every
    mirror can list them.
    """
    if Path(name).is_dir():
        return Path(name)
    folder = _fetched(name, None, _CONFIG).parent
    commit = folder.name
    weights = _fetched(name, commit, _WEIGHTS, _SHARD_INDEX)
    if weights.name == _SHARD_INDEX:
        files += tuple(set(json.loads(weights.read_text())["weight_map"].values()))
    for file in files:
        _fetched(name, commit, file)
    return folder


def _fetched(name: str, commit: str | None, *choices: str) -> Path:
    """The first of `choices` that is cached, or else the first that can be downloaded."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with suppress(ValueError):  # Not a possible name, as the download will say.
        for file in choices:
            if isinstance(cached := try_to_load_from_cache(name, file, revision=commit), str):
                return Path(cached)
    errors = []
    for file in choices:
        try:
            return Path(hf_hub_download(name, file, revision=commit))
        except Exception as error:  # The hub client raises many unrelated types.
            errors.append(error.__cause__ or error)
    cause = (str(errors[0]).strip() or type(errors[0]).__name__).splitlines()[0]
    raise FailedPrecondition(
        f"the model {name!r} is not a folder, is not cached and could not be downloaded "
        f"({choices[0]}: {cause}). Connect once, or set LIKEWISE_BACKBONE or LIKEWISE_TEXT_MODEL "
        "to a folder that holds the model."
    ) from errors[0]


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
