import json

import grpc
import numpy as np
import pytest

from likewise import LikewiseError, NewItem
from likewise.v1 import training_pb2 as pb
from likewise_cli.recovery.references import referenced_blobs
from likewise_training import sources
from likewise_triplets.annotators import weights_of
from likewise_triplets.identity import Scope
from tests.answering import COLOUR, SHAPE, agreement, answer_questions, simulated
from tests.photos import photo, products
from tests.taxonomies import leaf_of


def train(client, *arguments, **options):
    operation = client.metrics.train(*arguments, **options)
    result = client.operations.result(operation, pb.TrainingResult)
    client.operations.settle()
    return result


def versions(client):
    return [metric.version for metric in client.metrics.all()]


def teach(client, answers):
    client.answers.add(answers)
    client.operations.settle()


def test_with_nothing_to_learn_from_version_0_stays_and_training_says_why(stocked):
    assert (versions(stocked), stocked.metrics.live().method) == ([0], "backbone")
    assert stocked.metrics.learning_curve().trend == pb.LEARNING_TREND_UNCLEAR
    with pytest.raises(LikewiseError, match="nothing to learn from") as caught:
        train(stocked)
    assert caught.value.code == grpc.StatusCode.FAILED_PRECONDITION
    with pytest.raises(LikewiseError, match="nothing before it"):
        stocked.metrics.roll_back()
    with pytest.raises(LikewiseError, match="no metric version 4"):
        stocked.metrics.roll_back(4)
    with pytest.raises(LikewiseError, match="unknown method 'vgg'"):
        stocked.metrics.train("vgg")


def test_answers_alone_lead_to_a_better_metric_and_then_the_system_goes_quiet(stocked):
    before = agreement(stocked)
    answer_questions(stocked, 120)
    stocked.operations.settle()
    live = stocked.metrics.live()
    assert live.version > 0 and stocked.search.index().metric_version == live.version
    assert agreement(stocked) > max(0.9, before + 0.1)
    assert not stocked.operations.backlog().ListFields()


def test_training_again_makes_no_new_version_and_validation_is_never_trained_on(stocked):
    teach(stocked, simulated(200))
    result = train(stocked)
    assert versions(stocked) == [1, 0] and result.metric.live and result.comparison.better
    assert result.comparison.cross_validated and result.comparison.candidate.held_out_count == 200
    held_out = sum(answer.validation for answer in stocked.answers.all())
    assert held_out > 0 and result.metric.answer_count == 200 - held_out
    teach(stocked, simulated(3, seed=1))
    assert versions(stocked) == [1, 0]

    curve = stocked.metrics.learning_curve()
    assert [point.answer_count for point in curve.points] == [0, 25, 50, 100, 200]
    assert curve.points[-1].accuracy.low > curve.points[0].accuracy.high


def test_the_curve_says_when_to_stop(stocked):
    teach(stocked, simulated(800))
    curve = stocked.metrics.learning_curve()
    assert curve.trend == pb.LEARNING_TREND_LEVELLED_OFF and "stopped helping" in curve.advice


def test_a_candidate_that_is_no_better_goes_live_only_by_force(stocked):
    teach(stocked, simulated(5))
    result = train(stocked)
    assert not result.metric.live and stocked.search.index().metric_version == 0
    forced = train(stocked, promote=True)
    assert forced.metric.live and "on request" in forced.metric.reason
    assert versions(stocked) == [1, 0] and stocked.search.index().metric_version == 1


def test_no_version_is_judged_on_answers_that_it_has_memorised(stocked):
    noise = simulated(60, guessing=True)
    stocked.answers.add(noise * 5)
    forced = train(stocked, promote=True)
    assert 0.3 < forced.comparison.candidate.accuracy.value < 0.68
    compared = stocked.operations.result(stocked.metrics.compare(1, 0), pb.MetricComparison)
    assert compared.baseline == forced.comparison.candidate


def test_a_rollback_holds_until_it_is_released(stocked):
    teach(stocked, simulated(100))
    assert stocked.metrics.roll_back().version == 0
    teach(stocked, simulated(100, seed=1))
    assert stocked.metrics.live().held and stocked.search.index().metric_version == 0
    assert versions(stocked) == [1, 0]
    assert "A rollback holds version 0" in train(stocked).metric.reason
    stocked.metrics.release()
    stocked.operations.settle()
    assert versions(stocked) == [2, 1, 0] and stocked.search.index().metric_version == 2
    assert stocked.metrics.roll_back().version == 1


