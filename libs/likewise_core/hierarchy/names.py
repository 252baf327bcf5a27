"""Names each node from the words that set its items apart from its siblings'."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count, pairwise
from typing import NamedTuple

from likewise_core.hierarchy.outline import ROOT, Outline

MAX_NAME = 100

_WORD = re.compile(r"[^\W_]+(?:['\u2019-][^\W_]+)*")
_FILLERS = frozenset(
    {"a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with"}
    | {"img", "image", "photo", "dsc", "jpg", "jpeg", "png", "copy"}
)
_BARE_VALUES = re.compile(r"yes|no|true|false|[\W\d]*", re.IGNORECASE)
_SPELLING = re.compile(r"[ '\u2019-]|(?<=ss|sh|ch)es$|(?<=[^s])s$")
_LONGEST_TERM = 40
_PAIR = 0.72
_LEAST_SHARE = 0.2
_LEAST_EXCLUSIVE = 0.12
_ENOUGH_ITEMS = 8


class Term(NamedTuple):
    """A word or phrase about an item, and how good a name its source makes."""

    text: str
    weight: float


Terms = Mapping[str, Term]
"""An item's terms, by a key that ignores case, hyphens and English plurals."""


def terms_of(
    title: str = "",
    tags: Iterable[str] = (),
    categories: Iterable[Sequence[str]] = (),
    word: str = "",
) -> Terms:
    """`word` is the entry of a person's word list that fits the item's photo."""
    words = [w if _is_telling(w) else "" for w in _WORD.findall(title)]
    found = [Term(w, 0.7) for w in words]
    found += [Term(f"{a} {b}", _PAIR) for a, b in pairwise(words) if a and b]
    for tag in tags:
        value = tag.partition(":")[2].strip()
        found.append(Term(tag if _BARE_VALUES.fullmatch(value) else value, 1.0))
    found += [Term(level, 1.3) for path in categories for level in path]
    found.append(Term(word, 4.0))
    shortened = (Term(" ".join(text.split())[:_LONGEST_TERM], weight) for text, weight in found)
    return {_key(term.text): term for term in shortened if term.text}


def _is_telling(word: str) -> bool:
    return len(word) > 1 and word.casefold() not in _FILLERS and not any(map(str.isdigit, word))


def _key(text: str) -> str:
    return _SPELLING.sub("", text.casefold())


def name_nodes(
    outline: Outline,
    samples: Mapping[int, Sequence[Terms]],
    sizes: Mapping[int, int],
    only: Collection[int] | None = None,
) -> Outline:
    """Names all nodes, or `only` some, but for those that people named or pinned.

    `samples` holds the terms of some items under each of those nodes and their siblings.
    """
    nodes, frozen = dict(outline.nodes), outline.frozen()
    for parent in outline.subtree():
        siblings = outline.children(parent)
        unnamed = [
            node
            for node in siblings
            if not (nodes[node].name and (nodes[node].renamed or node in frozen))
            and (only is None or node in only)
        ]
        if not unnamed:
            continue
        groups = {node: _Group(samples.get(node, ()), sizes[node]) for node in siblings}
        taken = [nodes[node].name for node in siblings if node not in unnamed]
        fallback = "Group" if parent == ROOT else nodes[parent].name
        for node, name in _sibling_names(groups, unnamed, taken, fallback).items():
            nodes[node] = replace(nodes[node], name=name)
    return replace(outline, nodes=nodes)


def with_numbering_from(outline: Outline, node: int, former_name: str) -> Outline:
    """Once "Group 2" is called "Shoes", "Group 2.1" under it becomes "Shoes 1"."""
    numbered = re.compile(re.escape(_stem(former_name)) + r"([\d.]+)")
    stem = _stem(outline.nodes[node].name)
    return outline.with_nodes(
        replace(below, name=(stem + match[1])[:MAX_NAME])
        for below in map(outline.nodes.__getitem__, outline.subtree(node)[1:])
        if not below.renamed and (match := numbered.fullmatch(below.name))
    )


def with_distinct_names(outline: Outline) -> Outline:
    """Numbers the automatic names that a sibling has too."""
    renamed = []
    for parent in outline.nodes:
        siblings = [outline.nodes[node] for node in outline.children(parent)]
        used, seen = {node.name.casefold() for node in siblings}, set()
        for node in sorted(siblings, key=lambda node: not node.renamed):
            if node.name and node.name.casefold() in seen:
                renamed.append(replace(node, name=_numbered(node.name, used, first=2)))
            seen.add(node.name.casefold())
    return outline.with_nodes(renamed)


