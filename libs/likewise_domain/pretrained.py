"""Finds and loads a pretrained model, without touching the network once it is cached."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from likewise_runtime.errors import FailedPrecondition, ServiceError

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
    weights = _fetched(name, _WEIGHTS, _SHARD_INDEX)
    if weights.name == _SHARD_INDEX:
        files += tuple(set(json.loads(weights.read_text())["weight_map"].values()))
    for file in files:
        _fetched(name, file)
    return weights.parent


def model_json(name: str, file: str = _CONFIG) -> Any:
    """One of a model's settings files, without fetching its weights."""
    path = Path(name, file) if Path(name).is_dir() else _fetched(name, file)
    with loading(name):
        return json.loads(path.read_bytes())


def is_at_hand(name: str) -> bool:
    """Whether `name` is a folder or has been downloaded."""
    return Path(name).is_dir() or _cached(name, None, [_WEIGHTS, _SHARD_INDEX]) is not None


def fingerprint(name: str, *more_weights: str) -> str:
    """Identifies a model's weights, wherever they lie."""
    folder = model_folder(name, *more_weights)
    with loading(name):
        if not (files := sorted(folder.glob("*.safetensors"))):
            raise ValueError("it has no weights in safetensors files, and no others are read")
        digests = map(_digest, files + [folder / file for file in more_weights])
        return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Whatever is wrong with a model's files is reported as that model's fault."""
    try:
        yield
    except ServiceError:
        raise
    except Exception as error:  # Parsers and model libraries raise many unrelated types.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else _first_line(error)
        raise FailedPrecondition(f"the model {name!r} cannot be loaded: {cause}") from error


def load_backbone(name: str) -> "VisionTransformer":
    from safetensors.torch import load_file

    from likewise_core.deep.vit import from_published

    with loading(name):
        return from_published(model_json(name), load_file(model_folder(name) / _WEIGHTS))


def _digest(path: Path) -> bytes:
    stored = path.resolve()
    # The hub's cache names a large file by its SHA-256, which spares every command reading it.
    if stored.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", stored.name):
        return bytes.fromhex(stored.name)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _fetched(name: str, *choices: str) -> Path:
    """The first of `choices` that is cached, or else the first that can be downloaded."""
    from huggingface_hub import hf_hub_download

    # Every file comes from the commit that the first came from, however much later.
    commit = None if choices == (_CONFIG,) else _fetched(name, _CONFIG).parent.name
    if cached := _cached(name, commit, choices):
        return cached
    errors = []
    for file in choices:
        try:
            return Path(hf_hub_download(name, file, revision=commit))
        except Exception as error:  # The hub client raises many unrelated types.
            errors.append(error.__cause__ or error)
    if commit and getattr(getattr(errors[0], "response", None), "status_code", 0) == 404:
        raise FailedPrecondition(
            f"the model {name!r} has no {choices[0]}, which a model of this kind needs"
        )
    raise FailedPrecondition(
        f"the model {name!r} is not a folder, is not cached and could not be downloaded "
        f"({choices[0]}: {_first_line(errors[0])}). Check its name and connect once, or name a "
        "folder that holds it (LIKEWISE_BACKBONE, LIKEWISE_WORD_MODEL or LIKEWISE_TEXT_MODEL)."
    ) from errors[0]


def _cached(name: str, commit: str | None, choices: Iterable[str]) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # Not a possible name, as the download will say.
        for file in choices:
            if isinstance(path := try_to_load_from_cache(name, file, revision=commit), str):
                return Path(path)
    return None


def _first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]
