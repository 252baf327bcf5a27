"""Where a product's title and description name the values of tags."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from likewise_core.tagging import qualifiers
from likewise_core.tagging.qualifiers import Verdict
from likewise_core.tagging.terms import CATEGORY, Wording, facet_of
from likewise_core.tagging.tokens import HAN, KATAKANA, Tokens, inflections, joined, tokenize

_NOT_VALUES = frozenset({"", "yes", "no", "true", "false", "none", "other", "others", "na", "n/a"})
_SHORTEST_PART = 4
_LONGEST_COMPOUND = 40
_LONGEST_NAME = 6
_KATAKANA, _HAN = re.compile(f"[{KATAKANA}]"), re.compile(f"(?![色製制本純纯])[{HAN}]")


@dataclass(frozen=True)
class Mention:
    tag: str
    in_title: bool
    span: tuple[int, int]
    """Its place in the title or the description."""
    verdict: Verdict
    labelled: bool = False
    """The facet's name stands before it, as in `Material: wool`."""
    phrases: tuple[str, ...] = ()
    """The tag with the word before it, and with the word after it."""


class Lexicon:
    """Finds tags by their values. A category is named by its last level."""

    def __init__(self, tags: Iterable[str]) -> None:
        self._tags: dict[str, list[str]] = {}
        self._facets: dict[str, str] = {}
        keys = {tag: joined(_value(tag)) for tag in tags}
        for facet in sorted(set(map(facet_of, keys))):
            own = {tag: key for tag, key in keys.items() if facet_of(tag) == facet}
            name = joined(facet)
            taken = {form for key in own.values() for form in (key, *inflections(key))}
            own |= {f"{facet}:{key}": key for key in sorted(qualifiers.usual_values(name) - taken)}
            exact = set(own.values())
            for tag, key in own.items():
                self._facets[tag] = name
                for form in {key, *inflections(key) - exact} if key not in _NOT_VALUES else ():
                    self._tags.setdefault(form, []).append(tag)
        self._known = self._tags.keys() | qualifiers.IDIOMS
        self._beginnings = {form[:n] for form in self._known for n in range(1, len(form) + 1)}
        self._parts = lru_cache(1 << 16)(self._split)

    def mentions(self, wording: Wording) -> list[Mention]:
        """Those of the title and then of the description, in their order."""
        brand = joined(wording.brand)
        return [*self._in(wording.title, True, brand), *self._in(wording.description, False, brand)]

    def _in(self, text: str, in_title: bool, brand: str) -> Iterator[Mention]:
        tokens, partial = self._tokens(text)
        words = tokens.words
        found = list(_matches(words, self._known, self._beginnings))
        if not found:
            return
        silent = set() if in_title else set().union(*qualifiers.asides(words))
        names = {brand, brand + "s"}
        brands = list(_matches(words, names, {f"{brand}s"[:n] for n in range(len(brand) + 2)}))
        covers: dict[int, list[tuple[int, int, str]]] = {}
        for match in [*found, *brands]:
            for at in range(*match[:2]):
                covers.setdefault(at, []).append(match)
        for start, end, form in found:
            longer = [f for s, e, f in covers[start] if e >= end and (s, e) != (start, end)]
            if start in silent or qualifiers.IDIOMS.intersection(longer):
                continue
            for tag in self._tags.get(form, ()):
                facet = self._facets[tag]
                holders = [other for f in longer for other in self._tags.get(f, ())]
                labelled = _follows(words, start, qualifiers.names_of(facet))
                named = names.intersection(longer) or (form == brand and facet)
                if (
                    (named and facet not in qualifiers.BRAND_FACETS)
                    or tag in holders
                    or (_is_code(form) and not labelled)
                    or _is_fragment(tokens, start, end)
                ):
                    continue
                verdict = qualifiers.verdict(words, start, end, facet)
                if verdict == "stated":
                    if facet and facet in map(self._facets.get, holders):
                        continue
                    vague = start in partial or _in_han_word(tokens, start, end)
                    verdict = "hinted" if vague or holders or facet == CATEGORY else verdict
                if in_title or verdict != "hinted":
                    span = tokens.spans[start][0], tokens.spans[end - 1][1]
                    before, after = words[start - 1] if start else "", "".join(words[end : end + 1])
                    phrases = f"{before} <{tag}>", f"<{tag}> {after}"
                    yield Mention(tag, in_title, span, verdict, labelled, phrases)

    def _tokens(self, text: str) -> tuple[Tokens, set[int]]:
        """With compounds taken apart, and the places of parts whose other half is unknown."""
        tokens, partial = Tokens([], []), set()
        for word, span in zip(*tokenize(text), strict=True):
            parts, whole = self._parts(word)
            if not whole:
                partial |= {len(tokens.words), len(tokens.words) + 1}
            tokens.words.extend(parts)
            tokens.spans.extend([span] * len(parts))
        return tokens, partial

    def _split(self, word: str) -> tuple[tuple[str, ...], bool]:
        best: tuple[tuple[str, ...], bool] = (word,), True
        if word in self._known or len(word) > _LONGEST_COMPOUND:
            return best
        for at in range(2, len(word) - 2):
            head, tail = word[:at], word[at:]
            # German drops an ending, or adds one, in the joint: Wollpullover, Seidenschal.
            forms = (head, head + "e", head.removesuffix("n")) if at >= _SHORTEST_PART else (head,)
            head = next((form for form in forms if form in self._tags), head)
            values = [part in self._tags and not _is_code(part) for part in (head, tail)]
            affixes = [part in qualifiers.AFFIXES for part in (head, tail)]
            long = min(len(head), len(tail)) >= _SHORTEST_PART
            if (all(values) and long) or (values[0] and affixes[1]) or (affixes[0] and values[1]):
                return (head, tail), True
            if any(values) and long:
                best = (head, tail), False
        return best


