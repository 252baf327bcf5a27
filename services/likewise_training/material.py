"""Gathers what a lens can learn from: answers, tree edits, tags and categories."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from likewise.v1 import catalog_pb2, hierarchy_pb2, triplets_pb2
from likewise_core.arrays import Bools, Ints
from likewise_core.metric import POOL_SAMPLE, Answers
from likewise_core.people import FOLDS
from likewise_domain.answers import about_current_photos, items_of, pool_of
from likewise_runtime.context import Context
from likewise_runtime.rpc.pages import LARGEST_PAGE
from likewise_runtime.storage.shards import ArraySet
from likewise_training.signature import Signature, stable_hash

MOST_ANSWERS = 30_000

# One edit yields dozens of triplets, which together say less than as many separate answers.
_CONSTRAINT_WEIGHT = 0.25
_ANSWERS_TO_JUDGE_A_PERSON = 10
_UNBIASED = (triplets_pb2.QUESTION_PURPOSE_RANDOM, triplets_pb2.QUESTION_PURPOSE_IMPORTED)
_CARRIED = (catalog_pb2.TAG_STATE_GIVEN, catalog_pb2.TAG_STATE_ACCEPTED)


@dataclass(frozen=True)
class Material:
    """Triplets are rows of `pool`. A hash of ids gives each fold, so nothing ever changes fold."""

    pool: ArraySet
    answers: Answers
    """About current photos, oldest first. The next four arrays have an entry for each."""
    answer_folds: Ints
    validation: Bools
    unbiased: Bools
    """Whether the question was asked without a look at any metric of ours."""
    annotators: Ints
    names: list[str]
    stale_answers: int
    constraints: Answers
    constraint_folds: Ints
    labels: list[set[str]]
    item_folds: Ints
    signature: Signature

    @property
    def tagged_items(self) -> int:
        return sum(map(bool, self.labels))

    def lack(self, method: str) -> str:
        """Why `method` cannot be trained, or nothing."""
        if len(self.pool) < 3:
            return f"training needs three items with features, and there are {len(self.pool)}"
        if (~self.validation & ~self.answers.ties).any() or len(self.constraints):
            return ""
        if method == "default" and len(set(map(frozenset, filter(None, self.labels)))) > 1:
            return ""
        lack = "there is nothing to learn from yet: answer or import some questions first"
        if left_out := len(self.answers) + self.stale_answers:
            lack += f" (the {left_out} so far are ties, held out, or about photos that have gone)"
        return lack


def gather(context: Context, catalog: str, lens: triplets_pb2.Lens) -> Material:
    place: dict[str, Any] = {"catalog": catalog, "lens": lens.name, "page_size": LARGEST_PAGE}
    triplets, hierarchy = context.peers.triplets, context.peers.hierarchy
    given = _latest(triplets.ListAnswers, triplets_pb2.ListAnswersRequest(**place), "answers")
    request = hierarchy_pb2.ListEditTripletsRequest(**place)
    edits = [
        (t.anchor, t.near, t.far) for t in _latest(hierarchy.ListEditTriplets, request, "triplets")
    ]
    pool = pool_of(context, catalog, items_of(given).union(*edits), POOL_SAMPLE)

    current = about_current_photos(pool, given)
    answers = [answer for answer, _ in current]
    edits = [ids for ids in edits if len(set(ids) & pool.row_of.keys()) == 3]
    counts = Counter(answer.annotator for answer in answers)
    names = sorted(counts)
    number_of = {name: number for number, name in enumerate(names)}
    labels = _labels(context, catalog, pool) if lens.learn_from_tags else {}
    return Material(
        pool=pool,
        answers=Answers.of([rows for _, rows in current], [answer.tie for answer in answers]),
        answer_folds=_folds([(a.anchor.item_id, a.near.item_id, a.far.item_id) for a in answers]),
        validation=np.array([answer.validation for answer in answers], bool),
        unbiased=np.array([answer.purpose in _UNBIASED for answer in answers], bool),
        annotators=np.array([number_of[answer.annotator] for answer in answers], np.int64),
        names=names,
        stale_answers=len(given) - len(answers),
        constraints=Answers.of(
            [[pool.row_of[item_id] for item_id in ids] for ids in edits],
            weights=np.full(len(edits), _CONSTRAINT_WEIGHT),
        ),
        constraint_folds=_folds(edits),
        labels=[labels.get(item_id, set()) for item_id in pool.ids],
        item_folds=_folds([(item_id,) for item_id in pool.ids]),
        signature=Signature.of(
            answers=(answer.id for answer in answers),
            people=(name for name in names if counts[name] >= _ANSWERS_TO_JUDGE_A_PERSON),
            constraints=edits,
            labels=((item_id, sorted(own)) for item_id, own in labels.items() if own),
            photos=zip(pool.ids, pool.hashes, strict=True),
            settings=[(lens.method, lens.learn_from_tags)],
        ),
    )


def _labels(context: Context, catalog: str, pool: ArraySet) -> dict[str, set[str]]:
    return {
        item.id: {f"tag {tag.tag}" for tag in item.tags if tag.state in _CARRIED}
        | {
            f"category {list(path.levels[:depth])}"
            for path in item.categories
            for depth in range(1, len(path.levels) + 1)
        }
        for item in context.items(catalog, pool.ids)
    }


def _folds(groups: Sequence[tuple[str, ...]]) -> Ints:
    """Three items share a fold in any order, as their answers say much about each other."""
    return np.array([stable_hash("fold", *sorted(ids)) % FOLDS for ids in groups], np.int64)


def _latest(call: Callable[[Any], Any], request: Any, field: str) -> list[Any]:
    """The end of a paged list, which bounds the memory of a training."""
    found: deque[Any] = deque(maxlen=MOST_ANSWERS)
    while (reply := call(request)).next_page_token:
        found += getattr(reply, field)
        request.page_token = reply.next_page_token
    found += getattr(reply, field)
    return list(found)
