"""Builds the model archive: the backbone's weights, and a handler that calls this package."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from likewise_domain.pretrained import model_folder
from likewise_embedding.defaults import OFF, TERMS_ONLY
from likewise_embedding.models.registry import describe
from likewise_embedding.torchserve.wire import MODEL
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.extras import cluster_extra
from likewise_runtime.settings import Settings

# TorchServe takes the one class that the handler's module defines.
_HANDLER = """from likewise_embedding.torchserve import handler


class Handler(handler.Handler):
    pass
"""


def build_archive(settings: Settings, store: Path, workers: int = 1) -> Path:
    """Other models are only named in it: at 0.5 to 1.4 GB, the model cache serves them better."""
    with cluster_extra("A model archive"):
        import model_archiver  # noqa: F401
    describe("photo", settings.backbone)  # Fetches every file that it needs, or says why not.
    backbone = model_folder(settings.backbone)
    weights = [*backbone.glob("*.json"), *backbone.glob("*.safetensors")]
    configuration = {
        "minWorkers": workers,
        "maxWorkers": workers,
        "batchSize": 4,
        "maxBatchDelay": 5,
        "responseTimeout": 300,
        "startupTimeout": 900,
        "handler": {
            "backbone": settings.backbone,
            "text_model": settings.text_model,
            "word_model": "" if settings.word_model in (OFF, TERMS_ONLY) else settings.word_model,
        },
    }
    store.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "likewise_handler.py").write_text(_HANDLER)
        (folder / "model.yaml").write_text(json.dumps(configuration))
        for file in weights:
            (folder / file.name).symlink_to(file.absolute())
        command = [str(Path(sys.executable).with_name("torch-model-archiver")), "--force"]
        command += ["--model-name", MODEL, "--version", "1", "--archive-format", "zip-store"]
        command += ["--handler", "likewise_handler.py", "--config-file", "model.yaml"]
        command += ["--extra-files", ",".join(file.name for file in weights)]
        command += ["--export-path", str(store.absolute())]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise FailedPrecondition(f"the archive could not be built: {done.stderr.strip()[-1000:]}")
    return store / f"{MODEL}.mar"
