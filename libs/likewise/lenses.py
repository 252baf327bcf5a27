"""Lenses: the questions that a catalog is sorted by."""

from collections.abc import Iterator
from typing import NamedTuple

from likewise._base import Part, pages
from likewise.errors import LikewiseError
from likewise.v1 import hierarchy_pb2, sorting_pb2, training_pb2
from likewise.v1 import triplets_pb2 as pb


class LensContents(NamedTuple):
    """What deleting a lens would remove."""

    answers: int
    sorting_answers: int
    versions: int
    settled_groups: int
    published: bool


class Lenses(Part):
    def create(
        self,
        name: str,
        question: str,
        *,
        picker: str | None = None,
        method: str | None = None,
        learn_from_tags: bool | None = None,
        hide_titles: bool | None = None,
        title: str | None = None,
    ) -> pb.Lens:
        """Creates a lens. `Client.using(lens=name)` then works with it."""
        settings = pb.LensSettings(
            question=question,
            picker=picker,
            method=method,
            learn_from_tags=learn_from_tags,
            hide_titles=hide_titles,
            title=title,
        )
        request = pb.CreateLensRequest(lens=name, settings=settings)
        return self._rpc.triplets.CreateLens(request).lens

    def get(self, name: str = "") -> pb.Lens:
        """By default the client's own."""
        return self._rpc.triplets.GetLens(pb.GetLensRequest(lens=name)).lens

    def all(self) -> Iterator[pb.Lens]:
        for page in pages(self._rpc.triplets.ListLenses, pb.ListLensesRequest()):
            yield from page.lenses

    def update(
        self,
        name: str = "",
        *,
        question: str | None = None,
        picker: str | None = None,
        method: str | None = None,
        learn_from_tags: bool | None = None,
        hide_titles: bool | None = None,
        title: str | None = None,
    ) -> pb.Lens:
        """Changes the settings that are given. A `title` renames it on the pages."""
        changes = pb.LensSettings(
            question=question,
            picker=picker,
            method=method,
            learn_from_tags=learn_from_tags,
            hide_titles=hide_titles,
            title=title,
        )
        return self._rpc.triplets.UpdateLens(pb.UpdateLensRequest(lens=name, settings=changes)).lens

    def contents(self, name: str = "") -> LensContents:
        answers, hierarchy = self.get(name).answer_count, self._rpc.hierarchy
        sorting = hierarchy.GetSortStatus(sorting_pb2.GetSortStatusRequest(lens=name)).status
        listed = pages(self._rpc.training.ListMetrics, training_pb2.ListMetricsRequest(lens=name))
        versions = sum(metric.version > 0 for page in listed for metric in page.metrics)
        try:
            hierarchy.GetTree(hierarchy_pb2.GetTreeRequest(lens=name, published=True))
            published = True
        except LikewiseError as error:
            if error.code.name != "FAILED_PRECONDITION":
                raise
            published = False
        return LensContents(
            answers, sorting.answer_count, versions, sorting.settled_leaf_count, published
        )

    def delete(self, name: str) -> None:
        """Deletes a lens with its answers, metrics, index and trees. See `contents` first."""
        self._rpc.triplets.DeleteLens(pb.DeleteLensRequest(lens=name))
