"""A shop's use of Likewise. It runs on the released client too, so it calls nothing newer."""

import csv
import io
import itertools
import random
import tempfile
import zipfile
from pathlib import Path

from likewise import NewItem
from likewise.answers import NewAnswer
from likewise.v1.catalog_pb2 import Import, StoreExport
from tests.photos import photo

SHAPE, COLOUR = 0, 1
SHAPES, COLOURS = ("disc", "triangle", "bars"), ("red", "green", "blue")


def ids(*seeds):
    return [f"{s}-{c}-{seed}" for seed, s, c in itertools.product(seeds, SHAPES, COLOURS)]


def photo_of(item_id):
    shape, colour, seed = item_id.split("-")
    return photo(shape, colour, int(seed))


def product(item_id, tagged=True):
    shape, colour, _ = item_id.split("-")
    tags = [f"Shape:{shape}", f"colour:{colour}"] if tagged else []
    return NewItem(item_id, [photo_of(item_id)], tags=tags)


def simulated(among, count, by, annotator):
    rng, answers = random.Random(annotator), []
    while len(answers) < count:
        three = rng.sample(among, 3)
        own, near, far = (item_id.split("-")[by] for item_id in three)
        if own == near != far:
            answers.append(NewAnswer(*three, annotator))
    return answers


def upload_feed(client, item_ids):
    """A Shopify export and its photos, in a zip. Products of seed 3 have no tags, nor a type."""
    table = io.StringIO()
    rows = csv.writer(table)
    options = ["Option1 Name", "Option1 Value"]
    rows.writerow(["Handle", "Title", "Type", "Tags", "Variant SKU", "Image Src", *options])
    for number, item_id in enumerate(item_ids):
        shape, colour, seed = item_id.split("-")
        labels = [shape.title(), ", ".join(product(item_id).tags)] if seed != "3" else ["", ""]
        variant = [f"00{number}", f"{item_id}.png", "Size", "S"]
        rows.writerow([item_id, f"Été {colour} {shape}", *labels, *variant])
        if number == 0:
            rows.writerow([item_id, "", "", "", "second", "disc-red-9.png", "", "M"])
    rows.writerow(["lost", "Without its photo", "", "", "", "lost.png", "Size", "S"])
    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(path := Path(folder, "shop.zip"), "w") as archive:
            archive.writestr("products_export.csv", table.getvalue())
            for item_id in [*item_ids, "disc-red-9"]:
                archive.writestr(f"{item_id}.png", photo_of(item_id))
        return client.feeds.upload(path)


def stock(client):
    """Does every everyday job in a new catalog, and returns the id of its store export."""
    wait, settle = client.operations.wait, client.operations.settle
    everything = ids(0, 1, 2, 3)
    client.catalogs.create(client.catalog)
    client.lenses.update(learn_from_tags=False)
    client.lenses.create("colour", "Which is closer in colour?", learn_from_tags=False)
    importing = client.feeds.import_upload(upload_feed(client, everything), source="store")
    assert client.operations.result(importing, Import).added == len(everything)
    client.items.ingest([NewItem(name, [photo_of("bars-blue-0")]) for name in ("007", "gone")])
    client.items.delete(["gone"])
    client.items.accept_tag("Sale", ["disc-red-0", "disc-red-1"])
    client.items.reject_tag("colour:green", ["disc-red-3", "bars-green-0"])
    client.items.rename_tag("shape:bars", "Shape:Stripes")
    client.tags.configure(precision=0.8)
    settle()

    colour = client.using(lens="colour")
    colour.answers.add(simulated(everything, 40, COLOUR, "first"))
    colour.answers.add(simulated(everything, 10, COLOUR, "second"))
    choices = zip(colour.answers.questions(3, "third"), ("a", "b", "tie"), strict=True)
    given = [colour.answers.give(question.id, choice) for question, choice in choices]
    colour.answers.undo(given[0].id)
    wait(colour.metrics.train(promote=True))
    settle()
    _shape_tree(client)
    settle()

    wait(client.search.find_duplicates())
    client.search.dismiss_duplicates(["007", "bars-blue-0"])
    exporting = client.feeds.export_store(categories=True, published=True, remove_rejected=True)
    return client.operations.result(exporting, StoreExport).id


def _shape_tree(client):
    """Every kind of edit, some of them after publishing."""
    tree = client.tree
    tree.rename(tree.node().children[0].id, "Études")
    picks = tree.move_items(ids(0)[:6], "root", new="Picks").node_id
    tree.split(picks, 2, nest=True)
    tree.pin(picks)
    tree.publish()
    first, second = (
        tree.move_items([item_id], "root", new=item_id).node_id for item_id in ids(1)[-2:]
    )
    merged = tree.merge([first, second], "Merged").node_id
    tree.move_node(merged, picks)
    tree.rename(merged, "Taken back")
    tree.undo()


def stock_rarities(client):
    """What few shops use: networks as metrics, the paper's tagger and the text model."""
    wait, everything = client.operations.wait, ids(0, 1)
    client.catalogs.create(client.catalog)
    client.lenses.update(learn_from_tags=False)
    client.lenses.create("network", "Which has the same shape?", learn_from_tags=False)
    client.tags.configure(method="2pknn-ml")
    client.items.ingest(map(product, everything))
    client.operations.settle()
    for lens, method in (("default", "finetune"), ("network", "resnet20")):
        of_lens = client.using(lens=lens)
        of_lens.answers.add(simulated(ids(0)[:6], 4, SHAPE, "first"))
        wait(of_lens.metrics.train(method, promote=True, epochs=1))
    client.operations.settle()
    wait(client.tags.suggest_from_words(["red", "disc"]))
    wait(client.tree.name_from(SHAPES))
    client.operations.settle()
