"""Fitting the default metric."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from likewise_core.arrays import Features, Floats, Progress, no_progress
from likewise_core.metric.answers import Answers, margins
from likewise_core.metric.base import Metric
from likewise_core.metric.labels import Labels, label_answers
from likewise_core.metric.learned import BLOCKS, LearnedMetric, stacked


def fit_metric(
    features: Features,
    answers: Answers,
    labels: Labels | None = None,
    *,
    start: Metric | None = None,
    progress: Progress = no_progress,
) -> LearnedMetric:
    answers.check_rows(len(features["token"]))
    if labels is not None:
        answers = Answers.concatenate([answers, label_answers(labels)])
    inputs = tuple(block for block in BLOCKS if block in features)
    parts = [stacked(features, (block,)) for block in inputs]
    design = np.stack([margins(part, answers.triplets) for part in parts], axis=1)
    prior = np.array([1.5] + [-2.0] * (len(inputs) - 1))
    target = np.where(answers.ties, 0.5, 1.0)

    def loss(logs: Floats) -> tuple[float, Floats]:
        margin = design @ np.exp(logs)
        value = answers.weights @ (np.logaddexp(0, margin) - target * margin)
        slope = (answers.weights * (expit(margin) - target)) @ design * np.exp(logs)
        return value + 0.25 * np.sum((logs - prior) ** 2), slope + 0.5 * (logs - prior)

    weights = np.exp(minimize(loss, prior, jac=True, method="L-BFGS-B").x)
    scale = np.repeat(np.sqrt(weights / weights.sum()), [part.shape[1] for part in parts])
    whole = np.hstack(parts) * scale
    axes = np.linalg.eigh(np.cov(whole.T))[1][:, ::-1][:, :256]
    progress(1, 1)
    shares = dict(zip(inputs, (weights / weights.sum()).tolist(), strict=True))
    return LearnedMetric(inputs, (scale[:, None] * axes).astype(np.float32), shares)
