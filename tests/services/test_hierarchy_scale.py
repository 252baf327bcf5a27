"""What a large catalog does in place of going over all items, shown on a small one."""

import threading
from collections import Counter

import numpy as np
import pytest
import sqlalchemy as sa

from likewise_core.hierarchy.outline import Outline
from likewise_hierarchy import examples, refile_job, rewordings, tables, tallies, trees
from likewise_hierarchy.filer import Filer
from likewise_hierarchy.places import CONFIRMED, GIVEN, PREDICTED
from likewise_hierarchy.sorting import samples
from likewise_hierarchy.tree_rows import TreeRows
from likewise_hierarchy.trees import Lens, Tree
from likewise_hierarchy.views import View
from tests.photos import products
from tests.services.test_hierarchy_menu import PLACES, ingest, item, places
from tests.taxonomies import checked, leaf_of

IDS = [product.id for product in products()]


@pytest.fixture
def large(monkeypatch):
    for module in (trees, refile_job, rewordings):
        monkeypatch.setattr(module, "SMALL", 0)
    monkeypatch.setattr(trees, "_WORTH_A_REBUILD", 0.5)
    monkeypatch.setattr(samples, "_FITTED_IN_PLACE", 0)


def draft_of(system, client):
    with system.contexts["hierarchy"].read() as sql:
        return trees.find(sql, Lens(client.catalog, "default"))


def assert_tallies_hold(system, client):
    with system.contexts["hierarchy"].read() as sql:
        for tree in sql.scalars(sa.select(tables.trees.c.id).filter_by(catalog=client.catalog)):
            kept = sql.execute(tables.tallies.select().filter_by(tree=tree)).all()
            counted = sql.execute(tallies._counted(tree)).all()
            assert np.allclose(sorted(map(tuple, kept)), sorted(map(tuple, counted)))


def test_edits_and_new_categories_are_learned_without_a_rebuild(large, client, system, monkeypatch):
    ingest(client, *(item(i, *[PLACES[i.split("-")[0]]] * (i[-1] in "01")) for i in IDS))
    client.metrics.roll_back(0)
    client.operations.wait(client.tree.adopt())
    client.operations.settle()
    client.tree.publish()
    adopted, filed = draft_of(system, client), []
    file = Filer.file
    monkeypatch.setattr(Filer, "file", lambda *a: filed.extend(a[1].ids) or file(*a))

    client.tree.move_items(["bars-red-2"], leaf_of(client)["bars-red-0"])
    client.operations.settle()
    assert {i for i in IDS if i.startswith("bars")} <= set(filed) < set(IDS)

    discs = [i for i in IDS if i.startswith("disc") and i[-1] in "01"]
    client.tree.move_items(discs, "root", new="Discs")
    client.operations.settle()
    assert places(client, "disc-blue-3")[0][0] == "Discs"

    client.items.delete(["bars-green-3"])
    ingest(client, item("triangle-red-7", "Kids > Kites"), item("bars-red-7", "Women > Round"))
    assert places(client, "triangle-red-7")[0][0] == "Kids > Kites"
    assert "bars-red-7" in {doubted.item_id for doubted in client.tree.review("misfiled")}
    now = draft_of(system, client)
    assert (now.id, now.unlearned) == (adopted.id, 0) and now.placer_key != adopted.placer_key
    assert checked(client) and checked(client, published=True)
    assert_tallies_hold(system, client)


def test_nobody_waits_for_a_fit_but_whoever_asks_for_a_batch(large, stocked, system, monkeypatch):
    stocked.sorting.import_placements((i, [i.split("-")[0]]) for i in IDS if i.endswith("red-0"))
    (first,) = stocked.sorting.questions(kinds=["place"])
    go, refitted = threading.Event(), samples.Samples._refitted
    monkeypatch.setattr(samples.Samples, "_refitted", lambda *a: go.wait(60) and refitted(*a))

    stocked.sorting.answer(first.id, path=["New"])
    nodes = leaf_of(stocked)
    stocked.tree.merge([nodes["bars-red-0"], nodes["disc-red-0"]], name="Both")
    moved = [i for i in IDS if i.endswith(("1", "2"))]
    stocked.tree.move_items(moved, nodes["triangle-red-0"])
    asked = stocked.sorting.questions(3, kinds=["place"])
    assert len(asked) == 3
    assert not {*moved, *first.item_ids} & {question.item_ids[0] for question in asked[1:]}
    assert nodes["disc-red-0"] not in {group.node_id for q in asked for group in q.groups}

    go.set()
    batch = stocked.sorting.questions(6, "another", kinds=["place"])
    assert all(["New"] in [list(group.path) for group in q.groups] for q in batch)
    stocked.operations.settle()
    assert_tallies_hold(system, stocked)


@pytest.mark.parametrize("shift", [0, 700_000])
def test_a_sample_drawn_in_sql_is_the_one_that_all_rows_would_give(shift):
    sizes = {1: 9000, 2: 700, 3: 40, 4: 2}
    placed = [(leaf, GIVEN) for leaf, size in sizes.items() for _ in range(size)]
    placed += [(1, CONFIRMED)] * 3 + [(1, PREDICTED)] * 9000
    same = {"tree": 1, "distance": 0, "photo": "", "categories": ""}
    rows = [
        same | {"item_id": f"{n}", "lot": tables.lot_of(f"{n}"), "leaf": leaf, "standing": standing}
        for n, (leaf, standing) in enumerate(placed)
    ]
    standings = Counter(standing for _, standing in placed)
    view = View(Tree(1), Outline.empty(), {}, standings, sizes | {1: 9003})
    engine = sa.create_engine("sqlite://")
    with engine.begin() as sql:
        tables.placements.create(sql)
        sql.execute(tables.placements.insert(), rows)
        drawn = TreeRows.where(sql, view.tree, examples.candidates(view, 62, shift))
        whole = TreeRows.where(sql, view.tree, sa.true())
    engine.dispose()
    some, same = examples.chosen(drawn, 62, shift), examples.chosen(whole, 62, shift)
    assert len(drawn.ids) < len(whole.ids) / 3
    assert [drawn.ids[row] for row in some] == [whole.ids[row] for row in same]
    assert Counter(zip(drawn.leaves[some], drawn.standings[some], strict=True)) == {
        (1, PREDICTED): 3000,
        (1, CONFIRMED): 3,
        (1, GIVEN): 17,
        (2, GIVEN): 20,
        (3, GIVEN): 20,
        (4, GIVEN): 2,
    }
