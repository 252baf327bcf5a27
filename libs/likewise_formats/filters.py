"""The filter language: a subset of AIP-160, in which OR binds more tightly than AND."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Generic, TypeAlias, TypeVar

from likewise_formats.errors import FormatError, quoted

LONGEST = 4000
DEEPEST = 16
MOST_VALUES = 100
"""Each may be checked for every item. Ids are looked up together, and do not count."""

ATTRIBUTE, TAG, CATEGORY, NODE, ID = "attribute", "tag", "category", "node", "id"
PRESENT = ":*"

_FIELDS = {"tag": TAG, "tags": TAG, "category": CATEGORY, "categories": CATEGORY}
_FIELDS |= {"node": NODE, "id": ID}
# Phones and word processors curl the quotes that people type.
_CURLED = "\u201c\u201d"
_CLOSERS = {'"': '"', "'": "'", "\u2018": "\u2019", "\u201e": _CURLED}
_CLOSERS |= dict.fromkeys(_CURLED, _CURLED + '"')
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}

_SPACE = re.compile(r"\s*")
_KEYWORD = re.compile(r"(AND|OR|NOT)(?=[\s(\"']|\Z)", re.IGNORECASE)
_NAME = re.compile(r"[^\s()<>=!:,*\"'&|]+")
_OPERATOR = re.compile(r"<=|>=|!=|[<>=:]")
_BARE = re.compile(r"[^\s()<>=!,*\"]+")
_CODE_UNITS = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")

Leaf = TypeVar("Leaf")


class FilterError(FormatError):
    """`position` counts characters from 1."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(f"the filter has a mistake at position {position}: {problem}")
        self.position = position


@dataclass(frozen=True)
class And(Generic[Leaf]):
    parts: tuple["Logic[Leaf]", ...]


@dataclass(frozen=True)
class Or(Generic[Leaf]):
    parts: tuple["Logic[Leaf]", ...]


@dataclass(frozen=True)
class Not(Generic[Leaf]):
    part: "Logic[Leaf]"


Logic: TypeAlias = And[Leaf] | Or[Leaf] | Not[Leaf] | Leaf


@dataclass(frozen=True)
class Comparison:
    field: str
    name: str
    """The attribute's name, or the facet in `tags.colour`."""
    operator: str
    """`=`, `<`, `<=`, `>`, `>=` or `PRESENT`."""
    position: int
    value: str = ""
    value_position: int = 0


Filter: TypeAlias = Logic[Comparison]


@lru_cache(maxsize=256)
def parse_filter(text: str) -> Filter:
    """A blank text is an `And` of nothing, which every item meets."""
    if len(text) > LONGEST:
        raise FilterError(LONGEST + 1, f"it is longer than the limit of {LONGEST:,} characters")
    return _Parser(text).whole() if text.strip() else And(())


def comparisons(parsed: Filter, field: str) -> Iterator[Comparison]:
    """Those of one field, such as `ATTRIBUTE`."""
    if isinstance(parsed, And | Or):
        for part in parsed.parts:
            yield from comparisons(part, field)
    elif isinstance(parsed, Not):
        yield from comparisons(parsed.part, field)
    elif parsed.field == field:
        yield parsed


def tag_of(comparison: Comparison) -> str:
    """The tag that stands for a comparison of `TAG` or `CATEGORY`."""
    if comparison.field == CATEGORY:
        return f"{CATEGORY}:{' > '.join(level.strip() for level in comparison.value.split('>'))}"
    return f"{comparison.name}:{comparison.value}" if comparison.name else comparison.value


def tags_named(text: str) -> list[str]:
    return [tag_of(c) for field in (TAG, CATEGORY) for c in comparisons(parse_filter(text), field)]


