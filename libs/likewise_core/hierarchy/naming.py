"""Names each node from the words that set its items apart from its siblings'."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from likewise_core.hierarchy.outline import ROOT, Outline

MAX_NAME = 100

_WORD = re.compile(r"[^\W_]+(?:['\u2019-][^\W_]+)*")
_FILLERS = frozenset(
    {"a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with"}
    | {"img", "image", "photo", "dsc", "jpg", "jpeg", "png", "copy"}
)
_BARE_VALUES = re.compile(r"yes|no|true|false|[\W\d]*", re.IGNORECASE)
_LONGEST_TERM = 40
_LEAST_SHARE = 0.2
_LEAST_CONTRAST = 0.15


class Term(NamedTuple):
    """A word or phrase about an item, and how good a name its source makes."""

    text: str
    weight: float


Terms = Mapping[str, Term]
"""An item's terms, by a key that ignores case and the plural s."""


def terms_of(
    title: str = "",
    tags: Iterable[str] = (),
    categories: Iterable[Sequence[str]] = (),
    word: str = "",
) -> Terms:
    """`word` is the entry of a person's word list that fits the item's photo."""
    words = [w for w in _WORD.findall(title) if w.casefold() not in _FILLERS]
    found = [Term(w, 0.7) for w in words if len(w) > 1 and not any(map(str.isdigit, w))]
    for tag in tags:
        value = tag.partition(":")[2].strip()
        found.append(Term(tag if _BARE_VALUES.fullmatch(value) else value, 1.0))
    found += [Term(level, 1.3) for path in categories for level in path]
    found.append(Term(word, 4.0))
    shortened = (Term(" ".join(text.split())[:_LONGEST_TERM], weight) for text, weight in found)
    return {term.text.casefold().removesuffix("s"): term for term in shortened if term.text}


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
        least = max(min(2, len(items)), _LEAST_SHARE * len(items))
        self.common = sorted(key for key, seen in counts.items() if seen >= least)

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
            if (contrast := self.shares[key] - elsewhere) >= _LEAST_CONTRAST:
                scores[key] = self.term(key).weight * self.shares[key] * contrast
        return sorted(scores, key=scores.__getitem__, reverse=True)

    def headline(self, others: Sequence["_Group"]) -> list[str]:
        """The best term, and a second one if that covers many items that the first does not."""
        keys = self.distinctive(others)
        if not keys:
            shared = [key for key in self.common if self.shares[key] > 0.5]
            shared.sort(key=lambda key: self.term(key).weight * self.shares[key], reverse=True)
            return shared[:1] if shared and self.term(shared[0]).weight > 1 else []
        for key in keys[1:]:
            alone = sum(key in terms and keys[0] not in terms for terms in self.items)
            if alone >= max(_LEAST_SHARE, 0.8 * self.shares[key]) * len(self.items):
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
        if name and (rivals := others(node, namesakes[frozenset(keys[node])])):
            telling = (key for key in group.distinctive(rivals) if key not in keys[node])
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
