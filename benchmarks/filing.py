"""Filing blank categories and finding wrong ones, with 30% blank and 5% replaced at random."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from benchmarks.data import catalog_rows
from benchmarks.reporting import arguments, print_header, print_row
from benchmarks.shelves import ROWS, TRUTH, Shelf, shelf
from likewise_core.sorting.labels import NOWHERE, Labels
from likewise_core.sorting.placer import fit_placer

BLANK, WRONG = 0.3, 0.05


def damaged(kinds: np.ndarray, seed: int) -> np.ndarray:
    rng, count = np.random.default_rng(seed), kinds.max() + 1
    ends = round(BLANK * len(kinds)), round((BLANK + WRONG) * len(kinds))
    blank, wrong, _ = np.split(rng.permutation(len(kinds)), ends)
    given = kinds.copy()
    given[wrong] = (kinds[wrong] + rng.integers(1, count, len(wrong))) % count
    given[blank] = NOWHERE
    return given


def filed(catalog: Shelf, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's kind and confidence. The shop's categories are those that some item is given."""
    blank, present = given == NOWHERE, np.unique(given[given != NOWHERE])
    labels = Labels.of(np.where(blank, NOWHERE, np.searchsorted(present, given)))
    names = catalog.names and {name: block[present] for name, block in catalog.names.items()}
    guesses = fit_placer(catalog.pool(), labels, len(present), names)[1]
    return np.append(present, NOWHERE)[guesses.leaves], guesses.confidence


def placer(catalog: Shelf, given: np.ndarray, seed: int) -> list[float]:
    blank, (leaves, confidence) = given == NOWHERE, filed(catalog, given)
    right = leaves == catalog.kinds
    wrong = given[~blank] != catalog.kinds[~blank]
    doubted = np.argsort(confidence[~blank])[: wrong.sum()]
    return [right[blank].mean(), wrong[doubted].mean(), new_kinds(catalog, given, seed)]


def new_kinds(catalog: Shelf, given: np.ndarray, seed: int) -> float:
    """Three kinds of 15 to 119 items lose all their labels: the share of them left in no leaf."""
    sizes = np.bincount(catalog.kinds)
    eligible = np.flatnonzero((sizes >= 15) & (sizes < 120))
    hidden = np.random.default_rng(seed).choice(eligible, 3, replace=False)
    is_new = np.isin(catalog.kinds, hidden)
    leaves = filed(catalog, np.where(is_new | np.isin(given, hidden), NOWHERE, given))[0]
    return float(np.mean(leaves[is_new] == NOWHERE))


def baseline(texts: list[str], kinds: np.ndarray, given: np.ndarray) -> float:
    terms, blank = TfidfVectorizer(sublinear_tf=True).fit_transform(texts), given == NOWHERE
    return LinearSVC().fit(terms[~blank], given[~blank]).score(terms[blank], kinds[blank])


def main() -> None:
    options = arguments(__doc__)
    for name in TRUTH:
        catalog, rows = shelf(name, options.data), catalog_rows(name, options.data)[ROWS]
        texts = [f"{row['title']} {row.get('description', '')}" for row in rows]
        feeds = [damaged(catalog.kinds, seed) for seed in range(options.seeds)]
        print_header(name, "Blanks filed rightly", "Wrong ones found", "New kinds kept out")
        for title, seen in (("Placer", catalog), ("Placer, photos alone", catalog.photos_alone())):
            print_row(title, [placer(seen, given, seed) for seed, given in enumerate(feeds)])
        print_row("TF-IDF and a linear SVM", [[baseline(texts, catalog.kinds, g)] for g in feeds])


if __name__ == "__main__":
    main()
