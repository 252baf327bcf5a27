import numpy as np

from likewise_core.deep import FinetunedMetric, Schedule, finetune
from likewise_core.metric import dump_metric, load_metric, margins
from likewise_domain.pretrained import load_backbone
from tests.trainings import answers_by_colour


def test_only_the_last_blocks_move_and_they_learn_the_answers():
    pixels, triplets = answers_by_colour(28)
    backbone = load_backbone("facebook/dinov2-small")
    before = FinetunedMetric(backbone, 28)
    tuned = finetune(backbone, pixels, triplets[:40], schedule=Schedule(8, learning_rate=1e-4))
    after = load_metric(dump_metric(tuned))

    def margin(metric):
        return margins(metric.transform({"pixels": pixels}), triplets[40:]).mean()

    assert margin(after) > margin(before) + 0.1
    old, new = before.state()[0], after.state()[0]
    moved = {name.split(".")[1] for name in old if not np.array_equal(old[name], new[name])}
    assert moved == {"10", "11", "weight", "bias"}
