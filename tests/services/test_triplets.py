import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from likewise import Client, LikewiseError, NewItem
from likewise.answers import NewAnswer
from likewise.v1 import triplets_pb2 as pb
from likewise_cli.system import EVERY_SERVICE, Wiring
from likewise_runtime.settings import Settings
from likewise_triplets.draws import draw_at_random
from likewise_triplets.leases import PersonLeases
from likewise_triplets.tables import leases
from tests.answering import answer_questions, identity, ids_of, simulated
from tests.photos import photo, products

Code = grpc.StatusCode


def failure(call, *arguments, **options):
    with pytest.raises(LikewiseError) as caught:
        call(*arguments, **options)
    return caught.value.code, caught.value.message


def test_lenses_are_created_listed_and_changed(client):
    created = client.lenses.create("colour", " Which is more alike in <b>colour</b>? ")
    assert created.question == "Which is more alike in <b>colour</b>?"
    listed = [(lens.name, lens.picker, lens.learn_from_tags) for lens in client.lenses.all()]
    assert listed == [("default", "information", True), ("colour", "information", False)]
    changed = client.lenses.update(picker="bayes-factor", learn_from_tags=False)
    assert changed == client.lenses.get("default")
    assert (changed.picker, changed.method, changed.learn_from_tags) == (
        "bayes-factor",
        "default",
        False,
    )


def test_bad_lenses_are_refused_with_the_cause(client):
    create = client.lenses.create
    assert failure(create, "default", "Again?")[0] == Code.ALREADY_EXISTS
    assert "lower-case" in failure(create, "My Lens", "Which?")[1]
    assert "needs a question" in failure(create, "blank", " ")[1]
    assert "bayes-factor" in failure(create, "x", "Which?", picker="best")[1]
    assert "resnet20" in failure(create, "x", "Which?", method="vgg")[1]
    elsewhere = client.using(lens="nope")
    for call in (elsewhere.lenses.get, elsewhere.answers.questions, elsewhere.metrics.live):
        assert failure(call) == (
            Code.NOT_FOUND,
            f"the catalog {client.catalog!r} has no lens 'nope'; it has default",
        )
    assert failure(client.using(catalog="nope").answers.questions)[0] == Code.NOT_FOUND


def test_a_tiny_catalog_gives_a_clear_error_and_then_runs_out(client):
    for count, item in enumerate([p for p in products(1) if "red" in p.id]):
        code, message = failure(client.answers.questions)
        assert code == Code.FAILED_PRECONDITION and f"has {count}" in message
        client.items.ingest([item])
    questions = client.answers.questions(10, "first")
    assert len(set(map(identity, questions))) == len(questions) == 3
    for question in questions:
        client.answers.give(question.id, "a")
    assert client.answers.questions(1, "first") == []
    assert len(client.answers.questions(10, "second")) == 3
    client.operations.settle()


def test_questions_come_at_once_after_ingest_and_never_show_two_copies(client):
    copies = [NewItem(f"copy-{n}", [photo("disc", "red", 0)]) for n in range(6)]
    client.items.ingest([*products(1), *copies])
    questions = client.answers.questions(20)
    assert len(questions) == 20
    assert all(
        len({q.anchor.image_hash, q.option_a.image_hash, q.option_b.image_hash}) == 3
        for q in questions
    )


def test_one_draw_on_the_spot_serves_the_next_people_too(stocked, monkeypatch):
    draws, draw = [], draw_at_random
    monkeypatch.setattr(
        "likewise_triplets.leases.draw_at_random", lambda *a: draws.append(a) or draw(*a)
    )
    asked = {identity(stocked.answers.questions(1, f"person {n}")[0]) for n in range(10)}
    assert (len(asked), len(draws)) == (10, 1)


def test_an_answer_reserves_the_next_question_and_a_crowd_falls_back_on_the_reserve(
    stocked, monkeypatch
):
    monkeypatch.setattr("likewise_triplets.refill._POOL_FOR_A_RESERVE", 3)
    (first,) = stocked.answers.questions(1, "buyer")
    stocked.operations.settle()
    stocked.answers.give(first.id, "a")
    with monkeypatch.context() as patch:
        patch.setattr(PersonLeases, "_take", None)
        (second,) = stocked.answers.questions(1, "buyer")
    assert second.id != first.id

    monkeypatch.setattr("likewise_triplets.leases.draw_at_random", None)
    monkeypatch.setattr("likewise_triplets.queues.refill_if_low", lambda *_: None)
    asked = [question for n in range(3) for question in stocked.answers.questions(100, f"p{n}")]
    purposes = [question.purpose for question in asked]
    assert len(asked) == 300
    assert purposes[:100].count(pb.QUESTION_PURPOSE_PICKED) > 70
    assert pb.QUESTION_PURPOSE_PICKED not in purposes[200:]


