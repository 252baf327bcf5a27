"""Renaming and deleting a lens, and the counts of its people."""

import pytest
import sqlalchemy as sa

from likewise import LikewiseError, NewItem
from likewise.answers import NewAnswer
from likewise_hierarchy.tables import placements, trees
from likewise_runtime.storage.schema import OWNERS, tables_of
from likewise_search.tables import indexes, vector_rows
from tests.answering import simulated
from tests.photos import photo


def stored(system, catalog, lens):
    """The tables that have rows of a lens, the catalog's files, and rows that nothing owns."""
    tables = [
        t for owner in OWNERS for t in tables_of(owner) if {"catalog", "lens"} <= {*t.c.keys()}
    ]
    orphans = (
        sa.select(placements).where(placements.c.tree.not_in(sa.select(trees.c.id))),
        sa.select(vector_rows).where(vector_rows.c.index_id.not_in(sa.select(indexes.c.id))),
    )
    with system.records.read() as sql:
        assert [sql.execute(query).first() for query in orphans] == [None, None]
        rows = {
            table.name
            for table in tables
            if sql.execute(table.select().filter_by(catalog=catalog, lens=lens)).first()
        }
    return rows, {key for key, _ in system.contexts["search"].blobs.list(f"catalogs/{catalog}")}


def test_a_deleted_lens_leaves_nothing_and_its_name_starts_afresh(system, stocked, likewise):
    _, files = stored(system, stocked.catalog, "colour")
    stocked.lenses.create("colour", "Which is more alike in colour?")
    colour = stocked.using(lens="colour")
    colour.answers.add(simulated(40, annotator="Ann"))
    colour.operations.wait(colour.metrics.train(promote=True))
    colour.operations.settle()
    colour.sorting.import_placements([("disc-red-0", ["Red"]), ("disc-green-0", ["Green"])])
    colour.tree.publish()
    colour.operations.settle()

    (question,) = colour.answers.questions(1, "Bob")
    colour.answers.give(question.id, "tie")
    colour.answers.undo(next(colour.answers.all("Ann")).id)
    people = [(p.name, p.answer_count, p.tie_count) for p in colour.metrics.annotators()]
    assert people == [("Ann", 39, 0), ("Bob", 1, 1)]

    rows, more_files = stored(system, stocked.catalog, "colour")
    assert {"triplets_answers", "training_metrics", "search_indexes", "trees"} <= rows
    assert {key.split("/")[2] for key in more_files - files} == {"search", "training", "hierarchy"}
    refusal = likewise("lens", "delete", "colour")
    assert refusal.exit_code == 1
    for words in ("40 answers", "2 sorting answers", "2 settled groups", "published tree", "--yes"):
        assert words in refusal.stderr

    colour.metrics.train(promote=True)
    assert likewise("lens", "delete", "colour", "--yes").exit_code == 0
    assert stored(system, stocked.catalog, "colour") == (set(), files)
    with pytest.raises(LikewiseError, match="no lens 'colour'"):
        colour.search.similar("disc-red-0")
    assert stocked.search.similar("disc-red-0")

    stocked.lenses.create("colour", "Which is brighter?")
    stocked.operations.settle()
    assert colour.lenses.contents() == (0, 0, 0, 0, False)
    assert (colour.tree.get().item_count, colour.search.index().metric_version) == (36, 0)
    assert "cannot be deleted" in likewise("lens", "delete", "default").stderr


def test_a_lens_and_a_catalog_take_titles_in_any_script(client, likewise):
    client.lenses.create("colour", "Which?")
    assert likewise("lens", "rename", "colour", " Цвет  кожи").exit_code == 0
    assert client.lenses.get("colour").title == "Цвет кожи"
    assert "another lens" in likewise("lens", "rename", "default", "цвет кожи").stderr
    assert "at most 100" in likewise("lens", "rename", "colour", "x" * 101).stderr
    assert likewise("catalog", "rename", client.catalog, "Обувь 2027").exit_code == 0
    assert client.catalogs.get().title == "Обувь 2027"


def test_any_id_survives_the_export_and_import_of_answers(client, likewise, tmp_path):
    ids = ["a\rb", "a\nb", "a\r\nb", "a", " a", "a ", "a\r", "\ra", "\ufeffa", "=a\u00a0", "b"]
    client.items.ingest([NewItem(item_id, [photo()]) for item_id in ids])
    given = [NewAnswer(*(ids * 2)[n : n + 3], "Ann\rLee") for n in range(len(ids))]
    assert client.answers.add(given).imported_count == len(ids)
    client.lenses.create("copy", "Which?")

    def imported(file):
        assert likewise("answers", "import", file, "--lens", "copy").exit_code == 0
        found = client.using(lens="copy").answers.all()
        return [
            NewAnswer(a.anchor.item_id, a.near.item_id, a.far.item_id, a.annotator) for a in found
        ]

    assert likewise("export", "answers", "--output", tmp_path / "all.csv").exit_code == 0
    assert imported(tmp_path / "all.csv") == given
    (tmp_path / "typed.csv").write_bytes(b'anchor, near, far\r\n b ,a  ,"a\rb"\r\n')
    assert imported(tmp_path / "typed.csv")[-1] == NewAnswer("b", "a", "a\rb")