def _value(tag: str) -> str:
    facet = facet_of(tag)
    value = tag[len(facet) + 1 :] if facet else tag
    return value.rpartition(" > ")[2] if facet == CATEGORY else value


def _matches(
    words: list[str], forms: Collection[str], beginnings: Collection[str]
) -> Iterator[tuple[int, int, str]]:
    for start, form in enumerate(words):
        end = start + 1
        while form in beginnings:
            if form in forms:
                yield start, end, form
            if end == len(words):
                break
            form, end = form + words[end], end + 1


def _follows(words: list[str], start: int, names: Collection[str]) -> bool:
    before = words[max(0, start - _LONGEST_NAME) : start]
    before = before[:-1] if before[-1:] == [":"] else before
    return any("".join(before[at:]) in names for at in range(len(before)))


def _is_code(form: str) -> bool:
    """A size such as `M` or `10`, which means something only after its facet's name."""
    return form.isascii() and (len(form) < 3 or not any(map(str.isalpha, form)))


def _touching(tokens: Tokens, at: int, step: int, script: re.Pattern[str]) -> int:
    """How many characters of a script run on from token `at` without a gap, counting up to 2."""
    for count in range(2):
        first, second = sorted((at, at + step))
        at += step
        if first < 0 or second >= len(tokens.words) or not script.fullmatch(tokens.words[at]):
            return count
        if tokens.spans[first][1] != tokens.spans[second][0]:
            return count
    return 2


def _is_fragment(tokens: Tokens, start: int, end: int) -> bool:
    """One katakana is no word, so グレープ (grape) does not hold グレー (grey)."""
    if not _KATAKANA.fullmatch(tokens.words[start]):
        return False
    return 1 in (_touching(tokens, start, -1, _KATAKANA), _touching(tokens, end - 1, 1, _KATAKANA))


def _in_han_word(tokens: Tokens, start: int, end: int) -> bool:
    """One character among others may be half of a word, as 金 (gold) is of 金属 (metal)."""
    if end - start > 1 or not _HAN.fullmatch(tokens.words[start]):
        return False
    return tokens.words[end : end + 1] != ["色"] and any(
        _touching(tokens, start, step, _HAN) for step in (-1, 1)
    )
