"""What naming needs of a language: its words, its plurals, and where a title has its noun."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import ClassVar

from likewise_core.hierarchy import _word_lists as lists

WORD = re.compile(r"[^\W_]+(?:['.-][^\W_]+)*")

_KANA = re.compile("[\u3041-\u30ff]")
_JAPANESE_RUN = re.compile("[A-Za-z]?[\u30a1-\u30fc]+|[\u4e00-\u9fff々]+[\u3041-\u3096]*")
_JAPANESE_PARTICLE = re.compile("(?<=[^\u3041-\u3096])[のとや](?=[^\u3041-\u3096])")
_DICTIONARIES = ("en", "fr", "de")
_TITLES_TO_JUDGE = 300
_FAMILIAR = 0.45
_ENOUGH_WORDS = 20


class Language:
    """One that Likewise does not know: any word may name the kind, and stays as it is written."""

    code = ""
    noun_first = False
    elsewhere = 0.7
    """What a word counts for away from the noun's usual place."""
    links: frozenset[str] = frozenset()
    """Prepositions. What follows one is not the product."""
    binders: frozenset[str] = frozenset()
    """The prepositions that may be part of a kind's name, as in "sac à dos"."""
    audiences: ClassVar[Mapping[str, str]] = lists.ENGLISH_AUDIENCES
    products, others, comma, conjunction = "Products", "{} (+)", ", ", " & "
    with_quality = with_audience = "{kind} ({word})"

    def words(self, text: str) -> list[str]:
        return WORD.findall(text)

    def knows(self, word: str) -> bool:
        return self.code not in _DICTIONARIES or bool(
            self._lemma(word.lower()) or self._lemma(word.title())
        )

    def may_be_noun(self, word: str) -> bool:
        return True

    def key(self, word: str) -> str:
        """The same for a word's spellings and numbers."""
        return re.sub("[ '.-]", "", self._singular(word).casefold())

    def plural(self, phrase: str) -> str:
        words = phrase.split()
        noun = 0 if self.noun_first else -1
        if words[noun].casefold() not in lists.UNCOUNTED:
            words[noun] = self._plural(words[noun])
        return " ".join(words)

    def endings(self, word: str) -> list[str]:
        """The more general kinds that a compound ends in."""
        return []

    def cased(self, phrase: str) -> str:
        return " ".join(map(_capitalised, phrase.split()))

    def _singular(self, word: str) -> str:
        return word

    def _plural(self, word: str) -> str:
        return word

    def _lemma(self, word: str) -> str:
        return _look_up(self.code, word)


class English(Language):
    code, elsewhere, links = "en", 0.0, lists.ENGLISH_LINKS
    others, with_quality, with_audience = "Other {}", "{word} {kind}", "{word} {kind}"

    def may_be_noun(self, word: str) -> bool:
        if word.isupper() and word != "TV" and len(word) < 5 and not self.knows(word):
            return False
        word = word.lower()
        participle = word.endswith("ed") and self._lemma(word) not in ("", word)
        return not (participle or word.endswith(("'s", "less", "proof")))

    def _singular(self, word: str) -> str:
        word = word.lower()
        if not re.search("[^su]s$", word):
            return word
        return self._lemma(word) or re.sub("(?<=ss|sh|ch)es$|s$", "", word)

    def _plural(self, word: str) -> str:
        if re.search("(?i)([^s]s|wear|ware|care)$", word):
            return word
        if word.isupper():
            return word + "s"
        leaves = re.sub("fe?$", "ves", word)
        if leaves != word and self._lemma(leaves.lower()) == word.lower():
            return leaves
        if word.lower() == "mouse":
            return word[0] + "ice"
        return re.sub("(?<=[^aeiou])y$", "ie", re.sub("(s|sh|ch|x|z)$", r"\1e", word)) + "s"


class German(Language):
    code, links, audiences = "de", lists.GERMAN_LINKS, lists.GERMAN_AUDIENCES
    products, others, with_audience = "Produkte", "Weitere {}", "{kind} für {word}"

    def knows(self, word: str) -> bool:
        return super().knows(word) or bool(self.endings(word))

    def may_be_noun(self, word: str) -> bool:
        return bool(self._noun(word) or (self.endings(word) and not self._lemma(word.lower())))

    def endings(self, word: str) -> list[str]:
        if self._lemma(word.lower()) and not self._noun(word):
            return []
        # A tail counts only if what precedes it is a word too: no Pullover is an "Over".
        cuts = (
            word[cut:]
            for cut in range(3, len(word) - 2)
            if word[cut - 1] == "-" or self._begins_compound(word[:cut])
        )
        tails = (tail for tail in cuts if len(tail) > 3 or tail in _SHORT_NOUNS)
        return [_capitalised(tail) for tail in tails if self._noun(tail)][:1]

    def _begins_compound(self, start: str) -> bool:
        stems = (start, start.removesuffix("s"), start + "en")
        return any(Language.knows(self, stem) for stem in stems)

    def _noun(self, word: str) -> str:
        lemma = self._lemma(word.title())
        return lemma if lemma[:1].isupper() else ""

    def _singular(self, word: str) -> str:
        tail = word if self._noun(word) else next(iter(self.endings(word)), "")
        return word[: len(word) - len(tail)] + self._noun(tail) if tail else word

    def _plural(self, word: str) -> str:
        tail = word if self._noun(word) else next(iter(self.endings(word)), word)
        if len(tail) < len(word):
            start, plural = word[: -len(tail)], self.plural(tail)
            return start + (plural if start.endswith("-") else plural.lower())
        noun = word.title()
        if self._noun(noun) != noun:
            return word
        changed = re.sub(
            "au(?=[^aou]*$)|[aou](?=[^aou]*$)", lambda m: _UMLAUTS[m[0]], noun.lower()
        ).title()
        if noun.endswith(("er", "el", "en")):
            forms = [changed] if changed != noun else []
            forms += [noun + "n"] * (not self._is_form(noun + "s", noun))
            return next((form for form in forms if self._is_form(form, noun)), word)
        # A plural in -e or -er has a dative in -n, which tells it from a dative singular.
        forms = [changed + "er", noun + "er", changed + "e", noun + "e"]
        forms = [f for f in forms if self._is_form(f + "n", noun) and noun not in _MIXED]
        forms += [noun + "n", noun + "en", noun + "nen", noun + "s"]
        return next((form for form in forms if self._is_form(form, noun)), word)

    def _is_form(self, form: str, noun: str) -> bool:
        return self._lemma(form) == noun


