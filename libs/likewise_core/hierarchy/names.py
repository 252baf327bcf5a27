"""Names each node after the kinds of product in it, and apart from its siblings."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from likewise_core.hierarchy._kinds import MOST, Cover, Group
from likewise_core.hierarchy._languages import Language
from likewise_core.hierarchy.outline import ROOT, Outline
from likewise_core.hierarchy.terms import Quality, Terms, Vocabulary

MAX_NAME = 100

_LEAST_OF_A_BRANCH = 0.3
_MIXED = 0.5
_FEW_KINDS = 0.6
_NEARLY_ALL = 0.75


class Named(NamedTuple):
    outline: Outline
    namesakes: list[list[int]]
    """Siblings of one kind that only a number tells apart."""
    is_titled: bool
    """Without titles, to share a name is too little reason to think two groups the same."""
    distinct: set[int]
    """The nodes that are mostly of kinds which no sibling is named after."""


def name_nodes(
    outline: Outline,
    vocabulary: Vocabulary,
    samples: Mapping[int, Sequence[Terms]],
    sizes: Mapping[int, int],
    only: Collection[int] | None = None,
) -> Named:
    """Names the proposed nodes and the nameless ones, or `only` some.

    `samples` holds the terms of some items under each of those nodes and their siblings.
    """
    nodes, settled = dict(outline.nodes), outline.settled()
    if only is None:
        only = {node.id for node in nodes.values() if not node.name or node.id not in settled}
    namesakes, distinct = [], set()
    for parent in outline.subtree():
        siblings = outline.children(parent)
        unnamed = [node for node in siblings if node in only]
        if not unnamed:
            continue
        groups = {
            node: Group(samples.get(node, ()), sizes[node], vocabulary, not outline.children(node))
            for node in siblings
        }
        covers = _covers(groups, vocabulary)
        kinds = Counter(key for cover in covers.values() for key in cover.keys)
        distinct |= {
            node
            for node, cover in covers.items()
            if cover.share >= MOST and all(kinds[key] == 1 for key in cover.keys)
        }
        names = _sibling_names(groups, covers, vocabulary, nodes[parent].name * (parent != ROOT))
        taken = [nodes[node].name for node in siblings if node not in unnamed]
        uses = Counter(name.casefold() for name in [*taken, *(names[n] for n in unnamed)])
        used, same = set(uses), defaultdict(list)
        for node in unnamed:
            if name := names[node]:
                same[name.casefold()].append(node)
            if not name or uses[name.casefold()] > 1:
                name = _numbered(name or ("Group" if parent == ROOT else nodes[parent].name), used)
            nodes[node] = replace(nodes[node], name=name)
        namesakes += [group for group in same.values() if len(group) > 1]
    return Named(replace(outline, nodes=nodes), namesakes, vocabulary.is_titled, distinct)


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
        for node in sorted(siblings, key=lambda node: (not node.renamed, not node.settled)):
            if node.name and node.name.casefold() in seen:
                renamed.append(replace(node, name=_numbered(node.name, used, first=2)))
            seen.add(node.name.casefold())
    return outline.with_nodes(renamed)


def _sibling_names(
    groups: Mapping[int, Group], covers: Mapping[int, Cover], vocabulary: Vocabulary, parent: str
) -> dict[int, str]:
    """`parent` is its name, and empty for the root."""
    language = vocabulary.language
    by_kinds = defaultdict(list)
    for node, cover in covers.items():
        by_kinds[cover.keys].append(node)
    worded = sum(groups[node].size for node, cover in covers.items() if cover.kinds)
    total = sum(group.size for group in groups.values())
    mostly_worded = 2 * worded >= total
    names: dict[int, str] = {}
    for kinds, same in by_kinds.items():
        if kinds:
            names |= _names_within_kind({node: groups[node] for node in same}, covers, language)
        elif mostly_worded or (parent and vocabulary.is_titled):
            names |= {node: _rest_of(parent, groups[node], language) for node in same}
        else:
            names |= dict.fromkeys(same, "")
    # A mixed group is better known by what its products share, if that sets it apart.
    for node, quality in _qualities(groups).items():
        if covers[node].share < _MIXED:
            names[node] = _qualified(language.products, quality, language)
        elif covers[node].is_broad and quality.is_audience:
            names[node] = _qualified(_joined(covers[node], language, False), quality, language)
    uses = Counter(names.values())
    for node, name in names.items():
        repeats = name in parent if covers[node].is_broad else name == parent and uses[name] == 1
        if repeats and groups[node].is_leaf and 2 * groups[node].size < total:
            names[node] = _others(name, language)
    return {node: name.replace(">", "\u203a")[:MAX_NAME] for node, name in names.items()}


def _rest_of(parent: str, group: Group, language: Language) -> str:
    """For a group whose own words give no name. A mixed one is not of its parent's kinds."""
    fits = parent and group.is_bare and not parent[-1].isdigit()
    return _others(parent if fits else language.products, language)


