import numpy as np

from likewise_core.metric import Answers, fit_metric, margins
from likewise_core.people import FOLDS, weigh_answers


def test_the_many_who_answer_the_lenss_question_outweigh_the_few_who_follow_the_backbone():
    rng = np.random.default_rng(0)
    features = {name: rng.normal(size=(60, 3)).astype(np.float32) for name in ("token", "patches")}
    questions = np.array([rng.choice(60, 3, replace=False) for _ in range(1000)])
    annotators, folds = np.arange(1000) % 5, questions.sum(axis=1) % FOLDS
    by_token, by_patches = (margins(block, questions) for block in features.values())
    first = np.where(annotators == 0, by_token, by_patches) > 0
    answers = Answers.of(np.where(first[:, None], questions, questions[:, [0, 2, 1]]))

    found = weigh_answers(
        features, answers, annotators, folds, lambda a, fold: fit_metric(features, a[folds != fold])
    )
    assert found.people.weights[0] < 0.4 and found.people.weights[1:].min() > 0.9
    assert found.answers.weights.tolist() == found.people.weights[annotators].tolist()
    assert all(metric.block_weights["patches"] > 0.8 for metric in found.fold_metrics)
