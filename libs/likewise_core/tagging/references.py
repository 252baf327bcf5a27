"""Choosing, in one pass and bounded memory, the items that a tagger compares others with."""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from likewise_core.tagging.terms import ItemTags

MAX_REFERENCES = 6000
_PER_TAG = 12
_TRACKED_TAGS = 20_000
_UNTAGGED_SHARE = 0.1

_Entry = tuple[int, str, ItemTags]


def choose_references(
    items: Iterable[tuple[str, ItemTags]], limit: int = MAX_REFERENCES
) -> dict[str, ItemTags]:
    """At most `limit` items by id: a fair sample, topped up so that rare tags have examples.

    Items are drawn by a hash of their id, so the choice barely moves as the catalog grows. A few
    untagged ones are kept as contrast for tags that have no counter-examples.
    """
    samples: dict[bool, list[_Entry]] = {True: [], False: []}
    sizes = {True: limit, False: int(limit * _UNTAGGED_SHARE)}
    seen: Counter[bool] = Counter()
    by_tag: dict[str, list[_Entry]] = defaultdict(list)
    counts: Counter[str] = Counter()
    for item_id, tags in items:
        entry = (draw(item_id), item_id, tags)
        carried = tags.carried
        seen[bool(carried)] += 1
        _keep(samples[bool(carried)], entry, sizes[bool(carried)])
        for tag in carried:
            if tag in counts or len(counts) < _TRACKED_TAGS:
                counts[tag] += 1
                _keep(by_tag[tag], entry, _PER_TAG)

    room = limit - len(samples[False])
    tagged = sorted(samples[True], reverse=True)
    extra: dict[str, ItemTags] = {}
    if seen[True] > room:
        extra = _top_up(tagged[: room // 2], by_tag, counts, room // 2)
    fair = {True: tagged[: room - len(extra)], False: samples[False]}
    chosen = {item_id: replace(tags, weight=0.0) for item_id, tags in extra.items()}
    for kind, entries in fair.items():
        for _, item_id, tags in entries:
            chosen[item_id] = replace(tags, weight=seen[kind] / len(entries))
    return dict(sorted(chosen.items()))


def is_sample(references: Mapping[str, ItemTags]) -> bool:
    """Whether they stand for more tagged items than they are."""
    return any(tags.carried and tags.weight != 1 for tags in references.values())


def draw(item_id: str) -> int:
    """A pseudo-random 63-bit number that depends on the id alone."""
    return int.from_bytes(hashlib.blake2b(item_id.encode(), digest_size=8).digest()) >> 1


def _keep(heap: list[_Entry], entry: _Entry, size: int) -> None:
    if len(heap) < size:
        heapq.heappush(heap, entry)
    else:
        heapq.heappushpop(heap, entry)


def _top_up(
    sample: list[_Entry], by_tag: dict[str, list[_Entry]], counts: Counter[str], room: int
) -> dict[str, ItemTags]:
    """One more example for each tag that has the fewest, round after round."""
    taken = {item_id for _, item_id, _ in sample}
    examples = Counter(tag for _, _, tags in sample for tag in tags.carried)
    commonest_first = sorted(counts, key=lambda tag: (-counts[tag], tag))
    extra: dict[str, ItemTags] = {}
    for wanted in range(1, _PER_TAG + 1):
        for tag in commonest_first:
            if examples[tag] >= min(wanted, counts[tag]):
                continue
            unused = [entry for entry in by_tag[tag] if entry[1] not in taken]
            if unused and len(extra) < room:
                _, item_id, tags = max(unused)
                taken.add(item_id)
                extra[item_id] = tags
                examples.update(tags.carried)
    return extra
