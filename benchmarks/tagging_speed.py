"""Tagging a large catalog with many labels, against 2PKNN as a plain loop. Synthetic features."""

import argparse
import resource

import numpy as np
from scipy import sparse

from benchmarks.tagged import percents, print_header, print_row
from benchmarks.timing import timed
from likewise_core.encoders import RELEASED, blocks_of
from likewise_core.tagging.distance import Block, References, take
from likewise_core.tagging.neighbour_scorer import K1
from likewise_core.tagging.population import Labels, Population
from likewise_core.tagging.references import choose_references
from likewise_core.tagging.scores import annotation_scores, top_k
from likewise_core.tagging.tagger import fit_tagger
from likewise_core.tagging.terms import ItemTags
from likewise_core.tagging.two_pass import SemanticGroups, two_pass_scores

MAIN = RELEASED[0].main
TAGS_PER_ITEM = 3
DECAY = 10.0
BATCH = 128


def synthetic(items: int, labels: int) -> tuple[dict[str, np.ndarray], sparse.csr_array]:
    """Each label is a direction; an item is its labels' sum plus noise. Frequencies follow Zipf."""
    rng = np.random.default_rng(0)
    odds = 1 / np.arange(10, labels + 10)
    drawn = rng.choice(labels, (items, TAGS_PER_ITEM), p=odds / odds.sum())
    places = np.repeat(np.arange(items), TAGS_PER_ITEM), drawn.ravel()
    truth = sparse.csr_array(
        (np.ones(drawn.size, np.float32), places), shape=(items, labels)
    ).sign()
    features = {}
    for block in blocks_of(RELEASED):
        name, size = block.name, block.width
        rows = truth @ rng.standard_normal((labels, size), np.float32)
        rows += 2 * rng.standard_normal((items, size), np.float32)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        features[name] = rows if block.form == "unit" else rows**2
    return features, truth


def plain_loop(queries: np.ndarray, vectors: np.ndarray, truth: sparse.csr_array):
    """Yields each query's scores. Norms and each label's items are worked out beforehand."""
    norms = (vectors**2).sum(axis=1)
    by_label = truth.tocsc()
    members = np.split(by_label.indices, by_label.indptr[1:-1])
    yield None
    for query in queries:
        distances = norms - 2 * (vectors @ query) + query @ query
        nearest = [m[np.argpartition(distances[m], K1)[:K1]] if len(m) > K1 else m for m in members]
        union = np.unique(np.concatenate(nearest))
        weights = np.exp(-DECAY * distances[union])
        yield weights @ truth[union] / weights.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used")
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=1000)
    parser.add_argument("--queries", type=int, default=2048)
    parser.add_argument("--loop-queries", type=int, default=200)
    arguments = parser.parse_args()
    count = arguments.items
    features, labels = synthetic(count + arguments.queries, arguments.labels)
    known, new = take(features, slice(count)), take(features, slice(count, None))
    truth, wanted = labels[:count], labels[count:].toarray() > 0
    batches = [take(new, slice(i, i + BATCH)) for i in range(0, arguments.queries, BATCH)]

    loop = plain_loop(new[MAIN.name][: arguments.loop_queries], known[MAIN.name], truth)
    next(loop)
    slow, slow_time = timed(lambda: np.array(list(loop)))

    size = MAIN.width
    references = References((Block(MAIN.name, "l2", size, 1.0, np.full(size, 1 / size)),), known)
    groups = SemanticGroups(truth)
    fast, fast_time = timed(
        lambda: np.vstack(
            [two_pass_scores(references.distances(b), groups, K1, DECAY) for b in batches]
        )
    )

    def fit():
        rows = np.split(truth.indices, truth.indptr[1:-1])
        tagged = {str(i): ItemTags(frozenset(map(str, row))) for i, row in enumerate(rows)}
        items, everyone = choose_references(tagged.items()), Labels.of(tagged.items)
        places = np.array(everyone.ids, int)
        population = Population(everyone, lambda some, _: take(known, places[some]))
        references = take(known, np.array(list(items), int))
        return fit_tagger(RELEASED, references, items, population=population)

    tagger, fit_time = timed(fit)
    best, default_time = timed(
        lambda: tagger.vocabulary.best(tagger.score(tagger.embed(new)), TAGS_PER_ITEM)
    )
    assigned = np.zeros_like(wanted)
    assigned[:, np.array(tagger.tags, int)] = best

    base = slow_time / len(slow)
    print(f"{count:,} tagged items, {arguments.labels:,} labels")
    print_header("Tagger", "ms an item", "Times as fast", f"F1 at {TAGS_PER_ITEM} tags")
    print_row("2PKNN, plain loop", f"{1000 * base:.2f}", 1, "")
    for label, seconds, chosen in (
        ("2PKNN, batched", fast_time, top_k(fast, TAGS_PER_ITEM)),
        ("default", default_time, assigned),
    ):
        each = seconds / arguments.queries
        f1 = annotation_scores(wanted, chosen).f1
        print_row(label, f"{1000 * each:.2f}", f"{base / each:.1f}", *percents(f1))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    gap = abs(fast[: len(slow)] - slow).max()
    print(f"\nBatched scores differ from the loop's by {gap:.1e} at most.")
    print(
        f"The default's fit took {fit_time:.1f} s. Peak memory, features included: {peak:.1f} GB."
    )


if __name__ == "__main__":
    main()
