"""The arithmetic of a training, on material that no real catalog is likely to supply."""

from dataclasses import replace

import numpy as np
import pytest

from likewise.v1.common_pb2 import RowLocations
from likewise_core.metric import BLOCKS, Answers, load_state
from likewise_core.people import FOLDS
from likewise_runtime.storage.blobs import FolderBlobs
from likewise_runtime.storage.shards import ArraySet, write_shard
from likewise_training.material import Material
from likewise_training.signature import Signature
from likewise_training.study import Files, Plan, study


def material_of(folder, rng, items, answers, ties=0.0, spread=1.0):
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
    triplets = Answers.of([rng.choice(items, 3, replace=False) for _ in range(answers)]).triplets
    names, annotators = np.unique(rng.integers(3, size=answers), return_inverse=True)
    return Material(
        pool=ArraySet.of(blobs, [rows]),
        answers=Answers.of(triplets, rng.random(answers) < ties),
        answer_folds=triplets.sum(axis=1) % FOLDS,
        validation=rng.random(answers) < 0.1,
        unbiased=np.ones(answers, bool),
        annotators=annotators,
        names=[str(name) for name in names],
        stale_answers=0,
        constraints=Answers.of(),
        constraint_folds=np.zeros(0, int),
        labels=[{f"tag {row % 2}"} for row in range(items)],
        item_folds=np.arange(items) % FOLDS,
        signature=Signature({}),
    )


def trained(material, baseline=None):
    baseline = baseline or Files("backbone", [])
    plan = Plan(material, "default", baseline, Files("default", []), with_curve=True)
    return study(lambda done, total: None, plan)


@pytest.mark.parametrize(
    ("items", "answers", "ties", "spread"),
    [(3, 0, 0, 1), (3, 1, 0, 1), (3, 50, 0, 1), (4, 50, 1, 1), (3, 12, 0, 0), (20, 50, 0.5, 0)],
)
def test_tiny_identical_and_undecided_material_gives_figures(
    tmp_path, items, answers, ties, spread
):
    rng = np.random.default_rng(0)
    findings = trained(material_of(tmp_path, rng, items, answers, ties, spread))
    assert "nan" not in f"{findings.comparison} {findings.curve} {findings.annotators}"
    assert sum(person.answer_count for person in findings.annotators) == answers
    if spread == 0:
        assert not findings.comparison.better


def test_validation_answers_and_a_folds_own_evidence_leave_no_trace_in_a_fit(tmp_path):
    material = material_of(tmp_path, np.random.default_rng(0), 20, 60)
    material = replace(material, annotators=np.zeros(60, int), names=[""])

    def files_with_flipped(chosen, labels):
        triplets = material.answers.triplets
        flipped = Answers.of(np.where(chosen[:, None], triplets[:, [0, 2, 1]], triplets))
        found = trained(replace(material, answers=flipped, labels=labels)).candidate.contents
        return [{k: v.tolist() for k, v in load_state(content)[0].items()} for content in found]

    original = files_with_flipped(np.zeros(60, bool), material.labels)
    assert material.validation.any()
    assert files_with_flipped(material.validation, material.labels) == original
    relabelled = [own if row % FOLDS else {"other"} for row, own in enumerate(material.labels)]
    changed = files_with_flipped(material.answer_folds == 0, relabelled)
    assert [a == b for a, b in zip(changed, original, strict=True)] == [False, True, False, False]


def test_a_version_does_not_beat_itself(tmp_path):
    material = material_of(tmp_path, np.random.default_rng(0), 20, 60)
    comparison = trained(material, trained(material).candidate).comparison
    assert not comparison.better and comparison.baseline == comparison.candidate


def test_training_waits_for_a_tenth_more_answers():
    def signature(answers, constraints=0):
        nothing = {"people": [], "labels": [], "photos": [], "settings": []}
        return Signature.of(answers=range(answers), constraints=range(constraints), **nothing)

    assert [signature(count).has_moved_on_from(b"") for count in (9, 10)] == [False, True]
    earlier = signature(500).dump()
    moved = [signature(count).has_moved_on_from(earlier) for count in (450, 500, 549, 550)]
    assert moved == [True, False, False, True]
    assert signature(500, constraints=1).has_moved_on_from(earlier)
