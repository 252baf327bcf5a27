"""The few kinds of product that cover most of a group."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from likewise_core.hierarchy import _word_lists as lists
from likewise_core.hierarchy.terms import Noun, Quality, Terms, Vocabulary

Candidates = Sequence[Mapping[str, Noun]]
"""For each item, its nouns from one source."""

MOST = 0.7
"""The share of a group from which one thing can be said of all of it."""

_LEAST_SUPPORT = 0.25
_LEAST_WEIGHT = 0.3
_LEAST_GAIN, _LEAST_DEPARTMENT = 0.06, 0.22
_ENOUGH = (1.0, 0.75, 0.65)
"""For a first, second and third kind: the cover from which it is no longer added."""
_COMPOUND = 0.85
_LEAST_LISTED = 0.4
"""The share of a group whose nouns a standard taxonomy must have, to name the group."""


class Kind(NamedTuple):
    key: str
    text: str
    compound: str
    """`text`, narrowed by a word that nearly all of these products have."""


class Cover(NamedTuple):
    kinds: tuple[Kind, ...] = ()
    share: float = 0.0
    """Of the items that the source says anything about."""
    is_broad: bool = False

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(kind.key for kind in self.kinds)


class Group:
    """The sampled items of one node."""

    def __init__(
        self, items: Sequence[Terms], size: int, vocabulary: Vocabulary, is_leaf: bool = True
    ) -> None:
        self.items, self.size, self.is_leaf = items, size, is_leaf
        self._vocabulary, self._language = vocabulary, vocabulary.language

    @cached_property
    def listed(self) -> Cover:
        return self._cover([terms.listed for terms in self.items], self._as_written)

    @cached_property
    def tagged(self) -> Cover:
        return self._cover([terms.tags for terms in self.items], self._as_written, most=1)

    @cached_property
    def departments(self) -> Cover:
        if self.is_bare:
            return Cover()
        return (
            self._standard_branch(2)
            or self._usual_departments()
            or self._standard_branch(1)
            or Cover()
        )

    def _standard_branch(self, least_depth: int) -> Cover | None:
        """The deepest category of the standard taxonomy that holds most of the items."""
        listed, paths = self._vocabulary.standard.path, []
        for nouns in filter(None, self._likely_nouns):
            best = max(nouns.values(), key=lambda noun: noun.weight)
            paths.append(listed(best.compound) or listed(best.text))
        known = sum(map(bool, paths))
        held = Counter(path[:n] for path in paths for n in range(least_depth, len(path)))
        branch = max((b for b, count in held.items() if count >= MOST * known), key=len, default=())
        if not branch or known < _LEAST_LISTED * len(paths):
            return None
        return Cover((Kind(branch[-1], branch[-1], branch[-1]),), held[branch] / known, True)

    def _usual_departments(self) -> Cover | None:
        known = self._vocabulary.departments
        own: list[dict[str, Noun]] = []
        for nouns in filter(None, self._likely_nouns):
            best = max(nouns, key=lambda key: (key in known, nouns[key].weight))
            # An item of no known department counts against the cover, under a key of its own.
            own.append({known.get(best, str(len(own))): Noun("", 1 if best in known else 0)})
        cover = self._cover(own, lambda name: Kind(name, name, name), 2, _LEAST_DEPARTMENT)
        is_known = cover.kinds and cover.keys <= set(known.values())
        return cover._replace(is_broad=True) if is_known else None

    @cached_property
    def titled(self) -> Cover:
        return self._cover(self._likely_nouns, self._in_plural)

    @cached_property
    def _likely_nouns(self) -> Candidates:
        vocabulary = self._vocabulary
        seen = Counter(key for terms in self.items for key in terms.nouns)

        def weighed(key: str, noun: Noun) -> Noun:
            share = seen[key] / len(self.items)
            # A word that the rest of the catalog has as often is a brand or a slogan.
            typical = (2 * share / (share + vocabulary.share(key))) ** 0.5
            weight = max(noun.weight, 0.7 * vocabulary.usual_weight(key))
            return noun._replace(weight=weight * typical / (1 + vocabulary.is_product_line(key)))

        nouns = [{k: weighed(k, noun) for k, noun in terms.nouns.items()} for terms in self.items]
        return [{k: n for k, n in own.items() if n.weight >= _LEAST_WEIGHT} for own in nouns]

    def filed(self, without: frozenset[str] = frozenset()) -> Cover:
        """The deepest category that holds most of the items, or else a few that do together."""
        own = [{k: n for k, n in t.categories.items() if k not in without} for t in self.items]
        seen = Counter(key for categories in own for key in categories)
        filed = sum(bool(terms.categories) for terms in self.items)
        wide = self.wide_categories() - without
        depths = {key: noun.weight for categories in own for key, noun in categories.items()}
        deepest = max(sorted(wide), key=lambda key: (depths[key], seen[key]), default="")
        if deepest:
            own = [{k: n for k, n in c.items() if depths[k] >= depths[deepest]} for c in own]
            own = [{k: n for k, n in c.items() if k == deepest or deepest not in c} for c in own]
        cover = self._cover(own, self._as_written)
        return cover._replace(share=cover.share * sum(map(bool, own)) / max(1, filed))

    def wide_categories(self) -> set[str]:
        seen = Counter(key for terms in self.items for key in terms.categories)
        filed = sum(bool(terms.categories) for terms in self.items)
        return {key for key, count in seen.items() if count >= MOST * filed}

    @cached_property
    def qualities(self) -> dict[Quality, float]:
        """The share of the items that has each."""
        seen = Counter(quality for terms in self.items for quality in terms.qualities)
        return {quality: count / len(self.items) for quality, count in sorted(seen.items())}

    @cached_property
    def is_bare(self) -> bool:
        """Whether most of its titles have no noun at all."""
        return 2 * sum(map(bool, self._likely_nouns)) < len(self.items)

    def share_of(self, key: str) -> float:
        return sum(key in nouns for nouns in self._likely_nouns) / max(1, len(self.items))

    def share_with(self, compound: str) -> float:
        key = self._language.key(compound)
        having = (
            any(self._language.key(noun.compound) == key for noun in terms.nouns.values())
            for terms in self.items
        )
        return sum(having) / max(1, len(self.items))

    def _cover(
        self,
        items: Candidates,
        spell: Callable[[str], Kind],
        most: int = 3,
        least_gain: float = _LEAST_GAIN,
    ) -> Cover:
        left = [nouns for nouns in items if nouns]
        total, keys = len(left), []
        for enough in _ENOUGH[:most]:
            scores: dict[str, float] = defaultdict(float)
            counts = Counter(key for nouns in left for key in nouns)
            for nouns in left:
                for key, noun in nouns.items():
                    scores[key] += noun.weight
            # A word that only one of several items has describes that item, not the group.
            least = max(min(2, len(items)), least_gain * total)
            able = sorted(key for key in scores if counts[key] >= least)
            if not able or total - len(left) >= enough * total:
                break
            keys.append(max(able, key=scores.__getitem__))
            left = [nouns for nouns in left if keys[-1] not in nouns]
        if not keys or total < _LEAST_SUPPORT * len(items):
            return Cover()
        return Cover(tuple(map(spell, keys)), 1 - len(left) / total)

    def _as_written(self, key: str) -> Kind:
        sources = (source for t in self.items for source in (t.listed, t.categories, t.tags))
        text = _commonest([source[key].text for source in sources if key in source])
        is_listed = any(key in terms.listed for terms in self.items)
        # A folder's name is seldom meant for shoppers; one that the shop wrote out is.
        if not is_listed and (text.islower() or self._vocabulary.usual_weight(key) > 0.5):
            text = self._language.plural(text)
        text = self._language.cased(text) if text.islower() else text
        return Kind(key, text, text)

    def _in_plural(self, key: str) -> Kind:
        language = self._language
        having = [terms for terms in self.items if key in terms.nouns]
        text = self._vocabulary.spelling(key, having[0].nouns[key].text)
        text = language.cased(text.lower() if text.isupper() and len(text) > 2 else text)
        compounds = defaultdict(list)
        for terms in having:
            compounds[language.key(terms.nouns[key].compound)].append(terms)
        usual = max(compounds.values(), key=len)
        compound = _commonest([terms.nouns[key].compound for terms in usual])
        is_quality = bool(lists.QUALITIES & set(compound.casefold().split()))
        words = set(map(language.key, compound.split())) - {key}
        is_line = any(map(self._vocabulary.is_product_line, words))
        standard, share = self._vocabulary.standard, len(usual) / len(having)
        is_listed = share >= MOST and standard.path(compound)
        if not is_listed and (share < _COMPOUND or is_quality or is_line):
            compound = ""
        plurals = map(language.plural, (text, language.cased(compound) or text))
        return Kind(key, *map(standard.spelling, plurals))


def _commonest(texts: Sequence[str]) -> str:
    return Counter(sorted(texts)).most_common(1)[0][0]
