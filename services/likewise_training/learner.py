"""Fits metrics to parts of a lens's material. Runs in a child process."""

from dataclasses import dataclass, field, replace

import numpy as np

from likewise_core.arrays import Bools, Features, Progress
from likewise_core.metric import Answers, Metric, fit_metric
from likewise_core.people import FOLDS, Weighing, weigh_answers
from likewise_domain.pretrained import load_backbone
from likewise_training.material import Material

DEEP_METHODS = {"resnet20": 28, "resnet110": 128, "finetune": 140}
"""The side of the images that each reads; the ResNets' are those of the 2019 paper."""

_STEPS_PER_FIT = 100


@dataclass
class Learner:
    """No fit sees a validation answer."""

    material: Material
    features: Features
    progress: Progress
    planned_fits: int
    epochs: int = 0
    backbone: str = ""
    _fits: int = field(default=0, init=False)

    def weigh(self) -> Weighing:
        """Cross-validates the default method, and from that weighs each person's answers."""
        m = self.material
        return weigh_answers(
            self.features, m.answers, m.annotators, m.answer_folds, self.fit_without
        )

    def fit_without(self, answers: Answers, fold: int, earliest: Bools | None = None) -> Metric:
        m = self.material
        chosen = m.answer_folds != fold
        evidence = self._evidence(answers, chosen if earliest is None else chosen & earliest, fold)
        labels = [
            own if f != fold else set() for own, f in zip(m.labels, m.item_folds, strict=True)
        ]
        metric = fit_metric(
            self.features, evidence, labels if any(labels) else None, progress=self._report
        )
        self._fits += 1
        return metric

    def fit(self, method: str, answers: Answers, earliest: Bools | None = None) -> Metric:
        """On all the material, or on all but the answers outside `earliest`."""
        if method not in DEEP_METHODS:
            return self.fit_without(answers, FOLDS, earliest)
        chosen = np.ones(len(answers), bool) if earliest is None else earliest
        evidence = self._evidence(answers, chosen & ~answers.ties, FOLDS)
        if not len(evidence):
            # Everyone is flagged. A network needs something to fit, and the gate will judge it.
            evidence = self._evidence(self.material.answers, chosen & ~answers.ties, FOLDS)
        metric = self._fit_deep(method, evidence)
        self._fits += 1
        return metric

    def _fit_deep(self, method: str, evidence: Answers) -> Metric:
        from likewise_core.deep import Schedule, finetune, finetuning, fit_resnet

        data = self.features["pixels"], evidence.triplets, evidence.weights
        usual = finetuning.SCHEDULE if method == finetuning.METHOD else Schedule()
        schedule = replace(usual, epochs=self.epochs or usual.epochs)
        if method == finetuning.METHOD:
            backbone = load_backbone(self.backbone)
            return finetune(backbone, *data, schedule=schedule, progress=self._report)
        depth = int(method.removeprefix("resnet"))
        return fit_resnet(*data, depth=depth, schedule=schedule, progress=self._report)

    def _evidence(self, answers: Answers, chosen: Bools, fold: int) -> Answers:
        m = self.material
        used = answers[chosen & ~m.validation & (answers.weights > 0)]
        return Answers.concatenate([used, m.constraints[m.constraint_folds != fold]])

    def _report(self, done: int, total: int) -> None:
        steps = max(self.planned_fits, self._fits + 1) * _STEPS_PER_FIT
        self.progress(self._fits * _STEPS_PER_FIT + _STEPS_PER_FIT * done // max(1, total), steps)