def folded_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._depth = 0
        self._values = 0

    def whole(self) -> Filter:
        parsed = self._conjunction(None)
        if self._next():
            raise self._error("this ) closes nothing")
        return parsed

    def _conjunction(self, subject: Comparison | None) -> Filter:
        """With a `subject` the terms are its values, as in `brand = (Acme OR Zenith)`."""
        parts = [self._disjunction(subject)]
        while self._next() not in ("", ")"):
            if not self._keyword("AND") and (subject or not self._starts_a_term()):
                raise self._expected("AND or OR", self._hint())
            parts.append(self._disjunction(subject))
        return And(tuple(parts)) if parts[1:] else parts[0]

    def _disjunction(self, subject: Comparison | None) -> Filter:
        parts = [self._term(subject)]
        while self._keyword("OR"):
            parts.append(self._term(subject))
        return Or(tuple(parts)) if parts[1:] else parts[0]

    def _term(self, subject: Comparison | None) -> Filter:
        negated = self._keyword("NOT") or (subject is None and self._symbol("-"))
        if self._next() == "(":
            term = self._parenthesised(lambda: self._conjunction(subject))
        else:
            term = self._with_value(subject) if subject else self._restriction()
        return Not(term) if negated else term

    def _parenthesised(self, inside: Callable[[], Filter]) -> Filter:
        opened = self._at + 1
        if self._depth == DEEPEST:
            raise self._error(f"parentheses are nested deeper than the limit of {DEEPEST}")
        self._at, self._depth = opened, self._depth + 1
        parsed = inside()
        if not self._symbol(")"):
            raise FilterError(opened, "this ( is never closed")
        self._depth -= 1
        return parsed

    def _restriction(self) -> Filter:
        position = self._at + 1
        if _KEYWORD.match(self._text, self._at) or not (written := self._match(_NAME)):
            raise self._expected("a name such as price, tag or category")
        self._next()
        if not (operator := self._match(_OPERATOR)):
            raise self._expected(f"=, !=, <, <=, >, >= or : after {quoted(written)}")
        field, name = _field_of(written, position)
        subject = Comparison(field, name, "=" if operator in ("!=", ":") else operator, position)
        if operator == ":" and self._symbol("*"):
            subject = replace(subject, operator=PRESENT)
        if field != ATTRIBUTE and subject.operator != "=":
            raise FilterError(position, f"{field} takes only =, != and :, with a value")
        if subject.operator == PRESENT:
            return subject
        if self._next() == "(":
            parsed = self._parenthesised(lambda: self._conjunction(subject))
        else:
            parsed = self._with_value(subject)
        return Not(parsed) if operator == "!=" else parsed

    def _with_value(self, subject: Comparison) -> Comparison:
        position = self._at + 1
        self._values += subject.field != ID
        if self._values > MOST_VALUES:
            raise self._error(f"it has more than the limit of {MOST_VALUES} values, ids aside")
        keyword = _KEYWORD.match(self._text, self._at)
        if self._next() in _CLOSERS:
            value = self._string()
        elif (keyword and keyword[1].isupper()) or not (value := self._match(_BARE)):
            raise self._expected("a value", self._hint())
        return replace(subject, value=value, value_position=position)

    def _string(self) -> str:
        """Its escapes are JSON's, so that any JSON encoder can quote a value."""
        text, opened = self._text, self._at
        value = []
        self._at += 1
        while self._at < len(text) and text[self._at] not in _CLOSERS[text[opened]]:
            if text[self._at] == "\\":
                value.append(self._escape())
            else:
                value.append(text[self._at])
                self._at += 1
        if self._at >= len(text):
            raise FilterError(opened + 1, "this quote is never closed")
        self._at += 1
        return "".join(value)

    def _escape(self) -> str:
        position = self._at + 1
        if units := self._match(_CODE_UNITS):
            try:
                return bytes.fromhex(units.replace("\\u", "")).decode("utf-16-be")
            except UnicodeDecodeError:
                raise FilterError(position, "this \\u escape is half of a character") from None
        escaped = self._text[position : position + 1]
        if escaped.isalnum() and escaped not in _ESCAPES:
            raise self._error(f"\\{escaped} is no escape; write \\\\ for a backslash")
        self._at += 2
        return _ESCAPES.get(escaped, escaped)

    def _starts_a_term(self) -> bool:
        """Terms side by side must all hold. A bare word is rather the rest of a value."""
        name = _NAME.match(self._text, self._at)
        rest = self._text[name.end() :].lstrip() if name else ""
        is_marked = self._text[self._at] in "(-" or _KEYWORD.match(self._text, self._at)
        return self._text[self._at - 1].isspace() and bool(is_marked or _OPERATOR.match(rest))

    def _hint(self) -> str:
        ahead = self._text[self._at : self._at + 2]
        if ahead[:1] == "*":
            return "there are no wildcards"
        if re.fullmatch(r",\d", ahead):
            return "write a number as 1299.5"
        is_word = ahead[:1].isalnum() or ahead.strip() in (">", "&")
        return "put a value that has spaces or signs in quotes" if is_word else ""

    def _next(self) -> str:
        self._match(_SPACE)
        return self._text[self._at : self._at + 1]

    def _symbol(self, symbol: str) -> bool:
        found = self._next() == symbol
        self._at += found
        return found

    def _keyword(self, word: str) -> bool:
        self._next()
        found = _KEYWORD.match(self._text, self._at)
        return bool(found and found[1].upper() == word and self._match(_KEYWORD))

    def _match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found[0] if found else ""

    def _expected(self, what: str, hint: str = "") -> FilterError:
        rest = self._text[self._at :].split(maxsplit=1)
        found = f"found {quoted(rest[0])}" if rest else "it ends"
        return self._error(f"expected {what}, but {found}" + (f"; {hint}" if hint else ""))

    def _error(self, problem: str) -> FilterError:
        return FilterError(self._at + 1, problem)


def _field_of(written: str, position: int) -> tuple[str, str]:
    first, dot, rest = folded_name(written).partition(".")
    if not dot:
        return (_FIELDS[first], "") if first in _FIELDS else (ATTRIBUTE, first)
    if rest and first in ("attributes", "tag", "tags"):
        return _FIELDS.get(first, ATTRIBUTE), rest
    raise FilterError(position, f"{quoted(written)} is neither attributes.NAME nor tags.FACET")
