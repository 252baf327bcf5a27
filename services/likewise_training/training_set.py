"""What a lens can learn from now: a pool of items, and the judgments about them."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from likewise.v1 import triplets_pb2
from likewise_core.arrays import Bools
from likewise_core.encoders import Encoders
from likewise_core.learning import Judgments
from likewise_core.metric import POOL_SAMPLE
from likewise_core.metric.completion import reference_rows
from likewise_domain.answers import pool_of
from likewise_runtime.context import Context
from likewise_runtime.storage.features import FeatureRows
from likewise_training.networks import IMAGE_SIZES
from likewise_training.signature import Signature
from likewise_training.sources import READERS


@dataclass(frozen=True)
class TrainingSet:
    pool: FeatureRows
    judgments: Judgments
    stale_answers: int
    signature: Signature

    @property
    def present(self) -> list[Bools]:
        return _present(self.pool)

    def lack(self, method: str) -> str:
        """Why `method` cannot be trained, or nothing."""
        judgments = self.judgments
        if len(self.pool) < 3:
            return f"training needs three items with features, and there are {len(self.pool)}"
        decided = judgments.trained_on() & ~judgments.comparisons.ties
        if method in IMAGE_SIZES and decided.any():
            shown = (np.array(self.pool.hashes) != "")[judgments.comparisons.triplets[decided]]
            if not shown.all(axis=1).any():
                return f"{method} learns from photos, and no answer is about three items with one"
        if decided.any():
            return ""
        different = {frozenset(own) for own in judgments.labels() or () if own}
        if method == "default" and len(different) > 1:
            return ""
        lack = "there is nothing to learn from yet: answer or import some questions first"
        if left_out := len(judgments.answers) + self.stale_answers:
            lack += f" (the {left_out} so far are ties, held out, or about photos that have gone)"
        return lack


def gather(
    context: Context, catalog: str, lens: triplets_pb2.Lens, encoders: Encoders
) -> TrainingSet:
    sources = [reader(context, catalog, lens) for reader in READERS]
    named = set().union(*(source.items for source in sources))
    pool = pool_of(context, catalog, named, POOL_SAMPLE, encoders=encoders)
    readings = [source.read(pool) for source in sources]
    references = reference_rows(pool.encoders, _present(pool)) if len(pool) else np.zeros(0, bool)
    return TrainingSet(
        pool,
        Judgments.of([judgment for r in readings for judgment in r.judgments], len(pool)),
        sum(reading.stale_answers for reading in readings),
        Signature.of(
            photos=zip(pool.ids, pool.contents, strict=True),
            references=compress(pool.contents, references),
            settings=[(lens.method, lens.learn_from_tags)],
            **{kind: pieces for reading in readings for kind, pieces in reading.pieces.items()},
        ),
    )


def _present(pool: FeatureRows) -> list[Bools]:
    """For each encoder, the rows that have its input."""
    return [pool.has(encoder) for encoder in pool.encoders]
