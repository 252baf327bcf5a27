"""Look-alikes and typed search on the marketplace, through the running services."""

import argparse
import io
import re
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.annotators import SimulatedAnnotator
from benchmarks.data import CACHE, catalog_rows
from benchmarks.reporting import print_header, print_row
from likewise import Client, NewItem
from likewise.answers import NewAnswer
from likewise_cli.system import System
from likewise_runtime.settings import Settings

NAME = "marketplace"
NEAREST = 5
WITHOUT_PHOTOS = 0.3
ANSWERS = 1000


class Marketplace:
    """Kinds and brands are only scored: the services get photos, titles and descriptions."""

    def __init__(self, data: Path, queries: int) -> None:
        self.rows = {row["id"]: row for row in catalog_rows(NAME, data)}
        self.photos = {item: data / NAME / row["image"] for item, row in self.rows.items()}
        rng, ids = np.random.default_rng(0), list(self.rows)
        self.asked = rng.permutation(ids)[:queries].tolist()
        self.bare = set(rng.permutation(ids)[: round(WITHOUT_PHOTOS * len(ids))].tolist())

    def ingest(self, client: Client, *, words: bool, bare: set[str]) -> Client:
        client = client.using(catalog=f"run-{uuid.uuid4().hex[:8]}")
        client.catalogs.create(client.catalog)
        items = (
            NewItem(
                item,
                [] if item in bare else [self.photos[item]],
                title=row["title"] if words else "",
                description=row["description"] if words else "",
            )
            for item, row in self.rows.items()
        )
        client.items.ingest(items, without_photos=True)
        client.operations.settle()
        assert client.search.index().item_count == len(self.rows)
        return client

    def teach(self, client: Client) -> None:
        rng, ids = np.random.default_rng(0), list(self.rows)
        kinds = np.array([[row["department"], row["kind"]] for row in self.rows.values()])
        asked = np.array([rng.choice(len(ids), 3, replace=False) for _ in range(ANSWERS)])
        given = SimulatedAnnotator(kinds, rng)(asked).triplets.tolist()
        client.answers.add(NewAnswer(*(ids[row] for row in rows)) for rows in given)
        client.operations.wait(client.metrics.train(promote=True))
        client.operations.settle()

    def own_photo(self, item: str) -> bytes:
        """Scaled and compressed again, as a photo that comes back from a shop's page is."""
        image, file = Image.open(self.photos[item]).convert("RGB"), io.BytesIO()
        image.resize((image.width * 4 // 5, image.height * 4 // 5)).save(file, "JPEG", quality=80)
        return file.getvalue()

    def same_kind(self, found: dict[str, list[str]]) -> float:
        """Among the nearest others. A query's own item does not count."""
        return np.mean(
            [
                self.rows[other]["kind"] == self.rows[item]["kind"]
                for item, others in found.items()
                for other in [other for other in others if other != item][:NEAREST]
            ]
        )


def _ids(matches: Sequence) -> list[str]:
    return [match.item_id for match in matches]


def _own_first(found: dict[str, list[str]]) -> float:
    return np.mean([others[0] == item for item, others in found.items()])


def lookalikes(shop: Marketplace, client: Client, name: str, *, words: bool = True) -> None:
    similar, count = client.search.similar, NEAREST + 1
    by_item = {item: _ids(similar(item, NEAREST)) for item in shop.rows}
    by_photo = {item: _ids(similar(shop.own_photo(item), count)) for item in shop.asked}
    pictured = {i: found for i, found in by_photo.items() if client.items.get(i).image_hashes}
    figures = [shop.same_kind(by_item), shop.same_kind({i: by_item[i] for i in shop.bare})]
    figures += [shop.same_kind(by_photo), _own_first(pictured)]
    if words:
        titles = {item: shop.rows[item]["title"] for item in shop.asked}
        by_title = {item: _ids(similar(text=title, limit=count)) for item, title in titles.items()}
        figures += [shop.same_kind(by_title), _own_first(by_title)]
    print_row(name, figures)


def typed(shop: Marketplace, name: str, search: Callable[[str], list[str]]) -> None:
    """Each figure is the share of the first results that are right, up to as many as there are."""
    rows = shop.rows.values()
    codes = [
        (word, row["id"])
        for row in rows
        for word in set(re.findall(r"\b(?=\S*\d)(?=\S*[A-Z])[\w-]{5,}", row["title"]))
    ]
    uses = Counter(word.lower() for word, _ in codes)
    numbers = {word: {item} for word, item in codes if uses[word.lower()] == 1}
    retyped = {re.sub("[-_]", "", word).lower(): items for word, items in numbers.items()}
    groups = [{}, {}]
    for group, column in zip(groups, ("kind", "brand"), strict=True):
        for row in filter(lambda row, column=column: row[column], rows):
            group.setdefault(row[column].lower(), set()).add(row["id"])

    def score(truths: dict[str, set[str]]) -> float:
        shares = (
            len(right.intersection(search(text)[:most])) / most
            for text, right in truths.items()
            for most in [min(NEAREST, len(right))]
        )
        return np.mean(list(shares))

    print_row(name, [score(truths) for truths in (*groups, numbers, retyped)])


def tf_idf(shop: Marketplace) -> Callable[[str], list[str]]:
    vectorizer, ids = TfidfVectorizer(sublinear_tf=True), list(shop.rows)
    texts = vectorizer.fit_transform(f"{r['title']} {r['description']}" for r in shop.rows.values())

    def search(text: str) -> list[str]:
        scores = (texts @ vectorizer.transform([text]).T).toarray().ravel()
        return [ids[row] for row in np.argsort(-scores)[:NEAREST] if scores[row]]

    return search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--queries", type=int, default=300, help="how many by photo and by title")
    parser.add_argument("--home", type=Path, default=CACHE.parent / "lookalikes")
    options = parser.parse_args()
    shop = Marketplace(options.data, options.queries)
    with System(Settings(home=options.home)) as system, Client(system.address) as client:
        # An earlier run's catalogs hold their features in the cache until this run has its own.
        earlier = [c.name for c in client.catalogs.list() if c.name.startswith("run-")]
        print_header(
            *("Catalog", "By item", f"The {WITHOUT_PHOTOS:.0%}"),
            *("By photo", "Own item first", "By title", "Own item first"),
        )
        lookalikes(shop, shop.ingest(client, words=False, bare=set()), "Photos alone", words=False)
        for name, bare in (("Photos and words", set()), ("The 30% without a photo", shop.bare)):
            catalog = shop.ingest(client, words=True, bare=bare)
            lookalikes(shop, catalog, name)
            shop.teach(catalog)
            lookalikes(shop, catalog, f"... after {ANSWERS:,} simulated answers")
        print_header("Typed search", "Kind", "Brand", "Model number", "Without its dashes")
        typed(shop, "TF-IDF", tf_idf(shop))
        typed(shop, "Likewise", lambda text: _ids(catalog.search.text(text, NEAREST)))
        for name in earlier:
            client.catalogs.delete(name)


if __name__ == "__main__":
    main()
