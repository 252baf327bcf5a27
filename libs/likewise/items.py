"""A catalog's items, and people's decisions on their tags."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import islice
from pathlib import Path
from typing import Any

import grpc

from likewise._base import Part, pages
from likewise.attributes import Plain, set_attributes
from likewise.errors import LikewiseError
from likewise.v1 import catalog_pb2 as pb

_FIRST_BATCH_ITEMS, _MOST_BATCH_ITEMS = 64, 512
_BATCH_SHARE = 1 / 8
_BATCH_BYTES = 16 << 20
_LARGEST_IMAGE = 64 << 20
_MOST_PATCHES = 1000


@dataclass(frozen=True)
class NewItem:
    """A product to ingest.

    An image is a file's content, a Path that this process reads, or a URL (a string) that the
    server downloads. The description is plain text. An attribute that is None is removed, and one
    that is not named stays as it is. `vector` comes from a model of your own.
    """

    id: str
    images: Sequence[bytes | Path | str | pb.ImageInput] = ()
    title: str = ""
    tags: Sequence[str] = ()
    categories: Sequence[Sequence[str]] = ()
    description: str = ""
    attributes: Mapping[str, Plain] = field(default_factory=dict)
    vector: Iterable[float] = ()

    def as_message(self) -> pb.ItemInput:
        converted: dict[str, Any] = {
            "images": map(_image_input, self.images),
            "categories": [pb.CategoryPath(levels=path) for path in self.categories],
            "attributes": {},
            "vector": map(float, self.vector),
        }
        plain = {one.name: getattr(self, one.name) for one in fields(NewItem)}
        message = pb.ItemInput(**plain | converted)
        set_attributes(message, self.attributes)
        return message


class Items(Part):
    def ingest(
        self, items: Iterable[NewItem | pb.ItemInput], *, without_photos: bool = False
    ) -> list[pb.IngestResult]:
        """Adds or updates items, and returns each one's result.

        With `without_photos`, an item that has a title or a description needs no image.
        """
        return list(self.ingest_stream(items, without_photos=without_photos))

    def ingest_stream(
        self,
        items: Iterable[NewItem | pb.ItemInput],
        import_id: int = 0,
        *,
        without_photos: bool = False,
    ) -> Iterator[pb.IngestResult]:
        """The same for any number of items: yields each result once its item is on disk."""
        messages = (item.as_message() if isinstance(item, NewItem) else item for item in items)
        requests = (self._request(batch, import_id, without_photos) for batch in batches(messages))
        for reply in self._rpc.catalog.IngestItems(requests):
            yield from reply.results

    def patch(self, changes: Mapping[str, Mapping[str, Plain]]) -> list[pb.IngestResult]:
        """Changes only these attributes, by item id and name. None removes one."""
        return list(self.patch_stream(changes.items()))

    def patch_stream(
        self, changes: Iterable[tuple[str, Mapping[str, Plain]]]
    ) -> Iterator[pb.IngestResult]:
        """The same for any number of pairs: yields each result once its change is on disk."""
        remaining = iter(changes)
        while True:
            request = pb.PatchItemsRequest()
            size = 0
            for item_id, attributes in islice(remaining, _MOST_PATCHES):
                size += set_attributes(request.patches.add(id=item_id), attributes)
                if size > _BATCH_BYTES // 4:
                    break
            if not request.patches:
                return
            yield from self._rpc.catalog.PatchItems(request).results

    def attribute_types(self) -> dict[str, str]:
        """The catalog's attributes, each as "text", "number" or "flag"."""
        reply = self._rpc.catalog.ListAttributes(pb.ListAttributesRequest())
        return {
            one.name: pb.AttributeType.Name(one.type).removeprefix("ATTRIBUTE_TYPE_").lower()
            for one in reply.attributes
        }

    def get(self, item_id: str) -> pb.Item:
        return self._rpc.catalog.GetItem(pb.GetItemRequest(item_id=item_id)).item

    def get_many(self, item_ids: Sequence[str]) -> dict[str, pb.Item]:
        """Those of up to 1,000 items that exist, by id."""
        request = pb.BatchGetItemsRequest(
            item_ids=item_ids, with_descriptions=True, with_attributes=True
        )
        return {item.id: item for item in self._rpc.catalog.BatchGetItems(request).items}

    def existing(self, item_ids: Iterable[str]) -> set[str]:
        """Those of any number of ids that the catalog has."""
        ids = [item_id for item_id in item_ids if "\0" not in item_id]
        parts = (ids[start : start + 1000] for start in range(0, len(ids), 1000))
        return {item_id for part in parts for item_id in self.get_many(part)}

    def all(self, *, tag: str = "", text: str = "") -> Iterator[pb.Item]:
        """Items by id: all, those with a tag, or those whose id or title holds a text."""
        request = pb.ListItemsRequest(
            tag=tag, text=text, with_descriptions=True, with_attributes=True
        )
        for page in pages(self._rpc.catalog.ListItems, request):
            yield from page.items

    def delete(self, item_ids: Sequence[str]) -> int:
        return self._rpc.catalog.DeleteItems(pb.DeleteItemsRequest(item_ids=item_ids)).deleted_count

    def image(self, image_hash: str, max_side: int = 0) -> pb.GetImageResponse:
        return self._rpc.catalog.GetImage(pb.GetImageRequest(hash=image_hash, max_side=max_side))

    def tag_counts(self) -> Iterator[pb.TagCount]:
        """Given and accepted tags, commonest first."""
        for page in pages(self._rpc.catalog.ListTags, pb.ListTagsRequest()):
            yield from page.tags

    def accept_tag(self, tag: str, item_ids: Sequence[str]) -> int:
        return self._decide(tag, item_ids, pb.TAG_STATE_ACCEPTED)

    def reject_tag(self, tag: str, item_ids: Sequence[str]) -> int:
        return self._decide(tag, item_ids, pb.TAG_STATE_REJECTED)

    def withdraw_decision(self, tag: str, item_ids: Sequence[str]) -> int:
        return self._decide(tag, item_ids, pb.TAG_STATE_UNSPECIFIED)

    def rename_tag(self, tag: str, new_spelling: str) -> int:
        """Renames a tag, or merges it into the one that has the new name."""
        request = pb.RenameTagRequest(tag=tag, new_spelling=new_spelling)
        return self._rpc.catalog.RenameTag(request).item_count

    def _decide(self, tag: str, item_ids: Sequence[str], state: pb.TagState.ValueType) -> int:
        request = pb.DecideTagsRequest(tag=tag, item_ids=item_ids, state=state)
        return self._rpc.catalog.DecideTags(request).changed_count

    def _request(
        self, batch: list[pb.ItemInput], import_id: int, without_photos: bool
    ) -> pb.IngestItemsRequest:
        """Images that the catalog already has go as hashes."""
        images = [image for item in batch for image in item.images if image.HasField("data")]
        hashes = [hashlib.sha256(image.data).hexdigest() for image in images]
        asked = pb.FindMissingImagesRequest(hashes=hashes)
        missing = set(self._rpc.catalog.FindMissingImages(asked).hashes)
        room = _LARGEST_IMAGE
        for image, image_hash in zip(images, hashes, strict=True):
            if image_hash not in missing:
                image.hash = image_hash
            elif (size := len(image.data)) <= room:
                room -= size
            else:
                self._send_ahead(image)
        return pb.IngestItemsRequest(
            items=batch, import_id=import_id, without_photos=without_photos
        )

    def _send_ahead(self, image: pb.ImageInput) -> None:
        """For an item whose images together are too large for one message."""
        # One byte too many is enough for the server to refuse it in its own words.
        request = pb.UploadImageRequest(data=image.data[: _LARGEST_IMAGE + 1])
        try:
            image.hash = self._rpc.catalog.UploadImage(request).hash
        except LikewiseError as error:
            if error.code != grpc.StatusCode.INVALID_ARGUMENT:
                raise
            image.error = error.message


def _image_input(image: bytes | Path | str | pb.ImageInput) -> pb.ImageInput:
    if isinstance(image, pb.ImageInput):
        return image
    if isinstance(image, str):
        return pb.ImageInput(reference=image, url=image)
    if isinstance(image, bytes):
        return pb.ImageInput(data=image)
    try:
        return pb.ImageInput(reference=str(image), data=image.read_bytes())
    except OSError as error:
        return pb.ImageInput(reference=str(image), error=error.strerror or str(error))


def batches(items: Iterable[pb.ItemInput]) -> Iterator[list[pb.ItemInput]]:
    """Groups small enough to hold in memory and to store in one short transaction.

    They grow with the ingest: large ones cost less an item, and small ones show progress sooner.
    """
    batch: list[pb.ItemInput] = []
    size = 0
    for number, item in enumerate(items):
        most = min(max(_FIRST_BATCH_ITEMS, number * _BATCH_SHARE), _MOST_BATCH_ITEMS)
        if batch and (len(batch) >= most or size + item.ByteSize() > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += item.ByteSize()
    if batch:
        yield batch