def test_going_forward_to_the_newest_version_ends_a_hold(stocked, likewise):
    teach(stocked, simulated(100))
    assert stocked.metrics.roll_back(1).held and stocked.metrics.roll_back(0).held
    assert "nothing is held" in likewise("metrics", "rollback", 1).stdout
    assert not stocked.metrics.live().held


def test_versions_are_scored_on_the_same_answers_and_a_lost_candidate_is_told_of(stocked):
    teach(stocked, simulated(40))
    teach(stocked, simulated(200, SHAPE, seed=1))
    stocked.metrics.roll_back(1)
    teach(stocked, simulated(60, SHAPE, seed=2))
    by_shape, by_colour, untrained = stocked.metrics.all()
    counts = {metric.score.held_out_count for metric in (by_shape, by_colour, untrained)}
    assert counts == {stocked.lenses.get().answer_count}
    assert by_colour.figures.accuracy.value > by_shape.figures.accuracy.value
    assert by_colour.score.accuracy.value < by_shape.score.accuracy.value
    compared = stocked.operations.result(stocked.metrics.compare(0, 2), pb.MetricComparison)
    assert (compared.baseline, compared.candidate) == (untrained.score, by_shape.score)
    last = stocked.rpc.training.GetLiveMetric(pb.GetLiveMetricRequest()).last_training
    assert last.comparison.better and not last.promoted


def test_old_versions_go_with_their_files_but_never_one_that_is_in_use(
    stocked, system, monkeypatch
):
    monkeypatch.setitem(system.settings.__dict__, "keep_metrics", 1)

    def retrain(seed, **options):
        stocked.answers.add(simulated(3, seed=seed))
        train(stocked, **options)

    teach(stocked, simulated(40))
    stocked.tree.publish()
    for seed in (1, 2, 3):
        retrain(seed, promote=True)
    assert versions(stocked) == [4, 3, 1, 0]
    stocked.metrics.roll_back()
    for seed in (4, 5):
        retrain(seed)
    assert versions(stocked) == [6, 3, 1, 0] and stocked.metrics.live().held
    with pytest.raises(LikewiseError, match="no longer kept"):
        stocked.metrics.roll_back(2)
    blobs = system.contexts["training"].blobs
    stored = {key for key, _ in blobs.list(f"catalogs/{stocked.catalog}")}
    with system.records.read() as sql:
        named = {key for key in referenced_blobs(sql) if stocked.catalog in key}
    assert {k for k in stored if "/training/" in k} == {k for k in named if "/training/" in k}
    assert named <= stored
    assert len({key.split("/")[3] for key in stored if "/search/" in key}) <= 3


def test_of_too_many_edits_the_newest_are_learned_from(stocked, system, monkeypatch):
    leaves = leaf_of(stocked)
    for colour in ("red", "green"):
        target = leaves[f"disc-{colour}-0"]
        stocked.tree.move_items([i for i in leaves if colour in i and leaves[i] != target], target)
    context, lens = system.contexts["training"], stocked.lenses.get()

    def edits_read():
        source = sources._edits(context, stocked.catalog, lens)
        return sorted(j.origin for j in source.read(context.features(stocked.catalog)).judgments)

    _, newest = edits_read()
    monkeypatch.setattr(sources, "MOST_TRIPLETS", 3)
    assert edits_read() == [newest]


def test_each_lens_learns_its_own_question(stocked):
    stocked.lenses.create("shape", "Which is more alike in shape?")
    by_shape = stocked.using(lens="shape")
    stocked.operations.settle()
    assert by_shape.search.index() == stocked.search.index()
    by_shape.answers.add(simulated(150, SHAPE))
    teach(stocked, simulated(150, COLOUR))
    assert agreement(stocked, COLOUR) > 0.9 and agreement(by_shape, SHAPE) > 0.9
    assert agreement(by_shape, COLOUR) < 0.8


def test_tags_teach_only_the_lenses_that_allow_it(client):
    client.lenses.create("style", "Which is more alike in style?")
    client.items.ingest(NewItem(p.id, p.images, tags=[p.id.split("-")[COLOUR]]) for p in products())
    client.operations.settle()
    live = client.metrics.live()
    assert (live.version, live.answer_count, live.tagged_item_count) == (1, 0, 36)
    assert agreement(client) > 0.85
    assert versions(client.using(lens="style")) == [0]


