"""The look-alikes of every item, computed from the stored vectors in a worker process."""

import threading
from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np

from likewise.v1 import search_pb2 as pb
from likewise_core.arrays import Floats, Ints, Progress
from likewise_core.related import NONE, Choice, related_rows
from likewise_runtime.compute.processes import Task
from likewise_runtime.context import Context
from likewise_runtime.errors import Cancelled, NotFound, ResourceExhausted, Unavailable
from likewise_runtime.storage.shards import ArraySet
from likewise_search import duplicates, indexes
from likewise_search.indexes import IndexRow
from likewise_search.lookups import Lookups
from likewise_search.scopes import Scope
from likewise_search.spaces import is_lens

_LONGEST_LIST = 100
_AT_ONCE = 4
"""Each holds a catalog's vectors in memory."""
_PAIRS_PER_MESSAGE = 20_000
_PROGRESS_S = 0.5


@dataclass(frozen=True)
class _Plan:
    """`queries` and `references` are rows of `points`."""

    points: ArraySet
    queries: Ints
    references: Ints
    choice: Choice


class RelatedItems:
    def __init__(self, context: Context, lookups: Lookups) -> None:
        self._context = context
        self._lookups = lookups
        self._places = threading.Semaphore(_AT_ONCE)

    def __call__(self, request: pb.ExportRelatedRequest) -> Iterator[pb.ExportRelatedResponse]:
        if not is_lens(request.lens):
            raise NotFound(f"the catalog {request.catalog!r} has no lens {request.lens!r}")

        def make_plan(index: IndexRow) -> _Plan:
            return self._plan(index, self._lookups.scope(request, index, _LONGEST_LIST), request)

        index, plan = self._lookups.using(request.catalog, request.lens, make_plan)
        reply = pb.ExportRelatedResponse(metric_version=index.metric_version if index else 0)
        if plan is None or not len(plan.queries):
            self._lookups.scope(request, None, _LONGEST_LIST)
            yield reply
            return
        reply.total, abandoned = len(plan.queries), threading.Event()

        def note(done: int, _: int) -> None:
            reply.done = done

        def check() -> None:
            if abandoned.is_set():
                raise Cancelled("the call was cancelled")

        if not self._places.acquire(blocking=False):
            raise ResourceExhausted(f"{_AT_ONCE} exports of related items are under way; try later")
        with ThreadPoolExecutor(1) as waiter:
            found = waiter.submit(self._context.compute.run, Task(_find, (plan,), {}), note, check)
            found.add_done_callback(lambda _: self._places.release())
            try:
                while wait([found], _PROGRESS_S).not_done:
                    yield reply
            finally:
                abandoned.set()
        reply.done = reply.total
        yield from _lists(reply, plan, *found.result())

    def _plan(self, index: IndexRow, scope: Scope, request: pb.ExportRelatedRequest) -> _Plan:
        with self._context.read() as sql:
            if not indexes.find(sql, id=index.id, state=indexes.LIVE):
                raise Unavailable("the lens has just switched to another index")
            points = indexes.stored_vectors(sql, self._context.blobs, index)
            ids = points.ids
            grouped = ids if scope.without_duplicates else []
            groups = duplicates.group_numbers(sql, index.catalog, grouped)
        kept = named = np.ones(len(ids), bool)
        if wanted := set(request.item_ids):
            kept = named = np.array([item in wanted for item in ids], bool)
        values = {}
        if scope.where or scope.one_per:
            hits = self._lookups.store.select(index.id, scope.where, scope.one_per)
            values = {hit.item_id: hit.value for hit in hits}
            kept = named & [item in values for item in ids]
        queries, references = np.flatnonzero(named & (points.positions == 0)), np.flatnonzero(kept)
        products = _numbered(groups.get(item, item) for item in ids)
        # An item that lacks the attribute has a value of its own.
        held = (v if (v := values.get(item)) is not None else (item,) for item in ids)
        kinds = [products, _numbered(held)] if scope.one_per else [products]
        choice = Choice(
            scope.limit, np.array(kinds)[:, references], products[queries], scope.max_distance
        )
        return _Plan(points, queries, references, choice)


def _numbered(keys: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)


def _find(progress: Progress, plan: _Plan) -> tuple[Ints, Floats]:
    references = plan.points.subset(plan.references).read()
    is_all = np.array_equal(plan.queries, plan.references)
    queries = references if is_all else plan.points.subset(plan.queries).read()
    return related_rows(queries, references, plan.choice, progress)


def _lists(
    header: pb.ExportRelatedResponse, plan: _Plan, rows: Ints, distances: Floats
) -> Iterator[pb.ExportRelatedResponse]:
    ids = np.array(plan.points.ids, object)
    # As an index NONE picks the last entry, which must be there even without references.
    others = np.append(ids[plan.references], "")
    step = _PAIRS_PER_MESSAGE // plan.choice.limit
    for start in range(0, len(rows), step):
        some = slice(start, start + step)
        reply = pb.ExportRelatedResponse()
        reply.CopyFrom(header)
        counts = (rows[some] != NONE).sum(axis=1)
        columns = (ids[plan.queries[some]], counts, others[rows[some]], distances[some])
        for item, count, related, gaps in zip(*(c.tolist() for c in columns), strict=True):
            reply.items.add(item_id=item, related_ids=related[:count], distances=gaps[:count])
        yield reply
