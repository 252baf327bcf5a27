"""What runs in a child process: fitting and measuring a tagger."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from likewise_core.arrays import Progress
from likewise_core.tagging.evaluation import evaluate
from likewise_core.tagging.population import Labels, Population
from likewise_core.tagging.storage import dump_tagger
from likewise_core.tagging.tagger import Tagger, fit_tagger
from likewise_core.tagging.terms import FEWEST_TAGGED_ITEMS, ItemTags, Wording
from likewise_runtime.storage.features import FeatureRows

Items = Mapping[str, ItemTags]


@dataclass(frozen=True)
class Examples:
    """Items in one order."""

    rows: FeatureRows
    items: Items
    wordings: list[Wording]
    """Empty unless the catalog reads words."""
    population: tuple[Labels, FeatureRows] | None = None
    """All tagged items, if the others are a sample."""

    @property
    def count(self) -> int:
        return len({*self.items, *(self.population[0].ids if self.population else ())})


@dataclass(frozen=True)
class Fitted:
    """Empty when there was too little to learn from."""

    precisions: dict[str, list[Any]] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    """Fields of the Tagger message."""


def is_enough(items: Items) -> bool:
    return sum(bool(tags.carried) for tags in items.values()) >= FEWEST_TAGGED_ITEMS


def _fit(progress: Progress, examples: Examples, method: str) -> Tagger | None:
    rows, population = examples.rows, None
    if examples.population:
        labels, located = examples.population
        population = Population(labels, lambda some, names: located.subset(some).blocks(names))
    return fit_tagger(
        rows.encoders,
        rows.blocks(),
        examples.items,
        method,
        progress,
        examples.wordings,
        population,
    )


def fit(progress: Progress, examples: Examples, method: str, key: str) -> Fitted:
    """Stores the tagger under `key`."""
    tagger = _fit(progress, examples, method)
    if tagger is None:
        return Fitted()
    examples.rows.blobs.put(key, dump_tagger(tagger))
    summary = {
        "tag_count": len(tagger.tags),
        "reference_count": examples.count,
        "single_valued_facets": list(tagger.annotations.single_facets),
        "inputs": [expert.reads for expert in tagger.experts],
    }
    return Fitted(dict(zip(tagger.tags, tagger.curves.tolist(), strict=True)), summary)


def measure(
    progress: Progress, training: Examples, test: Examples, method: str, precision: float
) -> dict[str, Any]:
    """Fields of the TaggerEvaluation message."""
    tagger = _fit(progress, training, method)
    if tagger is None or not test.items:
        return {}
    cases = tagger.reader.cases(test.wordings) if test.wordings else None
    embedded = tagger.embed(test.rows.blocks(), cases)
    found = evaluate(tagger, embedded, list(test.items.values()), precision)
    return {
        "training_count": training.count,
        "held_out_count": len(test.items),
        "tags_per_item": found.tags_per_item,
        "tag_count": found.tag_count,
        **asdict(found.annotation),
        **asdict(found.ranking),
        **{f"auto_{name}": value for name, value in asdict(found.automatic).items()},
    }
