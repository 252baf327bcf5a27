"""Fashion products: five facets from photos and from titles, automatic tags, and wrong tags."""

import numpy as np

from benchmarks.tagged import PAPER_METHODS, Split, load, parser, percents, print_header, print_row
from likewise_core.tagging.evaluation import automatic_scores
from likewise_core.tagging.labels import label_matrix
from likewise_core.tagging.scores import annotation_scores, top_k
from likewise_core.tagging.selection import LEAST_DOUBT
from likewise_core.tagging.terms import facet_of
from likewise_core.tagging.thresholds import FEWEST_EXAMPLES

FACETS = ("gender", "family", "type", "colour", "usage")
TARGETS = (0.8, 0.9, 0.95)
SPOILED = 0.05


def one_kernel_ridge(split: Split) -> np.ndarray:
    """Facets hidden from it, so that one kernel serves all tags; scores not calibrated."""
    tagger, _ = split.default(
        [frozenset(t.replace(":", "=", 1) for t in s) for s in split.training_tags]
    )
    scorer, own = tagger.experts[0].scorer, np.full(len(split.test_tags), -1)
    [fitted] = scorer.raw_scores(scorer.embed(split.test), own)
    return split.widened(fitted, [tag.replace("=", ":", 1) for tag in tagger.tags], -np.inf)


def best_single_threshold(truth: np.ndarray, scores: np.ndarray, target: float) -> float:
    """The recall of the threshold that is best in hindsight, on the test rows themselves."""
    right = np.cumsum(truth.ravel()[np.argsort(-scores, axis=None)])
    return right[right >= target * np.arange(1, len(right) + 1)].max(initial=0) / truth.sum()


def print_doubts(split: Split) -> None:
    """Some training tags are swapped for another item's value of the same facet."""
    rng = np.random.default_rng(0)
    by_facet = {f: [t for s in split.training_tags for t in s if facet_of(t) == f] for f in FACETS}

    def spoil(tag: str) -> str:
        values = by_facet[facet_of(tag)]
        return values[rng.integers(len(values))] if rng.random() < SPOILED else tag

    spoiled = [frozenset(map(spoil, sorted(tags))) for tags in split.training_tags]
    tagger, _ = split.default(spoiled)
    doubt = tagger.vocabulary.doubt(
        tagger.score(tagger.embed(split.training), tagger.reference_ids)
    )
    given = label_matrix(spoiled, tagger.tags).toarray() > 0
    wrong = given & (label_matrix(split.training_tags, tagger.tags).toarray() == 0)
    queue = wrong[given][np.argsort(-doubt[given])][: (doubt[given] >= LEAST_DOUBT).sum()]
    print_header("Swapped tags", "Queue", "Swapped among its first 100", "Among all of it", "Found")
    shares = queue[:100].mean(), queue.mean(), queue.sum() / wrong.sum()
    print_row(wrong.sum(), len(queue), *percents(*shares))


def print_photos(split: Split) -> None:
    baselines = {label: split.paper_scores(name) for name, label in PAPER_METHODS.items()}
    baselines["kernel ridge, one kernel"] = one_kernel_ridge(split)
    assigned = {label: top_k(scores, len(FACETS)) for label, scores in baselines.items()}
    tagger, scores = split.default()
    assigned["default"] = split.widened(tagger.vocabulary.best(scores, len(FACETS)), tagger.tags)
    print_header("Tagger", "P", "R", "F1", "N+", "Share of true tags found")
    for label, chosen in assigned.items():
        found, pooled = (
            annotation_scores(split.truth, chosen),
            automatic_scores(split.truth, chosen),
        )
        means = percents(found.precision, found.recall, found.f1)
        print_row(label, *means, found.n_plus, *percents(pooled.recall))

    hindsight = "True tags found by kernel ridge's best single threshold"
    print_header("Target", "Precision of automatic tags", "True tags found", hindsight)
    for target in TARGETS:
        automatic = split.widened(
            tagger.automatic(split.embedded(tagger), scores, target), tagger.tags
        )
        found = automatic_scores(split.truth, automatic)
        single = best_single_threshold(split.truth, baselines["kernel ridge, one kernel"], target)
        print_row(f"{target:.0%}", *percents(found.precision, found.recall, single))

    print_header("Scores from", "Pairs", "Mean score", "Share right")
    wide = split.widened(scores, tagger.tags)
    for low, high in zip((0.1, 0.3, 0.5, 0.7, 0.9), (0.3, 0.5, 0.7, 0.9, 1.1), strict=True):
        inside = (wide >= low) & (wide < high)
        print_row(low, inside.sum(), *percents(wide[inside].mean(), split.truth[inside].mean()))
    print_doubts(split)


def print_titles(split: Split) -> None:
    """One tagger, fitted on photos and titles, meets test rows with both and with one."""
    tagger, _ = split.default()
    rare = split.frequency < FEWEST_EXAMPLES
    automatic = "Automatic at 90%: right", "True tags found", "Rare tags: automatic", "right"
    print_header("Test rows have", "F1", *automatic, "Scores from 0.5: mean", "right")
    ways = {
        "photo and title": split,
        "a title": split.only("words"),
        "a photo": split.only("photo"),
    }
    for label, rows in ways.items():
        embedded = rows.embedded(tagger)
        scores = tagger.score(embedded)
        assigned = split.widened(tagger.vocabulary.best(scores, len(FACETS)), tagger.tags)
        chosen = split.widened(tagger.automatic(embedded, scores, 0.9), tagger.tags)
        every, few = (
            automatic_scores(split.truth[:, c], chosen[:, c]) for c in (slice(None), rare)
        )
        wide = split.widened(scores, tagger.tags)
        print_row(
            label,
            *percents(annotation_scores(split.truth, assigned).f1, every.precision, every.recall),
            few.count,
            *(percents(few.precision) if few.count else [""]),
            *percents(wide[wide >= 0.5].mean(), split.truth[wide >= 0.5].mean()),
        )


def tags_of(row: dict[str, str]) -> frozenset[str]:
    return frozenset(f"{facet}:{row[facet]}".casefold() for facet in FACETS if row[facet])


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--only", choices=["photos", "titles"])
    arguments = options.parse_args()
    if arguments.only != "titles":
        print_photos(load("fashion-products", tags_of, arguments))
    if arguments.only != "photos":
        print_titles(load("fashion-products", tags_of, arguments, words=True))


if __name__ == "__main__":
    main()
