"""The three data-parallel trainings, small. Each returns numbers that show what it learned."""

import numpy as np
from scipy import sparse

from likewise_core.tagging.distance import pairwise, take, uniform_distance
from likewise_core.tagging.large_margin import MarginSettings, learn_distance
from likewise_core.tagging.two_pass import SemanticGroups, two_pass_scores


def answers_by_colour(side):
    rng = np.random.default_rng(0)
    colour = np.arange(16) % 2
    pixels = rng.integers(0, 160, (16, side, side, 3)).astype(np.uint8)
    pixels[np.arange(16), :, :, 2 * colour] += 20
    triplets = rng.integers(16, size=(240, 3))
    anchor, near, far = colour[triplets.T]
    return pixels, triplets[(anchor == near) & (anchor != far)]


def distances(metric, pixels):
    vectors = metric.transform({"pixels": pixels})
    return np.linalg.norm(vectors[:, None] - vectors, axis=2)


def resnet(progress, epochs=3):
    from likewise_core.deep import Schedule, fit_resnet

    pixels, triplets = answers_by_colour(8)
    metric = fit_resnet(pixels, triplets, depth=8, schedule=Schedule(epochs), progress=progress)
    return distances(metric, pixels)


def finetuning(progress):
    from likewise_core.deep import Schedule, finetune
    from likewise_domain.pretrained import load_backbone

    pixels, triplets = answers_by_colour(28)
    backbone, schedule = load_backbone("facebook/dinov2-small"), Schedule(2, learning_rate=5e-5)
    return distances(
        finetune(backbone, pixels, triplets, schedule=schedule, progress=progress), pixels
    )


def large_margin(progress):
    rng = np.random.default_rng(0)
    classes = rng.integers(4, size=160)
    features = {"token": rng.normal(size=(160, 6)), "rgb": rng.random((160, 6))}
    features["token"][:, 0] = classes * 0.8 + rng.normal(size=160) * 0.1
    labels = sparse.csr_array(np.eye(4)[classes])

    def quality(distance, train, held):
        between = pairwise(distance, take(features, held), take(features, train))
        scores = two_pass_scores(between, SemanticGroups(labels[train]), 4, 1)
        return (scores[np.arange(len(held)), classes[held]] / scores.sum(axis=1)).mean()

    start, settings = uniform_distance(features, 20, rng), MarginSettings(runs=3, rounds=2)
    learned = learn_distance(start, features, labels, quality, settings, rng, progress)
    return np.concatenate([block.w * block.v for block in learned])


TRAININGS = (resnet, finetuning, large_margin)
