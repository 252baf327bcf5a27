"""Where judgments come from. A new kind of evidence is one more reader in `READERS`."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from likewise.v1 import catalog_pb2, hierarchy_pb2, sorting_pb2, triplets_pb2
from likewise_core.learning import Judgment
from likewise_domain.answers import about_current_photos, items_of
from likewise_runtime.context import Context
from likewise_runtime.rpc.pages import LARGEST_PAGE
from likewise_runtime.storage.shards import ArraySet
from likewise_training.signature import question_origin, stable_hash

MOST_TRIPLETS = 30_000
"""Of each source, the latest. It bounds the memory of a training."""

_MOST_PLACEMENTS = 5000
# One edit yields dozens of triplets, which together say less than as many separate answers.
_EDIT_TRIPLET_WEIGHT = 0.25
_ANSWERS_TO_JUDGE_A_PERSON = 10
_UNBIASED = (triplets_pb2.QUESTION_PURPOSE_RANDOM, triplets_pb2.QUESTION_PURPOSE_IMPORTED)
_CARRIED = (catalog_pb2.TAG_STATE_GIVEN, catalog_pb2.TAG_STATE_ACCEPTED)


@dataclass(frozen=True)
class Reading:
    judgments: list[Judgment]
    pieces: dict[str, list[object]]
    """What identifies them, by the kinds of a `Signature`."""
    stale_answers: int = 0


@dataclass(frozen=True)
class Source:
    read: Callable[[ArraySet], Reading]
    """What it says about the rows of a pool."""
    items: set[str] = field(default_factory=set)
    """Those that the pool should hold."""


def _answers(context: Context, catalog: str, lens: triplets_pb2.Lens) -> Source:
    request = triplets_pb2.ListAnswersRequest(catalog=catalog, lens=lens.name)
    given = deque(_listed(context.peers.triplets.ListAnswers, request, "answers"), MOST_TRIPLETS)

    def read(pool: ArraySet) -> Reading:
        current = about_current_photos(pool, given)
        judgments = [
            Judgment(
                question_origin(pool.ids[row] for row in rows),
                [rows],
                tie=answer.tie,
                annotator=answer.annotator,
                validation=answer.validation,
                unbiased=answer.purpose in _UNBIASED,
            )
            for answer, rows in current
        ]
        counts = Counter(answer.annotator for answer, _ in current)
        pieces: dict[str, list[object]] = {
            "answers": [answer.id for answer, _ in current],
            "people": [name for name in counts if counts[name] >= _ANSWERS_TO_JUDGE_A_PERSON],
        }
        return Reading(judgments, pieces, len(given) - len(current))

    return Source(read, items_of(given))


def _edits(context: Context, catalog: str, lens: triplets_pb2.Lens) -> Source:
    request = hierarchy_pb2.ListEditTripletsRequest(catalog=catalog, lens=lens.name)
    newest_first = _listed(context.peers.hierarchy.ListEditTriplets, request, "triplets")
    given = [
        (triplet.edit_version, (triplet.anchor, triplet.near, triplet.far))
        for triplet in islice(newest_first, MOST_TRIPLETS)
    ]

    def read(pool: ArraySet) -> Reading:
        current = [(edit, ids) for edit, ids in given if len(set(ids) & pool.row_of.keys()) == 3]
        by_edit = defaultdict(list)
        for edit, ids in current:
            by_edit[edit].append([pool.row_of[item_id] for item_id in ids])
        # Not hashed, so that a few edits in a row fall in different folds and can test each other.
        judgments = [Judgment(e, rows, weight=_EDIT_TRIPLET_WEIGHT) for e, rows in by_edit.items()]
        return Reading(judgments, {"constraints": [ids for _, ids in current]})

    return Source(read, {item_id for _, ids in given for item_id in ids})


def _tags(context: Context, catalog: str, lens: triplets_pb2.Lens) -> Source:
    def read(pool: ArraySet) -> Reading:
        items = context.items(catalog, pool.ids) if lens.learn_from_tags else ()
        labels = {item.id: own for item in items if (own := _labels(item))}
        judgments = [
            Judgment(stable_hash("fold", item_id), labels={pool.row_of[item_id]: own})
            for item_id, own in labels.items()
        ]
        return Reading(judgments, {"labels": [(i, sorted(own)) for i, own in labels.items()]})

    return Source(read)


def _placements(context: Context, catalog: str, lens: triplets_pb2.Lens) -> Source:
    """Only what people confirmed while sorting: nothing that was predicted, and no move by hand."""
    request = sorting_pb2.ListSortedItemsRequest(
        catalog=catalog, lens=lens.name, limit=_MOST_PLACEMENTS
    )
    given = context.peers.hierarchy.ListSortedItems(request).items

    def read(pool: ArraySet) -> Reading:
        current = [item for item in given if item.item_id in pool.row_of]
        by_question: dict[str, dict[int, set[str]]] = defaultdict(dict)
        for item in current:
            nodes = {f"place:{node}" for node in item.node_ids}
            by_question[item.question_id][pool.row_of[item.item_id]] = nodes
        judgments = [Judgment(stable_hash("fold", q), labels=own) for q, own in by_question.items()]
        return Reading(judgments, {"placements": [(i.item_id, i.node_ids[:]) for i in current]})

    return Source(read, {item.item_id for item in given})


READERS = (_answers, _edits, _tags, _placements)


def _labels(item: catalog_pb2.Item) -> set[str]:
    return {f"tag {tag.tag}" for tag in item.tags if tag.state in _CARRIED} | {
        f"category {list(path.levels[:depth])}"
        for path in item.categories
        for depth in range(1, len(path.levels) + 1)
    }


def _listed(call: Callable[[Any], Any], request: Any, name: str) -> Iterator[Any]:
    request.page_size = LARGEST_PAGE
    while True:
        reply = call(request)
        yield from getattr(reply, name)
        if not reply.next_page_token:
            return
        request.page_token = reply.next_page_token
