"""A category for each group and, where a group is mixed, for each of its products.

Words alone mislead: "Fragrances" are as like Home Fragrances as perfume. So a first pass finds
where the whole catalog, the groups that look alike and a product's own group lie in the list, and
a second pass takes that as its prior.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from likewise_core.arrays import Floats, Ints, Progress
from likewise_core.standards.categories import NONE, Standard
from likewise_core.standards.scores import Scorer

SAMPLE = 32
"""The products of a group that stand for it."""

_CATALOG_PRIOR = {1: 1.0}
_ALIKE_PRIOR = {2: 0.2, 3: 0.4, 9: 0.1}
_GROUP_PRIOR = {2: 0.3, 9: 0.6}
"""By level, the power of the share that lies under a category's ancestor there."""
_LEAST_SHARE = 0.01
_LEAST_GROUP_SHARE = 0.03
_LIKENESS_SHARPNESS = 8
_USUAL_SHARE = 1.0
_UNANIMOUS = 0.9
_LEAST_MENTION = 0.2
_ALTERNATIVES = 4


@dataclass(frozen=True)
class Products:
    titles: Sequence[str]
    sentences: Floats | None
    """Their stored vectors, if the catalog has a sentence model."""


@dataclass(frozen=True)
class Group:
    path: Sequence[str]
    size: int
    sample: Products
    look: Floats
    """A vector of length 1 that is near those of groups with similar products."""


@dataclass(frozen=True)
class Proposal:
    category: int
    """That of most products, or NONE if nothing speaks for any."""
    confidence: float
    alternatives: list[int]
    is_mixed: bool


class Mapper:
    def __init__(self, scorer: Scorer, groups: Sequence[Group], progress: Progress) -> None:
        self._scorer, self._standard, self._groups = scorer, scorer.standard, groups
        self._shares = np.zeros((len(groups), len(self._standard)), np.float32)
        for number, group in enumerate(groups):
            progress(number, len(groups))
            self._shares[number] = self._chances(group, group.sample, self._of_group(group)).mean(
                axis=0
            )
        self._shares = self._shares @ self._standard.lineage
        self._looks = np.array([group.look for group in groups])
        self._weights = np.sqrt([group.size for group in groups], dtype=np.float32)

    def proposal(self, number: int) -> Proposal:
        group = self._groups[number]
        texts = [*group.path, *group.sample.titles]
        if not self._scorer.has_model and self._scorer.mentions(texts).max() < _LEAST_MENTION:
            return Proposal(NONE, 0, [], is_mixed=False)
        chances = self._chances(group, group.sample, self._of_group(group) + self._prior(number))
        votes = Counter(self._choices(chances, chances.mean(axis=0)).tolist())
        category, count = votes.most_common(1)[0]
        mean = chances.mean(axis=0)
        ranked = [c for c, _ in votes.most_common()] + np.argsort(-mean)[:_ALTERNATIVES].tolist()
        others = [other for other in dict.fromkeys(ranked) if other != category]
        confidence = min(1.0, float((mean @ self._standard.lineage)[category]))
        is_mixed = count < _UNANIMOUS * len(chances)
        return Proposal(category, confidence, others[:_ALTERNATIVES], is_mixed)

    def categories(self, number: int, products: Products) -> Ints:
        """For any products of a mixed group."""
        group = self._groups[number]
        prior = self._of_group(group) + self._prior(number)
        usual = self._chances(group, group.sample, prior).mean(axis=0)
        return self._choices(self._chances(group, products, prior), usual)

    def _choices(self, chances: Floats, usual: Floats) -> Ints:
        """A product whose words say little, such as a bare model number, goes with its group."""
        return _likeliest(self._standard, chances + _USUAL_SHARE * usual)

    def _chances(self, group: Group, products: Products, prior: Floats) -> Floats:
        name = group.path[-1] if group.path else ""
        titles = [title or name for title in products.titles]
        scores = self._scorer.of_products(titles, products.sentences)
        chances: Floats = softmax(scores + prior, axis=1)
        return chances

    def _of_group(self, group: Group) -> Floats:
        return self._scorer.of_group(group.path, group.sample.titles)

    def _prior(self, number: int) -> Floats:
        prior = self._log_shares(self._shares[number] + _LEAST_GROUP_SHARE, _GROUP_PRIOR)
        others = self._weights.copy()
        others[number] = 0
        if others.any():
            likeness = np.exp(_LIKENESS_SHARPNESS * self._looks @ self._looks[number])
            for weights, powers in (
                (others, _CATALOG_PRIOR),
                (likeness * others**0.5, _ALIKE_PRIOR),
            ):
                shares = weights / weights.sum() @ self._shares
                prior += self._log_shares(shares + _LEAST_SHARE, powers)
        return prior

    def _log_shares(self, shares: Floats, powers: dict[int, float]) -> Floats:
        logs, standard = np.log(shares), self._standard
        total: Floats = np.sum([p * logs[standard.at_level(n)] for n, p in powers.items()], axis=0)
        return total


def _likeliest(standard: Standard, chances: Floats) -> Ints:
    """Follows the heaviest branch down, as long as it outweighs staying where it is."""
    chosen = []
    for own, below in zip(chances, chances @ standard.lineage, strict=True):
        category = NONE
        while len(children := standard.children[category]):
            child = int(children[below[children].argmax()])
            if category != NONE and below[child] < own[category]:
                break
            category = child
        chosen.append(category)
    return np.array(chosen, np.int64)
