"""The methods that read pixels."""

from dataclasses import replace

from likewise_core.arrays import Pixels, Progress
from likewise_core.encoders import RELEASED, Encoders, of_kind
from likewise_core.learning import NetworkFit
from likewise_core.metric import Answers, Metric
from likewise_domain.pretrained import load_backbone

IMAGE_SIZES = {"resnet20": 28, "resnet110": 128, "finetune": 140}
"""The side of the images that each reads; the ResNets' are those of the 2019 paper."""


def network_fit(method: str, pixels: Pixels, encoders: Encoders, epochs: int) -> NetworkFit:
    """No `epochs` means the usual number."""

    def fit(comparisons: Answers, progress: Progress) -> Metric:
        from likewise_core.deep import Schedule, finetune, finetuned, fit_resnet

        usual = finetuned.SCHEDULE if method == finetuned.METHOD else Schedule()
        schedule = replace(usual, epochs=epochs or usual.epochs)
        if method == finetuned.METHOD:
            backbone = load_backbone(_tunable(encoders))
            decided = comparisons[~comparisons.ties]
            data = pixels, decided.triplets, decided.weights
            return finetune(backbone, *data, schedule=schedule, progress=progress)
        depth = int(method.removeprefix("resnet"))
        data, ties = (pixels, comparisons.triplets, comparisons.weights), comparisons.ties
        return fit_resnet(*data, depth=depth, schedule=schedule, progress=progress, ties=ties)

    return fit


def _tunable(encoders: Encoders) -> str:
    """Only a DINOv2 can be tuned: the catalog's own, or else the default one."""
    (default,), photo = RELEASED, of_kind(encoders, "photo")
    return photo.model if photo and photo.main.name == default.main.name else default.model
