"""The methods that read pixels."""

from dataclasses import replace

from likewise_core.arrays import Pixels, Progress
from likewise_core.learning import NetworkFit
from likewise_core.metric import Answers, Metric
from likewise_domain.pretrained import load_backbone

IMAGE_SIZES = {"resnet20": 28, "resnet110": 128, "finetune": 140}
"""The side of the images that each reads; the ResNets' are those of the 2019 paper."""


def network_fit(method: str, pixels: Pixels, epochs: int, backbone: str) -> NetworkFit:
    """`backbone` is the model that fine-tuning starts from. No `epochs` means the usual number."""

    def fit(comparisons: Answers, progress: Progress) -> Metric:
        from likewise_core.deep import Schedule, finetune, finetuned, fit_resnet

        data = pixels, comparisons.triplets, comparisons.weights
        usual = finetuned.SCHEDULE if method == finetuned.METHOD else Schedule()
        schedule = replace(usual, epochs=epochs or usual.epochs)
        if method == finetuned.METHOD:
            return finetune(load_backbone(backbone), *data, schedule=schedule, progress=progress)
        depth = int(method.removeprefix("resnet"))
        return fit_resnet(*data, depth=depth, schedule=schedule, progress=progress)

    return fit
