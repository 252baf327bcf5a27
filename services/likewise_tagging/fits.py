"""What runs in a child process: fitting and measuring a tagger."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from likewise_core.arrays import Progress
from likewise_core.tagging.evaluation import evaluate
from likewise_core.tagging.storage import dump_tagger
from likewise_core.tagging.tagger import FEWEST_TAGGED_ITEMS, Tagger, fit_tagger
from likewise_core.tagging.terms import ItemTags
from likewise_runtime.storage.features import FeatureRows

Items = Mapping[str, ItemTags]


@dataclass(frozen=True)
class Fitted:
    """Empty when there was too little to learn from."""

    precisions: dict[str, list[list[float]]] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    """Fields of the Tagger message."""


def is_enough(items: Items) -> bool:
    return sum(bool(tags.carried) for tags in items.values()) >= FEWEST_TAGGED_ITEMS


def _rows(located: FeatureRows, items: Items) -> FeatureRows:
    return located.subset([located.row_of[i] for i in items if i in located.row_of])


def _fit(progress: Progress, located: FeatureRows, items: Items, method: str) -> Tagger | None:
    rows = _rows(located, items)
    return fit_tagger(
        rows.encoders, rows.blocks(), {i: items[i] for i in rows.ids}, method, progress
    )


def fit(progress: Progress, located: FeatureRows, items: Items, method: str, key: str) -> Fitted:
    """Stores the tagger under `key`."""
    tagger = _fit(progress, located, items, method)
    if tagger is None:
        return Fitted()
    located.blobs.put(key, dump_tagger(tagger))
    summary = {
        "tag_count": len(tagger.tags),
        "reference_count": len(tagger.reference_ids),
        "single_valued_facets": list(tagger.annotations.single_facets),
    }
    return Fitted(dict(zip(tagger.tags, tagger.curves.tolist(), strict=True)), summary)


def measure(
    progress: Progress,
    located: FeatureRows,
    items: Items,
    held: Items,
    method: str,
    precision: float,
) -> dict[str, Any]:
    """Fields of the TaggerEvaluation message."""
    tagger, rows = _fit(progress, located, items, method), _rows(located, held)
    if tagger is None or not rows:
        return {}
    scores = tagger.score(tagger.embed(rows.blocks()))
    found = evaluate(tagger, scores, [held[item_id] for item_id in rows.ids], precision)
    return {
        "training_count": len(tagger.reference_ids),
        "held_out_count": len(rows),
        "tags_per_item": found.tags_per_item,
        "tag_count": found.tag_count,
        **asdict(found.annotation),
        **asdict(found.ranking),
        **{f"auto_{name}": value for name, value in asdict(found.automatic).items()},
    }