def _names_within_kind(
    groups: Mapping[int, Group], covers: Mapping[int, Cover], language: Language
) -> dict[int, str]:
    """Siblings that nothing tells apart get the same name."""
    first = covers[next(iter(groups))]
    narrow = {node: _joined(covers[node], language, True) for node in groups}
    names: dict[int, str] = {}
    if len(set(narrow.values())) == 1:
        kinds = _joined(first, language, True)
    else:
        kinds = _joined(first, language, False)
        for text in {text for text in narrow.values() if text != kinds and len(first.kinds) == 1}:
            chosen = [node for node in groups if narrow[node] == text]
            if _sets_apart(groups, chosen, {n: g.share_with(text) for n, g in groups.items()}):
                names |= dict.fromkeys(chosen, text)
    rest = {node: group for node, group in groups.items() if node not in names}
    names |= {node: _qualified(kinds, q, language) for node, q in _qualities(rest).items()}
    return dict.fromkeys(groups, _others(kinds, language) if names else kinds) | names


def _qualities(groups: Mapping[int, Group]) -> dict[int, Quality]:
    """For some of the groups, what their items are like and the others' are not."""
    found: dict[int, Quality] = {}
    usual = {
        q
        for group in groups.values()
        for q, share in group.qualities.items()
        if share > _NEARLY_ALL
    }
    for quality in sorted(usual, key=lambda quality: (not quality.is_audience, quality.text)):
        shares = {node: group.qualities.get(quality, 0) for node, group in groups.items()}
        chosen = [node for node in groups if shares[node] > _NEARLY_ALL]
        if _sets_apart(groups, chosen, shares):
            found = dict.fromkeys(chosen, quality) | found
    return found


def _sets_apart(
    groups: Mapping[int, Group], chosen: Collection[int], shares: Mapping[int, float]
) -> bool:
    """Whether a shopper who looks in the `chosen` groups finds most of what has the word."""
    having = {node: shares[node] * group.size for node, group in groups.items()}
    elsewhere = sum(count for node, count in having.items() if node not in chosen)
    others = sum(group.size for node, group in groups.items() if node not in chosen)
    return elsewhere < (1 - MOST) * sum(having.values()) and elsewhere < _MIXED * others


def _covers(groups: Mapping[int, Group], vocabulary: Vocabulary) -> dict[int, Cover]:
    wide = Counter(key for group in groups.values() for key in group.wide_categories())
    shared = frozenset(key for key, siblings in wide.items() if siblings > 1)
    covers = {node: _best_cover(group, shared) for node, group in groups.items()}
    pooled = [terms for group in groups.values() for terms in group.items]
    around = Group(pooled, len(pooled), vocabulary).titled
    if len(around.kinds) != 1 or around.share < MOST:
        return covers
    (kind,) = around.keys
    agreed = all(kind in cover.keys for cover in covers.values() if cover.kinds)
    for node, group in groups.items():
        # Bare model numbers take the kind around them, and so does a "Gift for Her Mug".
        misread = covers[node] is group.titled and kind not in covers[node].keys
        is_bare = group.is_bare and not covers[node].kinds
        if (is_bare and agreed) or (misread and group.share_of(kind) >= MOST):
            covers[node] = around
    return covers


def _best_cover(group: Group, shared: frozenset[str]) -> Cover:
    """`shared` are the categories that several siblings lie in, which tell none of them apart."""
    if group.listed.kinds:
        return group.listed
    own = group.filed(shared)
    if own.share >= MOST and (len(own.kinds) == 1 or len(group.titled.kinds) != 1):
        return own
    titled = group.titled
    if (
        titled.share < (_MIXED if group.is_leaf else _FEW_KINDS)
        and group.departments.share >= _FEW_KINDS
    ):
        return group.departments
    is_long = not group.is_leaf and len(titled.kinds) > 2
    if is_long and group.departments.share >= titled.share:
        return group.departments
    if titled.share >= (_MIXED if shared else MOST):
        return titled
    best = max(group.filed(), titled, group.tagged, key=lambda cover: cover.share)
    least = _MIXED if group.is_leaf else _LEAST_OF_A_BRANCH
    return Cover() if best is titled and best.share < least else best


def _joined(cover: Cover, language: Language, narrowed: bool) -> str:
    parts = [kind.compound if narrowed else kind.text for kind in cover.kinds]
    if language.noun_first:
        parts[1:] = map(_lowered, parts[1:])
    if len(parts) < 2 or any(language.conjunction in part for part in parts):
        return language.comma.join(parts)
    return language.comma.join(parts[:-1]) + language.conjunction + parts[-1]


def _qualified(kinds: str, quality: Quality, language: Language) -> str:
    if quality.is_audience:
        return language.with_audience.format(kind=kinds, word=quality.text)
    word = quality.text.lower() if language.noun_first else language.cased(quality.text)
    return language.with_quality.format(kind=kinds, word=word)


def _others(kinds: str, language: Language) -> str:
    if language.others.format("").strip() in kinds:
        return kinds
    return language.others.format(_lowered(kinds) if language.noun_first else kinds)


def _lowered(phrase: str) -> str:
    return phrase[:1].lower() + phrase[1:]


def _numbered(base: str, used: set[str], first: int = 1) -> str:
    """The first free one of "Shoes 1", "Shoes 2" ..., or of "Group 3.1", "Group 3.2" ..."""
    stem = _stem(base)
    name = next(f"{stem}{n}" for n in count(first) if f"{stem}{n}".casefold() not in used)
    used.add(name.casefold())
    return name


def _stem(base: str) -> str:
    return base[: MAX_NAME - 6] + ("." if base[-1].isdigit() else " ")
