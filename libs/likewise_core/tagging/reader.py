"""Reads products' words for the tags of a vocabulary, minding the phrases that misled before."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from likewise_core.arrays import Ints
from likewise_core.tagging.mentions import Lexicon, Mention
from likewise_core.tagging.selection import Vocabulary
from likewise_core.tagging.statements import cases_of, standing, weight_of_absence
from likewise_core.tagging.terms import ItemTags, Wording, facet_of

_FEWEST_MISSES = 4
_MISSES_PER_HIT = 1.5


@dataclass(frozen=True)
class Reader:
    vocabulary: Vocabulary
    misleading: frozenset[str] = frozenset()
    """Phrases in which a value is mostly not the product's, such as a brand or boilerplate."""

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.vocabulary.tags)

    def mentions(self, wording: Wording) -> list[Mention]:
        return _credible(self._lexicon.mentions(wording), self.misleading)

    def cases(self, wordings: Sequence[Wording]) -> Ints:
        """[item, tag]: see `Case`."""
        return cases_of([self.mentions(w) if w else None for w in wordings], self.vocabulary)

    def bearing_on(self, tag: str, wording: Wording) -> list[Mention]:
        """The mention that counts for the tag itself, and those of rival values that are stated."""
        facet = facet_of(tag)
        single = facet in self.vocabulary.single_facets
        found = [
            mention
            for other, mention in standing(self.mentions(wording)).items()
            if other == tag or (single and facet_of(other) == facet and mention.verdict == "stated")
        ]
        return sorted(found, key=lambda mention: mention.tag != tag)


def fit_reader(
    vocabulary: Vocabulary, items: Sequence[ItemTags], wordings: Sequence[Wording]
) -> tuple[Reader, Ints]:
    """Also returns these items' cases."""
    plain = Reader(vocabulary)
    mentions = [plain.mentions(wording) if wording else None for wording in wordings]
    absence = dict(zip(vocabulary.tags, weight_of_absence(vocabulary.examples), strict=True))
    slot_of = {vocabulary.tags[c]: f for f, columns in vocabulary.rivals.items() for c in columns}
    hits: Counter[str] = Counter()
    misses: dict[str, float] = defaultdict(float)
    for item, found in zip(items, mentions, strict=True):
        answered = set(map(facet_of, item.carried))
        stated = [mention for mention in found or () if mention.verdict == "stated"]
        # The second colour of a title is seldom the tag, whatever phrase it stands in.
        first = {slot_of.get(m.tag, m.tag): m for m in reversed(stated) if m.in_title}
        judged = [*first.values(), *(m for m in stated if not m.in_title)]
        for tag, phrase in {(m.tag, phrase) for m in judged for phrase in m.phrases}:
            facet = facet_of(tag)
            if tag in item.carried:
                hits[phrase] += 1
            elif tag in item.rejected or (facet in answered and facet in vocabulary.single_facets):
                misses[phrase] += 1
            elif facet in answered:
                misses[phrase] += absence.get(tag, 0)
    misleading = frozenset(
        phrase
        for phrase, count in misses.items()
        if count >= max(_FEWEST_MISSES, _MISSES_PER_HIT * hits[phrase])
    )
    kept = [None if found is None else _credible(found, misleading) for found in mentions]
    return Reader(vocabulary, misleading), cases_of(kept, vocabulary)


def _credible(mentions: list[Mention], misleading: frozenset[str]) -> list[Mention]:
    return [m for m in mentions if m.verdict != "stated" or misleading.isdisjoint(m.phrases)]
