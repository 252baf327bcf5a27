"""Corel-5K: the 2012 paper's taggers and the default, by all the paper's measures."""

import numpy as np

from benchmarks.tagged import PAPER_METHODS, Split, load, parser, percents, print_header, print_row
from likewise_core.tagging.scores import (
    annotation_scores,
    ranking_scores,
    recall_by_frequency,
    top_k,
)

ASSIGNED = 5
COMMONEST = 20
REMOVED = (0.2, 0.4, 0.6)


def all_taggers(split: Split, tag_sets: list[frozenset[str]]) -> dict[str, tuple[np.ndarray, ...]]:
    """Each tagger's scores, and the tags that it assigns."""
    scores = {label: split.paper_scores(name, tag_sets) for name, label in PAPER_METHODS.items()}
    results = {label: (found, top_k(found, ASSIGNED)) for label, found in scores.items()}
    tagger, found = split.default(tag_sets)
    best = tagger.vocabulary.best(found, ASSIGNED)
    return results | {
        "default": (split.widened(found, tagger.tags), split.widened(best, tagger.tags))
    }


def main() -> None:
    split = load("corel5k", lambda row: row["tags"].split("|"), parser(__doc__).parse_args())
    results = all_taggers(split, split.training_tags)
    print_header("Tagger", "P", "R", "F1", "N+", "R, rarer half", "R, commoner half")
    for label, (_, assigned) in results.items():
        found = annotation_scores(split.truth, assigned)
        halves = recall_by_frequency(split.truth, assigned, split.frequency)
        means = percents(found.precision, found.recall, found.f1)
        print_row(label, *means, found.n_plus, *percents(*halves))

    common = np.argsort(-split.frequency)[:COMMONEST]
    print_header("Tagger", "One-error", "Coverage", "Average precision")
    for label, (scores, _) in results.items():
        found = ranking_scores(split.truth[:, common], scores[:, common])
        print_row(
            label, *(f"{x:.3f}" for x in (found.one_error, found.coverage, found.average_precision))
        )

    print_header("AUC with training tags removed", *results)
    rng = np.random.default_rng(0)
    for share in (0, *REMOVED):
        if share:
            kept = [
                frozenset(t for t in sorted(tags) if rng.random() >= share)
                for tags in split.training_tags
            ]
            results = all_taggers(split, kept)
        areas = [ranking_scores(split.truth, scores).auc for scores, _ in results.values()]
        print_row(f"{share:.0%}", *percents(*areas))


if __name__ == "__main__":
    main()