def test_edits_of_the_tree_teach_the_metric_once_they_bear_each_other_out(stocked):
    leaves = leaf_of(stocked)

    def gather(colour):
        target = leaves[f"disc-{colour}-0"]
        moved = [item for item, leaf in leaves.items() if colour in item and leaf != target]
        stocked.tree.move_items(moved, target)

    gather("red")
    stocked.operations.settle()
    assert versions(stocked) == [0]
    gather("green")
    gather("blue")
    stocked.operations.settle()
    result = train(stocked)
    assert result.metric.answer_count == 0 and result.metric.constraint_count > 10
    assert result.metric.live and result.comparison.accuracy_gain.value > 0


def test_sorted_items_teach_the_metric_and_predicted_ones_do_not(stocked):
    before = agreement(stocked)
    chosen = [item.id for item in products(each=3)]
    stocked.sorting.import_placements((item, [item.split("-")[COLOUR]]) for item in chosen)
    stocked.operations.settle()
    live = stocked.metrics.live()
    assert (live.version, live.sorted_item_count, live.tagged_item_count) == (1, 27, 0)
    assert live.constraint_count == 0 and agreement(stocked) > max(0.9, before + 0.1)


def test_someone_who_guesses_is_flagged_and_not_learned_from(stocked, system):
    careful = simulated(100, annotator="a", seed=1) + simulated(100, annotator="b", seed=2)
    teach(stocked, careful + simulated(150, annotator="c", seed=3, guessing=True))
    people = list(stocked.metrics.annotators())
    assert [(p.name, p.answer_count, p.flagged) for p in people] == [
        ("a", 100, False),
        ("b", 100, False),
        ("c", 150, True),
    ]
    assert people[2].weight == 0 and people[2].reliability.high < people[0].reliability.low
    assert stocked.metrics.live().answer_count <= 200 and agreement(stocked) > 0.9
    with system.records.read() as sql:
        assert weights_of(sql, Scope(stocked.catalog, "default"))["c"] == 0


def test_answers_wait_for_their_photos_to_return(stocked):
    answers = simulated(100)
    teach(stocked, answers)
    changed = {"disc-red-0", "bars-blue-1"}
    stocked.items.delete(["disc-red-0"])
    stocked.items.ingest([NewItem("bars-blue-1", [photo("disc", "green", 77)])])
    stocked.operations.settle(["embedding"])
    assert train(stocked).stale_answer_count == sum(bool(changed & set(a)) for a in answers) > 0
    assert len(list(stocked.answers.all())) == 100
    stocked.items.ingest(products())
    stocked.operations.settle(["embedding"])
    assert train(stocked).stale_answer_count == 0


def test_a_resnet_is_served_like_any_other_metric(stocked):
    stocked.answers.add(simulated(100))
    result = train(stocked, "resnet20", promote=True, epochs=6)
    assert not result.comparison.cross_validated
    assert stocked.metrics.live().method == "resnet20"
    vectors = stocked.search.vectors()[1]
    assert vectors.shape == (36, 8) and np.isfinite(vectors).all() and agreement(stocked) > 0.85
    (match,) = stocked.search.similar(photo("disc", "blue", 2), 1)
    assert match.item_id == "disc-blue-2" and match.distance < 0.01


def test_the_commands_train_compare_roll_back_and_evaluate(client, likewise):
    client.lenses.update(learn_from_tags=False)
    client.items.ingest(products(tagged=True))
    client.answers.add(simulated(150, annotator="buyer"))
    assert "Version 1 is live." in likewise("train").stdout
    assert "beats version 0" in likewise("metrics", "compare", 0).stdout
    assert "buyer" in likewise("annotators").stdout

    report = json.loads(likewise("evaluate", "--json").stdout)
    assert report["against_no_answers"]["accuracy_gain"]["low"] > 0
    assert report["tagger"]["held_out_count"] > 0
    (tree,) = report["tree"]
    assert (tree["category_depth"], tree["categories"], len(tree["nmi_by_level"])) == (2, 3, 5)
    assert "level 5" in likewise("evaluate").stdout

    assert "Version 0 is live" in likewise("metrics", "rollback").stdout
    assert "live, held" in likewise("metrics", "list").stdout.splitlines()[-1]
    assert "Version 1 is live" in likewise("metrics", "release").stdout


def test_evaluate_says_what_an_empty_catalog_lacks(likewise):
    result = likewise("evaluate")
    assert result.exit_code == 0
    assert "no answers or tags" in result.stdout and "no categories" in result.stdout
