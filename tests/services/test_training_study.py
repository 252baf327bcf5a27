"""The arithmetic of a training, on sets that no real catalog is likely to supply."""

import numpy as np
import pytest

from likewise.v1.common_pb2 import RowLocations
from likewise_core.encoders import RELEASED
from likewise_core.learning import Judgment, Judgments
from likewise_core.metric import BLOCKS
from likewise_runtime.storage.blobs import FolderBlobs
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.shards import ArraySet, write_shard
from likewise_training.signature import Signature
from likewise_training.study import Files, Plan, study
from likewise_training.training_set import TrainingSet


def set_of(folder, rng, items, answers, ties=0.0, spread=1.0, people=3):
    blobs, ids = FolderBlobs(folder), [str(row) for row in range(items)]
    blocks = {name: (0.5 + spread * rng.random((items, 6))).astype(np.float32) for name in BLOCKS}
    zeros = [0] * items
    rows = RowLocations(
        shards=[write_shard(blobs, "features", blocks)],
        item_ids=ids,
        image_hashes=ids,
        positions=zeros,
        shard_indexes=zeros,
        rows=range(items),
    )
    said = [
        Judgment(
            sum(rows),
            [rows],
            tie=rng.random() < ties,
            annotator=str(rng.integers(people)),
            validation=rng.random() < 0.1,
            unbiased=True,
        )
        for rows in (rng.choice(items, 3, replace=False).tolist() for _ in range(answers))
    ]
    said += [Judgment(row, labels={row: {f"tag {row % 2}"}}) for row in range(items)]
    pool = FeatureRows.joining(RELEASED, [ArraySet.of(blobs, [rows])])
    return TrainingSet(pool, Judgments.of(said, items), 0, Signature({}))


def trained(training_set, baseline=None):
    baseline = baseline or Files("backbone", [], training_set.pool)
    plan = Plan(
        training_set, "default", baseline, Files("default", [], training_set.pool), with_curve=True
    )
    return study(lambda done, total: None, plan)


@pytest.mark.parametrize(
    ("items", "answers", "ties", "spread"),
    [(3, 0, 0, 1), (3, 1, 0, 1), (3, 50, 0, 1), (4, 50, 1, 1), (3, 12, 0, 0), (20, 50, 0.5, 0)],
)
def test_tiny_identical_and_undecided_sets_give_figures(tmp_path, items, answers, ties, spread):
    rng = np.random.default_rng(0)
    findings = trained(set_of(tmp_path, rng, items, answers, ties, spread))
    assert "nan" not in f"{findings.comparison} {findings.curve} {findings.annotators}"
    assert sum(person.answer_count for person in findings.annotators) == answers
    if spread == 0:
        assert not findings.comparison.better


def test_a_version_does_not_beat_itself(tmp_path):
    training_set = set_of(tmp_path, np.random.default_rng(0), 20, 60)
    comparison = trained(training_set, trained(training_set).candidate).comparison
    assert not comparison.better and comparison.baseline == comparison.candidate


def test_training_waits_for_a_tenth_more_answers():
    def signature(answers, constraints=0):
        nothing = dict.fromkeys(
            ("people", "labels", "placements", "photos", "references", "settings"), ()
        )
        return Signature.of(answers=range(answers), constraints=range(constraints), **nothing)

    assert [signature(count).has_moved_on_from(b"") for count in (9, 10)] == [False, True]
    earlier = signature(500).dump()
    moved = [signature(count).has_moved_on_from(earlier) for count in (450, 500, 549, 550)]
    assert moved == [True, False, False, True]
    assert signature(500, constraints=1).has_moved_on_from(earlier)
