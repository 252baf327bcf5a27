"""What titles and descriptions add to an untrained metric, with and without boilerplate."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.data import DEFAULTS, catalog_rows, features, word_features
from benchmarks.reporting import print_header, print_row
from likewise_core.metric.base import BackboneMetric

NEAREST = 5

# Likewise knows no Finnish or Turkish terms of sale.
BOILERPLATE = (
    (
        "Need it fast? Choose express at checkout and we will get it to you tomorrow. Changed your "
        "mind? No problem, you have 60 days. Follow us on Instagram for new arrivals."
    ),
    (
        "All items are carefully inspected and packed in our UK warehouse. Standard delivery "
        "takes 3-5 days. Import duties are the buyer's responsibility."
    ),
    (
        "Wir verschicken klimaneutral mit DHL. Ab 50 € ist der Versand kostenlos. Kauf auf "
        "Rechnung möglich. Bei Fragen sind wir gerne für Sie da."
    ),
    (
        "Expédié sous 48 h en point relais ou à domicile. Vous avez 14 jours pour changer d'avis. "
        "Paiement sécurisé en trois fois sans frais."
    ),
    "当店の商品はすべて正規品です。平日14時までのご注文は即日発送。沖縄・離島は別途送料がかかります。",
    "Ilmainen toimitus yli 60 euron tilauksiin. Toimitusaika on 2-4 arkipäivää.",
    "Kargo ücretsizdir. Siparişiniz 24 saat içinde kargoya verilir. 14 gün içinde iade edilir.",
)


def same_kind(vectors: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """For each item, the share of its nearest others that are of its kind."""
    closeness = vectors @ vectors.T
    np.fill_diagonal(closeness, -np.inf)
    return (kinds[np.argsort(-closeness)[:, :NEAREST]] == kinds[:, None]).mean(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    rows, photos = catalog_rows("marketplace", data), features("marketplace", data)[1]
    kinds = np.array([row["kind"] for row in rows])
    # The rules and weights were chosen on the first half.
    other_half = np.random.default_rng(0).permutation(len(rows))[len(rows) // 2 :]
    added = np.random.default_rng(1).choice(BOILERPLATE, len(rows)).tolist()
    titles, descriptions = ([row[column] for row in rows] for column in ("title", "description"))

    def report(name, encoders, blocks) -> None:
        with_photos = BackboneMetric((DEFAULTS.photo(), *encoders)).transform(photos | blocks)
        shares = same_kind(with_photos, kinds)
        figures = [shares.mean(), shares[other_half].mean()]
        if encoders:
            figures.append(same_kind(BackboneMetric(encoders).transform(blocks), kinds).mean())
        print_row(name, figures)

    print_header("Beside the photo", "All", "The other half", "Without the photo")
    report("Nothing", (), {})
    for name, texts in {
        "Titles": [""] * len(rows),
        "Titles and boilerplate": added,
        "Titles, boilerplate, descriptions": map("{} {}".format, added, descriptions),
        "Titles and descriptions": descriptions,
    }.items():
        encoders, blocks = word_features(list(zip(titles, texts, strict=True)))
        report(name, encoders, blocks)
    for encoder in encoders:
        report(f"... by the `{encoder.kind}` encoder alone", (encoder,), blocks)


if __name__ == "__main__":
    main()
