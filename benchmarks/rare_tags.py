"""What the kernel's sample of references costs tags of each rarity, and what is won back."""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.products import tags_of
from benchmarks.tagged import percents, print_header, print_row
from likewise_core.encoders import RELEASED, blocks_of
from likewise_core.tagging.distance import take
from likewise_core.tagging.evaluation import automatic_scores
from likewise_core.tagging.labels import label_matrix
from likewise_core.tagging.population import Labels, Population
from likewise_core.tagging.references import MAX_REFERENCES, choose_references
from likewise_core.tagging.scores import annotation_scores
from likewise_core.tagging.tagger import fit_tagger
from likewise_core.tagging.terms import ItemTags

TAGS_PER_ITEM = 3
STRENGTH, NOISE = 0.2, 0.2
TEST_ITEMS = 6000
SMALL_SAMPLE = 300
"""It is to the 5,000 training rows what the real limit is to 100,000."""

TagSets = list[frozenset[str]]


def synthetic(real: data.Blocks, items: int, labels: int) -> tuple[data.Blocks, TagSets]:
    """Real photos' features with noise. Each tag moves the backbone's blocks a little, along the
    difference between two photos.
    """
    rng = np.random.default_rng(0)
    odds = np.arange(10, labels + 10) ** -1.4
    drawn = rng.choice(labels, (items, TAGS_PER_ITEM), p=odds / odds.sum())
    tag_sets = [frozenset(map(str, row)) for row in drawn]
    truth = label_matrix(tag_sets, list(map(str, range(labels))))
    count = len(real[RELEASED[0].main.name])
    photos, ends = rng.integers(count, size=items), rng.integers(count, size=(2, labels))
    features = {}
    for block in blocks_of(RELEASED):
        source = real[block.name]
        rows = source[photos]
        if block.form == "unit":
            rows += truth @ (STRENGTH * (source[ends[0]] - source[ends[1]]))
            rows += NOISE / block.width**0.5 * rng.standard_normal(rows.shape, np.float32)
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        features[block.name] = rows.astype(np.float16)
    return features, tag_sets


def compare(
    features: data.Blocks, tag_sets: TagSets, known: int, limit: int, edges: list[int], count: int
) -> None:
    """The first `known` rows teach, and each of the others is assigned `count` tags."""
    tags = sorted(frozenset().union(*tag_sets))
    labels = label_matrix(tag_sets, tags)
    truth, examples = labels[known:].toarray() > 0, labels[:known].sum(axis=0)
    bands = [np.searchsorted(edges, examples, "right") == n + 1 for n in range(len(edges))]
    columns = [
        f"F1, from {e:,} examples ({b.sum()} tags)" for e, b in zip(edges, bands, strict=True)
    ]
    print_header("Learns from", *columns, "Automatic: right", "found", "Fit, CPU s", "ms an item")

    def training():
        return ((str(row), ItemTags(tag_sets[row])) for row in range(known))

    everyone = Labels.of(training)
    rows = np.array(everyone.ids, int)
    population = Population(everyone, lambda some, _: take(features, rows[some]))
    ways = {f"{limit:,} references": (limit, None), "those and all items": (limit, population)}
    if known <= MAX_REFERENCES:
        ways["all items as references"] = MAX_REFERENCES, None
    for name, (room, others) in ways.items():
        start = time.process_time()
        items = choose_references(training(), room)
        references = take(features, np.array(list(items), int))
        tagger = fit_tagger(RELEASED, references, items, population=others)
        fitted = time.process_time()
        embedded = tagger.embed(take(features, slice(known, None)))
        scores = tagger.score(embedded, list(map(str, range(known, len(tag_sets)))))
        times = f"{fitted - start:.0f}", f"{1000 * (time.process_time() - fitted) / len(truth):.2f}"
        assigned, automatic = np.zeros((2, *truth.shape), bool)
        assigned[:, np.searchsorted(tags, tagger.tags)] = tagger.vocabulary.best(scores, count)
        automatic[:, np.searchsorted(tags, tagger.tags)] = tagger.automatic(embedded, scores, 0.9)
        found = automatic_scores(truth, automatic)
        f1s = [annotation_scores(truth[:, band], assigned[:, band]).f1 for band in bands]
        print_row(name, *percents(*f1s, found.precision, found.recall), *times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=1000)
    parser.add_argument("--only", choices=["real", "synthetic"])
    arguments = parser.parse_args()
    rows = data.catalog_rows("fashion-products", arguments.data)
    _, real = data.features("fashion-products", arguments.data)
    if arguments.only != "synthetic":
        is_test = [row["split"] != "train" for row in rows]
        order = np.argsort(is_test, kind="stable")
        tag_sets = [tags_of(rows[row]) for row in order]
        compare(take(real, order), tag_sets, is_test.count(False), SMALL_SAMPLE, [1, 15, 100], 5)
    if arguments.only != "real":
        features, tag_sets = synthetic(real, arguments.items + TEST_ITEMS, arguments.labels)
        edges = [1, 30, 100, 1000]
        compare(features, tag_sets, arguments.items, MAX_REFERENCES, edges, TAGS_PER_ITEM)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"\nPeak memory, features included: {peak:.1f} GB.")


if __name__ == "__main__":
    main()