class _Group:
    """The sampled items of one node."""

    def __init__(self, items: Sequence[Terms], size: int) -> None:
        self.items, self.size = items, size
        counts = Counter(key for terms in items for key in terms)
        self.shares = {key: seen / len(items) for key, seen in counts.items()}
        # A word that only one of several items has describes that item, not the group.
        least = max(min(2, len(items)), min(_ENOUGH_ITEMS, _LEAST_SHARE * len(items)))
        self.common = sorted(k for k, seen in counts.items() if seen >= least and self._stands(k))

    def _stands(self, key: str) -> bool:
        """Two words of a title are one term only if they come together, as "flip flops" do."""
        text, weight = self.term(key)
        alone = max(self.shares.get(_key(word), 0) for word in text.split())
        return weight != _PAIR or self.shares[key] >= 0.8 * alone

    def term(self, key: str) -> Term:
        spellings = Counter(terms[key] for terms in self.items if key in terms)
        text, weight = spellings.most_common(1)[0][0]
        return Term(text[0].upper() + text[1:] if text.islower() else text, weight)

    def distinctive(self, others: Sequence["_Group"]) -> list[str]:
        """Terms that are commoner here than in `others`, the most telling first."""
        total = sum(other.size for other in others) or 1
        scores = {}
        for key in self.common:
            elsewhere = sum(other.shares.get(key, 0) * other.size for other in others) / total
            exclusive = (self.shares[key] - elsewhere) / (self.shares[key] + elsewhere)
            if exclusive >= _LEAST_EXCLUSIVE:
                # Squared, so that "Men", which is everywhere, loses to a kind that is only here.
                scores[key] = self.term(key).weight * self.shares[key] * exclusive**2
        return sorted(scores, key=scores.__getitem__, reverse=True)

    def headline(self, others: Sequence["_Group"]) -> list[str]:
        """The best term, and a second one if that covers many items that the first does not."""
        keys = self.distinctive(others)
        if not keys:
            # A category or listed word that siblings have too is still better than none.
            shared = (k for k in self.common if self.shares[k] > 0.5 and self.term(k).weight > 1)
            return sorted(shared, key=lambda key: -self.term(key).weight * self.shares[key])[:1]
        for key in keys[1:]:
            alone = sum(key in terms and keys[0] not in terms for terms in self.items)
            if alone >= max(0.3 * self.shares[keys[0]], 0.8 * self.shares[key]) * len(self.items):
                return [keys[0], key]
        return keys[:1]


def _sibling_names(
    groups: Mapping[int, _Group], unnamed: Sequence[int], taken: Iterable[str], fallback: str
) -> dict[int, str]:
    def others(node: int, among: Iterable[int]) -> list[_Group]:
        return [groups[other] for other in among if other != node]

    keys = {node: groups[node].headline(others(node, groups)) for node in unnamed}
    namesakes = defaultdict(list)
    for node in unnamed:
        namesakes[frozenset(keys[node])].append(node)
    names = {}
    for node in unnamed:
        group = groups[node]
        name = " & ".join(group.term(key).text for key in keys[node])
        if name and sum(group.shares[key] for key in keys[node]) < 0.4:
            name += " etc."
        elif name and (rivals := others(node, namesakes[frozenset(keys[node])])):
            said = {*keys[node], *terms_of(fallback)}
            telling = (key for key in group.distinctive(rivals) if key not in said)
            if detail := next((key for key in telling if group.shares[key] > 0.5), None):
                name += f" ({group.term(detail).text})"
        names[node] = name[:MAX_NAME]
    uses = Counter(name.casefold() for name in [*taken, *names.values()])
    used = set(uses)
    return {
        node: name if name and uses[name.casefold()] == 1 else _numbered(name or fallback, used)
        for node, name in names.items()
    }


def _numbered(base: str, used: set[str], first: int = 1) -> str:
    """The first free one of "Shoes 1", "Shoes 2" ..., or of "Group 3.1", "Group 3.2" ..."""
    stem = _stem(base)
    name = next(f"{stem}{n}" for n in count(first) if f"{stem}{n}".casefold() not in used)
    used.add(name.casefold())
    return name


def _stem(base: str) -> str:
    return base[: MAX_NAME - 6] + ("." if base[-1].isdigit() else " ")