class French(Language):
    code, noun_first, elsewhere = "fr", True, 0.0
    links, binders, audiences = lists.FRENCH_LINKS, frozenset({"à", "de"}), lists.FRENCH_AUDIENCES
    products, others, conjunction = "Produits", "Autres {}", " et "
    with_audience = "{kind} {word}"

    def words(self, text: str) -> list[str]:
        return super().words(re.sub(r"(?i)\b([dl])'", r"\1e ", text))

    def may_be_noun(self, word: str) -> bool:
        is_known = self.knows(word) or English().knows(word)
        return is_known and self._lemma(word.lower()) not in _ADJECTIVES_BEFORE

    def cased(self, phrase: str) -> str:
        return re.sub(r"\bde (?=[aeiouéè])", "d'", phrase.capitalize())

    def _singular(self, word: str) -> str:
        return re.sub("(?<=[ao]u)x$|s$", "", word.lower())

    def _plural(self, word: str) -> str:
        forms = (word + "x", word.removesuffix("l") + "ux")
        known = (form for form in forms if self._lemma(form.lower()) == word.lower())
        return word if word.endswith(("s", "x", "z")) else next(known, word + "s")


class Japanese(Language):
    code, audiences = "ja", lists.JAPANESE_AUDIENCES
    products, others, comma, conjunction = "商品", "その他の{}", "・", "・"
    with_quality = with_audience = "{word} {kind}"

    def words(self, text: str) -> list[str]:
        spaced = (
            word if word in lists.FILLERS else _JAPANESE_PARTICLE.sub(" ", word)
            for word in super().words(text)
        )
        return " ".join(spaced).split()

    def may_be_noun(self, word: str) -> bool:
        return not word.isascii()

    def endings(self, word: str) -> list[str]:
        last = _JAPANESE_RUN.findall(word)[-1:]
        return [run for run in last if 1 < len(run) < len(word) and word.endswith(run)]


_UMLAUTS = {"a": "ä", "o": "ö", "u": "ü", "au": "äu"}
_SHORT_NOUNS = ("uhr", "hut", "tee", "rad", "box")
_MIXED = ("Hemd", "Bett", "Ohr")
"""Their plural in -en looks like the dative of one in -e."""
_ADJECTIVES_BEFORE = ("petit", "grand", "gros", "joli", "beau", "bel", "long", "élégant", "superbe")


def language_of(titles: Sequence[str]) -> Language:
    """That of most of a catalog's words. A catalog with none is taken to be English."""
    titles = titles[:: 1 + len(titles) // _TITLES_TO_JUDGE]
    if 3 * sum(bool(_KANA.search(title)) for title in titles) > len(titles):
        return Japanese()
    # The first of several words is too often a brand to count.
    found = (words[1:] or words for words in map(WORD.findall, titles))
    words = [word for words in found for word in words if word.isalpha() and len(word) > 2]
    shares: dict[Language, float] = {}
    for language in (English(), French(), German()):
        shares[language] = sum(map(language.knows, words)) / len(words) if words else 1
        # The other dictionaries take a second to open.
        if shares[language] > 0.8:
            break
    best = max(shares, key=shares.__getitem__)
    if shares[best] >= _FAMILIAR:
        return best
    return Language() if len(set(words)) >= _ENOUGH_WORDS else English()


@lru_cache(100_000)
def _look_up(code: str, word: str) -> str:
    from simplemma.strategies.dictionaries import LOW_MEMORY_DICTIONARY_FACTORY

    return LOW_MEMORY_DICTIONARY_FACTORY.get_dictionary(code).get(word) or ""


def _tamed(word: str) -> str:
    return "-".join(part.lower() if len(part) > 3 else part for part in word.split("-"))


def _capitalised(word: str) -> str:
    """Leaves "USB" and "iPad" alone."""
    if word.islower() or "-" in word or (word.isupper() and len(word) > 3):
        return re.sub(r"(?:^|(?<=-))\w", lambda first: first[0].upper(), _tamed(word))
    return word
