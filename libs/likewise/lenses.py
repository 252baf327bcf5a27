"""Lenses: the questions that a catalog is sorted by."""

from collections.abc import Iterator

from likewise._base import Part, pages
from likewise.v1 import triplets_pb2 as pb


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
    ) -> pb.Lens:
        """Creates a lens. `Client.using(lens=name)` then works with it."""
        settings = pb.LensSettings(
            question=question,
            picker=picker,
            method=method,
            learn_from_tags=learn_from_tags,
            hide_titles=hide_titles,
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
    ) -> pb.Lens:
        """Changes the settings that are given."""
        changes = pb.LensSettings(
            question=question,
            picker=picker,
            method=method,
            learn_from_tags=learn_from_tags,
            hide_titles=hide_titles,
        )
        return self._rpc.triplets.UpdateLens(pb.UpdateLensRequest(lens=name, settings=changes)).lens
