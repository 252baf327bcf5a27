"""Sorting: questions, their three kinds of answer, undo, imports and the estimate."""

import csv
import json

import grpc
import pytest

from likewise import LikewiseError
from likewise.v1 import sorting_pb2 as pb
from likewise_hierarchy.sorting import judgments, questions
from likewise_hierarchy.trees import Lens
from tests.photos import products

Code = grpc.StatusCode
IDS = [item.id for item in products()]


def kind(item):
    return ["Shapes", item.split("-")[0].title()]


def paths(client, ids=IDS):
    return {item: [node.name for node in path] for item, path in client.tree.paths(ids).items()}


def settle(client):
    client.operations.settle(["hierarchy"])


def code_of(call, *arguments, **options):
    with pytest.raises(LikewiseError) as caught:
        call(*arguments, **options)
    return caught.value.code


@pytest.fixture
def ask(system, client):
    """Leases a question about items of the test's choosing."""

    def ask(what, items, annotator=""):
        row = {"kind": what, "item_ids": items, "groups": [], "open": True, "effort": 0}
        with system.contexts["hierarchy"].write() as tx:
            return questions.insert(tx.sql, Lens(client.catalog, "default"), annotator, **row)

    return ask


def test_the_commands_finish_a_menu_from_nothing(likewise, stocked, tmp_path):
    def run(*arguments):
        result = likewise("sort", *arguments, "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    assert [run("status")[key] for key in ("estimate", "low", "high")] == [None] * 3
    asked = run("next", "--count", 6)
    assert run("next", "--count", 6) == asked
    assert len({question["item"] for question in asked}) == 6
    assert all(0 < len(question["options"]) <= 5 for question in asked)
    for _ in range(2):
        with (tmp_path / "sorted.csv").open("w", newline="") as file:
            rows = [(question["item"], " > ".join(kind(question["item"]))) for question in asked]
            csv.writer(file).writerows([("id", "category"), *rows])
        assert run("import", file.name)["answered"] == 6
        asked = run("next", "--count", 6)
    assert all(" > ".join(kind(question["item"])) in question["options"] for question in asked)
    assert sum(path == kind(item) for item, path in paths(stocked).items()) >= 32
    assert run("status")["answer_count"] == 12


def test_the_estimate_comes_from_random_checks_alone(stocked):
    stocked.sorting.import_placements((item, kind(item)) for item in IDS)
    settle(stocked)
    before = stocked.sorting.status()
    assert (before.confirmed_count, before.HasField("estimate")) == (36, False)

    checks = []
    while asked := stocked.sorting.questions(10, kinds=["place"]):
        for question in asked:
            stocked.sorting.answer(question.id, path=kind(question.item_ids[0]))
        checks += asked
        status = stocked.sorting.status()
        assert status.can_stop == (status.low >= 0.9)
        assert not status.HasField("estimate") or status.can_stop != (status.effort_left > 0)
    agreeing = stocked.sorting.status()
    assert 10 < agreeing.check_count <= 36, "ten checks cannot show 90%"
    assert 0.9 <= agreeing.low < agreeing.estimate < agreeing.high < 1 and agreeing.can_stop

    for question in checks[-12:]:
        stocked.sorting.retract(question.id)
        stocked.sorting.answer(question.id, path=["Elsewhere"])
    doubting = stocked.sorting.status(0.9)
    assert doubting.high < agreeing.estimate and doubting.effort_left > 0 and not doubting.can_stop


def test_a_target_brings_the_checks_that_a_good_menu_lacks(stocked, system):
    stocked.sorting.import_placements((item, kind(item)) for item in IDS if item[-1] != "3")
    settle(stocked)
    for name, target in (("a", 0), ("b", 0.9)):
        stocked.sorting.questions(6, name, kinds=["place"], target=target)
    with system.contexts["hierarchy"].read() as sql:
        asked = questions.select(Lens(stocked.catalog, "default")).where(questions.IS_CHECK)
        assert sorted(check.annotator for check in sql.execute(asked)) == [*"aabbb"]
    assert code_of(stocked.sorting.questions, target=90) == Code.INVALID_ARGUMENT


def test_checks_do_not_wait_for_the_draft_to_be_filed_again(stocked, system):
    known = [item for item in IDS if item.endswith(("red-0", "blue-1", "green-2"))]
    context, lens = system.contexts["hierarchy"], Lens(stocked.catalog, "default")
    with context.lock("job", *lens):
        stocked.sorting.import_placements((item, kind(item)) for item in known)
        stocked.sorting.questions(20, kinds=["place"])
        with context.read() as sql:
            checks = sql.execute(questions.select(lens).where(questions.IS_CHECK)).all()
    assert checks and all(check.checked_confidence > 0 for check in checks)


def test_people_get_different_items_and_keep_their_own(stocked):
    def items(name, **options):
        return [
            q.item_ids[0] for q in stocked.sorting.questions(4, name, kinds=["place"], **options)
        ]

    first, second = items("a"), items("b")
    assert not set(first) & set(second)
    assert items("a") == first
    held = [question.id for question in stocked.sorting.questions(4, "a")]
    stocked.sorting.answer(held[0], skip=True)
    assert not set(items("a", held=held[1:])) & set(first + second)
    assert first[0] not in {i for q in stocked.sorting.questions(99, "a") for i in q.item_ids}


def test_an_answer_is_kept_once_and_can_be_undone(stocked):
    before = paths(stocked)
    (question,) = stocked.sorting.questions(kinds=["place"])
    (item,) = question.item_ids
    request = pb.AnswerSortQuestionRequest(
        question_id=question.id, choice={"path": ["Gifts", "Small"]}, request_id="once"
    )
    answer = stocked.rpc.hierarchy.AnswerSortQuestion(request).answer
    assert paths(stocked)[item] == answer.group.path == ["Gifts", "Small"]
    assert stocked.sorting.answer(question.id, path="Gifts > Small") == answer
    assert code_of(stocked.sorting.answer, question.id, path=["Other"]) == Code.ALREADY_EXISTS

    assert stocked.sorting.retract(question.id).item_ids == [item]
    assert stocked.rpc.hierarchy.AnswerSortQuestion(request).answer == answer
    settle(stocked)
    status = stocked.sorting.status()
    assert (status.answer_count, status.confirmed_count, status.settled_leaf_count) == (0, 0, 0)
    assert paths(stocked).keys() == before.keys() and "Gifts" not in paths(stocked)[item]
    for wrong in ({}, {"same": True}, {"node_id": "root"}, {"path": ["A", " "]}):
        assert code_of(stocked.sorting.answer, question.id, **wrong) == Code.INVALID_ARGUMENT
    assert code_of(stocked.sorting.answer, "typo", skip=True) == Code.NOT_FOUND


def test_a_sheet_confirms_the_ticked_and_keeps_the_unticked_out(stocked, ask, system):
    stocked.sorting.import_placements([("bars-red-0", ["Bars"])])
    discs = [item for item in IDS if item.startswith("disc")]
    sheet = ask(pb.SORT_KIND_SHEET, discs)
    assert code_of(stocked.sorting.answer, sheet) == Code.INVALID_ARGUMENT
    answer = stocked.sorting.answer(sheet, path=["Discs"], unticked=discs[:1])
    settle(stocked)
    assert answer.confirmed_item_ids == discs[1:]
    assert [path == ["Discs"] for path in paths(stocked, discs).values()] == [False] + [True] * 11

    request = pb.ListSortedItemsRequest(catalog=stocked.catalog)
    evidence = system.peers.hierarchy.ListSortedItems(request).items
    assert [one.question_id for one in evidence] == [sheet] * 11 + ["imported:bars-red-0"]

    stocked.sorting.import_placements([(discs[1], ["Bars"])])
    stocked.sorting.retract(sheet)
    assert stocked.sorting.status().confirmed_count == 2
    assert paths(stocked)[discs[1]] == ["Bars"]


def test_two_groups_for_one_kind_are_asked_about_and_merged(stocked):
    def twin(item):
        return ["Rounds"] if item.startswith("disc") and item[-1] in "13" else kind(item)

    stocked.sorting.import_placements((item, twin(item)) for item in IDS)
    (question,) = stocked.sorting.questions(kinds=["same"])
    assert {tuple(group.path) for group in question.groups} == {("Rounds",), ("Shapes", "Disc")}
    stocked.sorting.answer(question.id, same=True)
    assert len({tuple(path) for path in paths(stocked).values()}) == 3
    stocked.sorting.retract(question.id)
    assert paths(stocked) == {item: twin(item) for item in IDS}
    stocked.sorting.answer(question.id, same=False)
    assert not stocked.sorting.questions(kinds=["same"])


def test_a_contradicted_confirmation_is_asked_again_once(stocked, ask):
    odd = "disc-red-0"
    stocked.sorting.import_placements((item, kind(item)) for item in IDS if item != odd)
    stocked.sorting.answer(ask(pb.SORT_KIND_PLACE, [odd], annotator="a"), path=["Shapes", "Bars"])
    (again,) = stocked.sorting.questions(1, "b", kinds=["place"])
    assert again.item_ids == [odd] and again.groups[0].path == kind(odd)
    stocked.sorting.answer(again.id, node_id=again.groups[0].node_id)
    (careless,) = (one for one in stocked.sorting.status().people if one.annotator == "a")
    assert (careless.rechecked_count, careless.upheld_count) == (1, 0)
    assert careless.weight == pytest.approx(1 - 2 / 21)
    assert judgments.Record(placed=200, rechecked=150).trust == 0.5

    stocked.sorting.retract(again.id)
    stocked.sorting.answer(again.id, path=["Shapes", "Bars"])
    later = stocked.sorting.questions(1, "c", kinds=["place"])
    stocked.sorting.answer(later[0].id, path=kind(later[0].item_ids[0]))
    assert stocked.sorting.status().check_count == 1


def test_bad_rows_of_an_import_fail_alone(likewise, stocked, tmp_path):
    file = tmp_path / "sorted.csv"
    file.write_text(
        "ID;Category\ndisc-red-0;Old\nabsent;Lost\ndisc-red-1;\n"
        f"disc-red-2;{'x' * 999}\ndisc-red-0;Home>Mugs\ndisc-red-3;home > MUGS\n"
    )
    result = likewise("sort", "import", file)
    assert (result.exit_code, result.stdout) == (
        3,
        "2 confirmed, 0 unchanged, 1 blank, 2 failed.\n",
    )
    assert "sorted.csv:3: the menu has no item 'absent'" in result.stderr
    assert {"Old", "Lost"}.isdisjoint(node.name for node in stocked.tree.nodes())
    assert paths(stocked)["disc-red-3"] == ["Home", "Mugs"]
    assert json.loads(likewise("sort", "import", file, "--json").stdout)["unchanged"] == 2