def test_a_reload_gets_the_same_questions_and_preloading_gets_others(stocked):
    first = [q.id for q in stocked.answers.questions(3, "buyer")]
    assert [q.id for q in stocked.answers.questions(3, "buyer")] == first
    stocked.answers.give(first[0], "a")
    more = [q.id for q in stocked.answers.questions(3, "buyer", held=[first[1]])]
    assert more[0] == first[2] and not {first[0], first[1]} & set(more)


def test_many_people_answer_at_once_and_only_checks_are_asked_twice(stocked):
    stocked.answers.questions(1, "early")
    stocked.operations.settle()
    with ThreadPoolExecutor(8) as pool:
        asked = list(pool.map(lambda n: answer_questions(stocked, 30, annotator=f"p{n}"), range(8)))
    assert stocked.lenses.get().answer_count == 240
    for own in asked:
        fresh = [identity(q) for q in own if q.purpose != pb.QUESTION_PURPOSE_REPEAT]
        repeats = [identity(q) for q in own if q.purpose == pb.QUESTION_PURPOSE_REPEAT]
        assert len(set(fresh)) == len(fresh) and len(repeats) <= 1 and set(repeats) <= set(fresh)
    everything = [question for own in asked for question in own]
    purposes = Counter(question.purpose for question in everything)
    assert purposes[pb.QUESTION_PURPOSE_PICKED] >= 70
    assert purposes[pb.QUESTION_PURPOSE_REPEAT] and purposes[pb.QUESTION_PURPOSE_SECOND_OPINION]
    assert 80 < sum(q.option_a.item_id < q.option_b.item_id for q in everything) < 160
    held_out = [answer for answer in stocked.answers.all() if answer.validation]
    assert 5 < len(held_out) < 50
    assert pb.QUESTION_PURPOSE_PICKED not in {answer.purpose for answer in held_out}


@pytest.mark.parametrize(("picker", "picks"), [("bayes-factor", True), ("random", False)])
def test_the_picker_is_chosen_by_name(stocked, picker, picks):
    stocked.lenses.update(picker=picker)
    answer_questions(stocked, 8)
    stocked.operations.settle()
    purposes = {question.purpose for question in stocked.answers.questions(10)}
    assert (pb.QUESTION_PURPOSE_PICKED in purposes) == picks


