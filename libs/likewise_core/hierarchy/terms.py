"""What a product's title, categories and tags say that it is, and what it is like."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from likewise_core.departments import Embed, departments_of
from likewise_core.hierarchy import _word_lists as lists
from likewise_core.hierarchy._languages import language_of
from likewise_core.hierarchy.standard_names import StandardNames
from likewise_core.standards.categories import Standard

_BREAK = re.compile(r"\s[-\u2013\u2014]+\s?|[-\u2013\u2014]\s|[;:|!。]")
_COMMA = re.compile("[,/+&、・]")
_CODE = re.compile(r"\S*_\S*")
_ASIDE = re.compile(r"[(\[【][^)\]】]*[)\]】]?")
_LONGEST_TITLE = 300
_LONGEST_TERM = 40
_LATER_PHRASE, _AFTER_LINK, _BUNDLE, _ENDING = 0.6, 0.15, 0.45, 0.9
_RANGE = 0.4
_MAKERS_FIRST = 0.3
_MOST_JUDGED = 600


class Wording(NamedTuple):
    """The words about one item."""

    title: str = ""
    brand: str = ""
    tags: tuple[str, ...] = ()
    categories: tuple[tuple[str, ...], ...] = ()
    listed: str = ""
    """The entry of a person's word list that fits the item's photo."""


class Noun(NamedTuple):
    text: str
    weight: float
    """How likely it is, by its place in the title, to be the product."""
    compound: str = ""
    """With the word that narrows it, as in "pizza cutter"."""


class Quality(NamedTuple):
    text: str
    is_audience: bool


@dataclass
class Terms:
    """An item's candidates for a name, by keys that ignore case, hyphens and plurals."""

    listed: dict[str, Noun] = field(default_factory=dict)
    categories: dict[str, Noun] = field(default_factory=dict)
    nouns: dict[str, Noun] = field(default_factory=dict)
    tags: dict[str, Noun] = field(default_factory=dict)
    qualities: set[Quality] = field(default_factory=set)
    maker: str = ""
    """Its brand or the word that stands where titles have one."""


