"""Two tabs or devices of one person never hold the same question, of either kind."""

import pytest

from likewise import LikewiseError
from likewise.v1 import sorting_pb2, triplets_pb2
from likewise_hierarchy.tables import sort_questions
from likewise_triplets.tables import leases


def test_each_holder_has_questions_of_its_own_and_loses_no_answer(system, stocked):
    def asked(kind, holder):
        if kind == "two-choice":
            found = stocked.answers.questions(4, "Ann", holder=holder)
            return {q.id: (q.anchor.item_id, q.option_a.item_id, q.option_b.item_id) for q in found}
        found = stocked.sorting.questions(4, "Ann", kinds=["place"], holder=holder)
        return {q.id: tuple(q.item_ids) for q in found}

    for kind, table in (("two-choice", leases), ("sorting", sort_questions)):
        first, second = asked(kind, "first"), asked(kind, "second")
        assert len({*first, *second}) == len({*first.values(), *second.values()}) == 8
        assert asked(kind, "first") == first

        with system.records.write() as sql:
            sql.execute(table.update().filter_by(catalog=stocked.catalog).values(leased=0))
        assert asked(kind, "second") == second
        with system.records.read() as sql:
            still_open = sql.execute(table.select().filter_by(catalog=stocked.catalog, open=True))
            assert {row.id for row in still_open} == set(second)

        for question in (*first, *second):
            if kind == "two-choice":
                stocked.answers.give(question, "a")
            else:
                stocked.sorting.answer(question, path=["Things"])
    assert stocked.lenses.get().answer_count == stocked.sorting.status().answer_count == 8

    for lease, request in (
        (stocked.rpc.triplets.LeaseQuestions, triplets_pb2.LeaseQuestionsRequest),
        (stocked.rpc.hierarchy.LeaseSortQuestions, sorting_pb2.LeaseSortQuestionsRequest),
    ):
        items = lease(request(with_items=True)).items
        shown = {field.name for item in items for field, _ in item.ListFields()}
        assert {"id", "image_hashes"} <= shown <= {"id", "title", "description", "image_hashes"}
        with pytest.raises(LikewiseError, match="at most 64"):
            lease(request(holder="x" * 65))
