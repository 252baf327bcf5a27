"""A catalog's sources, and what reading one again would change."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from likewise._base import Part, pages
from likewise.items import NewItem, batches
from likewise.v1 import sources_pb2 as pb
from likewise.v1.catalog_pb2 import ItemInput, SourceOptions
from likewise.v1.operations_pb2 import Operation


class Sources(Part):
    def all(self) -> Iterator[pb.Source]:
        """By name."""
        for page in pages(self._rpc.sources.ListSources, pb.ListSourcesRequest()):
            yield from page.sources

    def get(self, name: str) -> pb.Source:
        return self._rpc.sources.GetSource(pb.GetSourceRequest(name=name)).source

    def create(
        self,
        name: str,
        url: str,
        *,
        every_hours: int = 0,
        prune: bool = False,
        options: SourceOptions | None = None,
    ) -> pb.Source:
        """A source that the server reads from a URL: on a schedule, or when `sync` asks."""
        schedule = pb.SourceSchedule(url=url, every_hours=every_hours, prune=prune)
        request = pb.CreateSourceRequest(name=name, schedule=schedule, options=options)
        return self._rpc.sources.CreateSource(request).source

    def update(
        self,
        name: str,
        *,
        new_name: str | None = None,
        url: str | None = None,
        every_hours: int | None = None,
        prune: bool | None = None,
        options: SourceOptions | None = None,
    ) -> pb.Source:
        """Changes what is given. An empty `url` ends its syncing."""
        request = pb.UpdateSourceRequest(
            name=name,
            new_name=new_name,
            url=url,
            every_hours=every_hours,
            prune=prune,
            options=options,
        )
        return self._rpc.sources.UpdateSource(request).source

    def merge(self, names: Sequence[str], into: str) -> pb.Source:
        """For exports of one shop. Items that the newest lacks then count as dropped."""
        return self._rpc.sources.MergeSources(pb.MergeSourcesRequest(names=names, into=into)).source

    def delete(self, name: str, *, delete_items: bool = False) -> int:
        """Returns how many items went with it: on request, those that only it lists."""
        request = pb.DeleteSourceRequest(name=name, delete_items=delete_items)
        return self._rpc.sources.DeleteSource(request).deleted_count

    def sync(self, name: str) -> Operation:
        """Starts importing what its URL gives. The result is an Import."""
        return self._rpc.sources.SyncSource(pb.SyncSourceRequest(name=name)).operation

    def plan(
        self,
        upload_id: str,
        options: SourceOptions | None = None,
        *,
        source: str = "",
        exact_options: bool = False,
        partial: bool = False,
    ) -> pb.PlanUploadResponse:
        """An upload's source, and what `feeds.import_upload` would add, change and drop."""
        request = pb.PlanUploadRequest(
            upload_id=upload_id,
            options=options,
            source=source,
            exact_options=exact_options,
            partial=partial,
        )
        return self._rpc.sources.PlanUpload(request)

    def preview(
        self,
        source: str,
        items: Iterable[NewItem | ItemInput],
        *,
        partial: bool = False,
        without_photos: bool = False,
        kept_facets: Sequence[str] = (),
    ) -> pb.ImportPreview:
        """What `feeds.sync` would add, change and drop. No image is sent."""

        def requests() -> Iterator[pb.PreviewImportRequest]:
            yield pb.PreviewImportRequest(
                source=source,
                partial=partial,
                without_photos=without_photos,
                kept_facets=kept_facets,
            )
            for batch in batches(map(with_hashes, items)):
                yield pb.PreviewImportRequest(items=batch)

        return self._rpc.sources.PreviewImport(requests()).preview

    def dropped(self, import_id: int) -> Iterator[pb.DroppedItem]:
        """The items that an import's source no longer listed, and what became of them."""
        request = pb.ListDroppedItemsRequest(import_id=import_id)
        for page in pages(self._rpc.sources.ListDroppedItems, request):
            yield from page.items


def with_hashes(item: NewItem | ItemInput) -> ItemInput:
    """A copy that names its images' contents instead of holding them."""
    message = ItemInput()
    message.CopyFrom(item.as_message() if isinstance(item, NewItem) else item)
    for image in message.images:
        if image.HasField("data"):
            image.hash = hashlib.sha256(image.data).hexdigest()
    return ItemInput.FromString(message.SerializeToString())  # Protobuf would keep the memory.
