"""The tagger and its suggestions. People's decisions are made through `Client.items`."""

from collections.abc import Iterator, Sequence

from likewise._base import Part, pages
from likewise.items import Items
from likewise.v1 import catalog_pb2, hierarchy_pb2
from likewise.v1 import tagging_pb2 as pb
from likewise.v1.catalog_pb2 import TAG_STATE_REJECTED, TagState
from likewise.v1.operations_pb2 import Operation

_IDS_AT_ONCE = 1000


class Tags(Part):
    def tagger(self) -> pb.Tagger:
        return self._rpc.tagging.GetTagger(pb.GetTaggerRequest()).tagger

    def configure(self, *, method: str | None = None, precision: float | None = None) -> pb.Tagger:
        """A new precision target holds at once; a new method is fitted in the background."""
        request = pb.UpdateTaggerRequest(method=method, precision=precision)
        return self._rpc.tagging.UpdateTagger(request).tagger

    def fit(self) -> Operation:
        """Starts a fit, whose result is a Tagger. Changes of tags also cause one."""
        return self._rpc.tagging.FitTagger(pb.FitTaggerRequest()).operation

    def suggest_from_words(self, words: Sequence[str]) -> Operation:
        """Starts suggesting these words as tags; the result is a Tagger.

        They are looked for in titles and descriptions, and in photos if the text model is on.
        """
        return self._rpc.tagging.SuggestFromWords(pb.SuggestFromWordsRequest(words=words)).operation

    def evaluate(self, method: str = "") -> Operation:
        """Starts measuring a method on held-out items; the result is a TaggerEvaluation."""
        return self._rpc.tagging.EvaluateTagger(pb.EvaluateTaggerRequest(method=method)).operation

    def summaries(self, text: str = "") -> Iterator[pb.TagSummary]:
        """Every tag, or those that hold `text`, with its threshold and counts."""
        request = pb.ListTagSummariesRequest(text=text)
        for page in pages(self._rpc.tagging.ListTagSummaries, request):
            yield from page.tags

    def items(self, tag: str, states: Sequence[TagState.ValueType] = ()) -> Iterator[pb.ScoredTag]:
        """A tag's items by falling score: those in `states`, or the suggested and automatic."""
        request = pb.ListTaggedItemsRequest(tag=tag, states=states)
        for page in pages(self._rpc.tagging.ListTaggedItems, request):
            yield from page.items

    def of_item(self, item_id: str) -> list[pb.ScoredTag]:
        """An item's tags in every state, highest score first."""
        return list(self._rpc.tagging.GetItemTags(pb.GetItemTagsRequest(item_id=item_id)).tags)

    def of_photo(self, image: bytes, top: int = 0) -> list[pb.ScoredTag]:
        """Suggestions for an image file: the `top` best, or those worth a look."""
        return list(self._rpc.tagging.TagImage(pb.TagImageRequest(image=image, top=top)).tags)

    def evidence(self, item_id: str, tag: str, limit: int = 0) -> pb.GetTagEvidenceResponse:
        """Quotes from the item's words, the look-alikes that have the tag, and those without."""
        request = pb.GetTagEvidenceRequest(item_id=item_id, tag=tag, limit=limit)
        return self._rpc.tagging.GetTagEvidence(request)

    def doubtful(self) -> Iterator[pb.DoubtfulTag]:
        """Given tags that look wrong, most doubtful first."""
        for page in pages(self._rpc.tagging.ListDoubtfulTags, pb.ListDoubtfulTagsRequest()):
            yield from page.tags

    def preview_rename(self, tag: str, new_spelling: str) -> catalog_pb2.TagRename:
        """What `Client.items.rename_tag` would change."""
        request = catalog_pb2.RenameTagRequest(
            tag=tag, new_spelling=new_spelling, validate_only=True
        )
        return self._rpc.catalog.RenameTag(request).rename

    def renames(self) -> list[catalog_pb2.TagRename]:
        """The renames and merges that can be undone, newest first."""
        return list(self._rpc.catalog.ListTagRenames(catalog_pb2.ListTagRenamesRequest()).renames)

    def undo_rename(self, rename_id: int = 0) -> catalog_pb2.TagRename:
        """Takes back the latest one. With an id, it fails if that is no longer the latest."""
        return self._rpc.catalog.UndoTagRename(
            catalog_pb2.UndoTagRenameRequest(id=rename_id)
        ).rename

    def is_known(self, tag: str) -> bool:
        """Whether any item has this tag, or is in or under this `category:` path."""
        request = pb.ListTaggedItemsRequest(tag=tag, page_size=1)
        found = self._rpc.tagging.ListTaggedItems(request).summary
        below = self.summaries(f"{tag} >") if found.tag.startswith("category:") else ()
        return bool(found.given_count or found.accepted_count or next(iter(below), None))

    def accept_node(self, node_id: str, tag: str, *, published: bool = False) -> int:
        """Accepts a tag for every item under a node of the tree, and returns how many changed.

        An item on which the tag was rejected keeps that decision.
        """
        rpc = self._rpc
        listing = hierarchy_pb2.ListNodeItemsRequest(node_id=node_id, published=published)
        ids = [i for page in pages(rpc.hierarchy.ListNodeItems, listing) for i in page.item_ids]
        changed = 0
        # The server knows which spellings are the same tag.
        key = rpc.tagging.ListTaggedItems(
            pb.ListTaggedItemsRequest(tag=tag, page_size=1)
        ).summary.tag
        items = Items(rpc)
        for start in range(0, len(ids), _IDS_AT_ONCE):
            undecided = [
                item.id
                for item in items.get_many(ids[start : start + _IDS_AT_ONCE]).values()
                if not any(t.tag == key and t.state == TAG_STATE_REJECTED for t in item.tags)
            ]
            changed += items.accept_tag(tag, undecided) if undecided else 0
        return changed

    def export(self, top: int = 0) -> Iterator[pb.ScoredTag]:
        """By item: every tag in every state, or each item's `top` best suggestions."""
        for part in self._rpc.tagging.ExportTags(pb.ExportTagsRequest(top=top)):
            yield from part.tags