def test_questions_are_picked_and_answered_while_training_is_down(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = {"training": f"127.0.0.1:{deaf.getsockname()[1]}"}
        running = [name for name in EVERY_SERVICE if name not in down]
        with (
            Wiring(Settings(home=tmp_path), running, down) as system,
            Client(system.address) as client,
        ):
            client.items.ingest(products(1))
            client.operations.settle(["embedding"])
            answer_questions(client, 5)
            client.operations.settle(["triplets"])
            purposes = {question.purpose for question in answer_questions(client, 5)}
            assert pb.QUESTION_PURPOSE_PICKED in purposes
            assert client.lenses.get().answer_count == 10


def test_answers_are_append_only_and_safe_to_send_again(stocked):
    (question,) = stocked.answers.questions(1, "buyer")
    request = pb.AnswerQuestionRequest(question_id=question.id, choice=pb.CHOICE_B, request_id="r1")
    answer = stocked.rpc.triplets.AnswerQuestion(request).answer
    assert (answer.anchor, answer.near, answer.far) == (
        question.anchor,
        question.option_b,
        question.option_a,
    )
    assert stocked.answers.give(question.id, "b") == answer

    assert stocked.answers.undo(answer.id).question.id == question.id
    stocked.rpc.triplets.AnswerQuestion(request)
    assert list(stocked.answers.all()) == []
    assert stocked.answers.questions(1, "buyer")[0].id == question.id

    stocked.answers.give(question.id, "a")
    stocked.answers.give(question.id, "tie")
    stocked.answers.undo(answer.id)
    history = [(a.tie, a.retracted, a.annotator) for a in stocked.answers.all(retracted=True)]
    assert history == [(False, True, "buyer"), (False, True, "buyer"), (True, False, "buyer")]
    assert stocked.answers.questions(1, "buyer")[0].id != question.id


def test_unknown_questions_and_answers_are_named(client):
    assert failure(client.answers.give, "q", "a")[0] == Code.NOT_FOUND
    for answer_id in ("", "x", "7" * 30, "123456789"):
        assert failure(client.answers.undo, answer_id)[0] == Code.NOT_FOUND
    unset = pb.AnswerQuestionRequest(question_id="q")
    assert failure(client.rpc.triplets.AnswerQuestion, unset)[0] == Code.INVALID_ARGUMENT
    assert failure(client.answers.questions, 101)[0] == Code.INVALID_ARGUMENT


def test_a_late_answer_about_a_deleted_item_is_kept_but_the_item_is_not_asked_about(
    stocked, system
):
    late, *_ = stocked.answers.questions(5)
    stocked.operations.settle()
    with system.contexts["triplets"].write() as tx:
        tx.sql.execute(leases.update().filter_by(id=late.id).values(leased=0))
    gone = {late.anchor.item_id, *(item.id for item in products(2))}
    stocked.items.delete(sorted(gone))
    questions = stocked.answers.questions(20)
    assert len(questions) == 20 and not any(gone & set(ids_of(q)) for q in questions)
    assert stocked.answers.give(late.id, "a").anchor == late.anchor


def test_an_import_skips_what_the_lens_has_and_keeps_a_files_own_repeats(client):
    client.items.ingest(products())
    rows = simulated(3) * 2
    assert client.answers.add(rows).imported_count == 6
    again = client.answers.add([*rows, rows[0], rows[0]._replace(annotator="other")])
    assert (again.imported_count, again.skipped_count) == (2, 6)
    assert [answer.annotator for answer in client.answers.all("other")] == ["other"]


def test_failures_keep_their_place_across_batches(client):
    client.items.ingest(products(1))
    good = NewAnswer("disc-red-0", "disc-blue-0", "bars-red-0")
    result = client.answers.add([good._replace(far="nope")] * 1001 + [good, good._replace(near="")])
    assert result.imported_count == 1
    assert [(f.index, f.reason) for f in result.failures[-2:]] == [
        (1000, "far: unknown item 'nope'"),
        (1002, "near is empty"),
    ]


def test_the_commands_import_and_export(client, likewise, tmp_path):
    client.items.ingest([*products(1), NewItem("=007", [photo(seed=5)])])
    source, exported = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text(
        "anchor,near,far,note,annotator,outcome\n"
        "disc-red-0,=007,bars-blue-0,x,buyer,\n"
        "disc-red-0,nope,bars-blue-0,x,buyer,\n"
        "disc-red-0,bars-red-0,bars-red-0,x,buyer,\n"
        "bars-red-0,disc-blue-0,disc-green-0,x,,tie\n"
    )
    result = likewise("answers", "import", source)
    assert result.exit_code == 3 and "2 imported, 0 already there, 2 failed" in result.stdout
    assert "in.csv:3: near: unknown item 'nope'" in result.stderr
    assert "in.csv:4: repeated item 'bars-red-0'" in result.stderr

    likewise("export", "answers", "--output", exported)
    assert exported.read_text().splitlines() == [
        "anchor,near,far,annotator,outcome",
        "disc-red-0,'=007,bars-blue-0,buyer,",
        "bars-red-0,disc-blue-0,disc-green-0,,tie",
    ]
    assert "0 imported, 2 already there" in likewise("answers", "import", exported).stdout
    assert likewise("lens", "create", "style", "--question", "In style?").exit_code == 0
    assert likewise("answers", "import", exported, "--lens", "style").exit_code == 0
    assert likewise("lens", "list").stdout.splitlines()[2].split()[:2] == ["style", "2"]


def test_questions_show_titles_unless_the_lens_hides_them_beside_a_photo(client, likewise):
    items = [NewItem(p.id, p.images, title=f"A {p.id}") for p in products(1)[:2]]
    client.items.ingest([*items, NewItem("cord", [], title="Lamp cord")], without_photos=True)

    def titles():
        (question,) = client.answers.questions(1)
        return {s.item_id: s.title for s in (question.anchor, question.option_a, question.option_b)}

    assert titles() == {item.id: item.title for item in items} | {"cord": "Lamp cord"}
    assert likewise("lens", "update", "--hide-titles").exit_code == 0
    assert titles() == {item.id: "" for item in items} | {"cord": "Lamp cord"}
    assert client.answers.add([NewAnswer("cord", items[0].id, items[1].id)]).imported_count == 1


def test_a_files_name_is_not_shown_as_a_title(client):
    photos = enumerate(products(1)[:3])
    client.items.ingest([NewItem(f"a/IMG_{n}.png", p.images, title=f"IMG_{n}") for n, p in photos])
    (question,) = client.answers.questions(1)
    assert {s.title for s in (question.anchor, question.option_a, question.option_b)} == {""}