class Vocabulary:
    """Reads items in the light of a sample of their catalog."""

    def __init__(
        self,
        sample: Sequence[Wording],
        embed: Embed | None = None,
        standard: Standard | None = None,
    ) -> None:
        self._embed = embed
        titles = [_plain(wording.title) for wording in sample if wording.title]
        self.language = language = language_of(titles)
        self._brands = {_plain(wording.brand).casefold() for wording in sample} - {""}
        firsts = [words[0] for title in titles if len(words := language.words(title)) > 1]
        strange = sum(not language.knows(w) or w.casefold() in self._brands for w in firsts)
        self._makers_first = not language.noun_first and strange > _MAKERS_FIRST * len(firsts) > 0
        self._terms: dict[Wording, Terms] = {}
        self._count = len(sample)
        self._seen: Counter[str] = Counter()
        self._weights: dict[str, float] = defaultdict(float)
        self._makers: dict[str, set[str]] = defaultdict(set)
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        self.is_titled = 4 * sum(bool(self.terms(w).nouns) for w in sample) > len(sample)
        """Whether its titles say what products are, as the names of camera files do not."""
        for terms in map(self.terms, sample):
            for key, noun in terms.nouns.items():
                self._seen[key] += 1
                self._weights[key] += noun.weight
                self._spellings[key][noun.text] += 1
                self._makers[key].add(terms.maker)
        nouns = (noun for terms in map(self.terms, sample) for noun in terms.nouns.values())
        phrases = (p for noun in nouns if noun.weight > _BUNDLE for p in (noun.text, noun.compound))
        self.standard = StandardNames(standard or Standard([], []), language, phrases)

    def terms(self, wording: Wording) -> Terms:
        if wording not in self._terms:
            self._terms[wording] = self._read(wording)
        return self._terms[wording]

    def share(self, key: str) -> float:
        """Of the catalog's titles, those that have this noun."""
        return self._seen[key] / self._count

    def spelling(self, key: str, otherwise: str) -> str:
        """The catalog's usual one, so that "Tshirts" does not stand beside "T-Shirts"."""
        return self._spellings[key].most_common(1)[0][0] if key in self._spellings else otherwise

    @cached_property
    def departments(self) -> dict[str, str]:
        """By the key of a noun. Without a word encoder there are none."""
        if self._embed is None:
            return {}
        likeliest = sorted(self._weights, key=lambda key: -self._weights[key])[:_MOST_JUDGED]
        keys = {
            self.spelling(key, ""): key
            for key in likeliest
            if self._weights[key] > 0 and key not in lists.BUNDLES
        }
        found = departments_of(list(keys), self.language.code, self._embed)
        return {keys[noun]: department for noun, department in found.items()}

    def is_product_line(self, key: str) -> bool:
        """Whether just one maker has this noun."""
        makers = self._makers.get(key, set())
        return len(makers) == 1 and "" not in makers

    def usual_weight(self, key: str) -> float:
        """Near 1 for "mug", and near 0 for "ceramic", which hardly ever ends a title."""
        return self._weights.get(key, 0) / (self._seen[key] + 1)

    def _read(self, wording: Wording) -> Terms:
        terms, key = Terms(), self.language.key
        if wording.listed:
            terms.listed[key(wording.listed)] = Noun(wording.listed, 1)
        self._read_title(terms, wording)
        for path in wording.categories:
            for depth, level in enumerate(path):
                self._read_label(terms, level, terms.categories, 1 + depth / 100)
        for tag in wording.tags:
            facet, colon, value = (part.strip() for part in tag.partition(":"))
            if not colon:
                self._read_label(terms, tag, terms.tags, 1)
            elif facet.casefold() in lists.KIND_FACETS:
                self._read_label(terms, self.language.plural(value or "-"), terms.categories, 1)
            elif facet.casefold() in lists.QUALITY_FACETS and self._is_label(value):
                self._add_quality(terms, value)
        return terms

    def _read_label(self, terms: Terms, text: str, into: dict[str, Noun], weight: float) -> None:
        text = " ".join(text.replace("_", " ").replace(">", " ").split())
        if text.casefold() in self.language.audiences or text.casefold() in lists.QUALITIES:
            self._add_quality(terms, text)
        elif self._is_label(text):
            into[self.language.key(text)] = Noun(text, weight)

    def _is_label(self, text: str) -> bool:
        words = self.language.words(_plain(text).casefold())
        return (
            len(text) <= 2 * _LONGEST_TERM
            and text.casefold() not in self._brands
            and not (lists.is_promotion(words) or any(map(_has_digit, words)))
            and not all(word in lists.FILLERS for word in words)
        )

    def _read_title(self, terms: Terms, wording: Wording) -> None:
        title, brand = _plain(wording.title[:_LONGEST_TITLE]), _plain(wording.brand).strip()
        terms.maker, found = brand.casefold(), 0
        if brand:
            title, found = re.subn(rf"(?i)(?<!\w){re.escape(brand)}(?!\w)", " ", title, count=1)
        first, *rest = self.language.words(title) or [""]
        if rest and not found and self._is_maker(first, rest):
            terms.maker, title = first.casefold(), title.replace(first, " ", 1)
        weight = 1.0
        for part in _BREAK.split(_ASIDE.sub(";", _CODE.sub(" ", title))):
            if self._read_part(terms, part, weight):
                weight = _LATER_PHRASE

    def _read_part(self, terms: Terms, part: str, weight: float) -> bool:
        """Of "red, blue and white mug" the last phrase says most. Says whether there is a noun."""
        phrases, named = list(self._phrases(part)), False
        for words, is_linked in phrases if self.language.noun_first else reversed(phrases):
            share = _AFTER_LINK if is_linked else _LATER_PHRASE if named else 1
            # In "Aurora Design - 800 ml Bottle" the first phrase is the name of a range.
            if words and words[-1].casefold() in lists.RANGES:
                share, is_linked = share * _RANGE, True
            named |= self._read_phrase(terms, words, weight * share) and not is_linked
        return named

    def _is_maker(self, first: str, rest: Sequence[str]) -> bool:
        if first.casefold() in self.language.audiences:
            return False
        if self._makers_first and not self.language.knows(first):
            return True
        is_brand = self._makers_first or first.casefold() in self._brands
        return is_brand and any(map(self._is_noun, rest))

    def _phrases(self, text: str) -> Iterator[tuple[list[str], bool]]:
        """Runs of words, each with whether it follows a preposition."""
        language, is_linked = self.language, False
        for part in _COMMA.split(text):
            words: list[str] = []
            for word in language.words(part):
                folded = word.casefold()
                if folded in lists.CONJUNCTIONS or folded in language.links - language.binders:
                    yield words, is_linked
                    # In "set of towels" the product comes after the preposition.
                    is_wrapper = bool(words) and words[-1].casefold() in {*lists.BUNDLES, "pack"}
                    is_linked = is_linked or (folded in language.links and not is_wrapper)
                    words = []
                else:
                    words.append(word)
            yield words, is_linked

    def _read_phrase(self, terms: Terms, words: Sequence[str], weight: float) -> bool:
        """Says whether it has a noun."""
        language = self.language
        for word in words:
            folded = word.casefold()
            if folded in language.audiences or folded in lists.QUALITIES:
                self._add_quality(terms, word)
        places = [place for place, word in enumerate(words) if self._is_noun(word)]
        for place in [p for p in places if words[p].casefold() in lists.BUNDLES][-1:]:
            self._add_noun(terms, words, place, weight * _BUNDLE)
        places = [place for place in places if words[place].casefold() not in lists.BUNDLES]
        for rank, place in enumerate(places if language.noun_first else reversed(places)):
            self._add_noun(terms, words, place, weight * (language.elsewhere if rank else 1))
        return bool(places)

    def _add_noun(self, terms: Terms, words: Sequence[str], place: int, weight: float) -> None:
        word, language = words[place], self.language
        compound = ""
        if language.noun_first:
            binder, other = [*words[place + 1 : place + 3], "", ""][:2]
            if binder.casefold() in language.binders and self._is_plain(other):
                compound = f"{word} {binder} {other}"
        elif place and not language.elsewhere and self._is_modifier(words[place - 1]):
            compound = f"{words[place - 1]} {word}"
        general = (Noun(ending, weight * _ENDING) for ending in language.endings(word))
        for noun in (Noun(word, weight, compound), *(n for n in general if self._is_noun(n.text))):
            key = language.key(noun.text)
            if key not in terms.nouns or terms.nouns[key].weight < noun.weight:
                terms.nouns[key] = noun

    def _add_quality(self, terms: Terms, word: str) -> None:
        audience = self.language.audiences.get(word.casefold(), "")
        terms.qualities.add(Quality(audience or self.language.cased(word.lower()), bool(audience)))

    def _is_plain(self, word: str) -> bool:
        folded = word.casefold()
        return (
            (2 < len(word) <= _LONGEST_TERM or word == "TV" or (word != "" and word >= "\u3000"))
            and not _has_digit(word)
            and not any(folded in words for words in (lists.FILLERS, lists.PROMOTIONS))
            and not any(folded in w for w in (self.language.audiences, self.language.links))
            and folded not in self._brands
        )

    def _is_noun(self, word: str) -> bool:
        is_quality = word.casefold() in lists.QUALITIES
        return self._is_plain(word) and not is_quality and self.language.may_be_noun(word)

    def _is_modifier(self, word: str) -> bool:
        is_acronym = word.isupper() and len(word) == 3
        return self._is_plain(word) and (is_acronym or self.language.knows(word))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\u2019", "'")


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))
