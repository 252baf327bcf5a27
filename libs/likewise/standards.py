"""Google's and Shopify's categories for the draft's groups and items."""

from collections.abc import Iterable, Iterator

from likewise._base import Part, pages
from likewise.v1 import standards_pb2 as pb
from likewise.v1.operations_pb2 import Operation

EXPORT_COLUMNS = ("id", "category_id", "category", "group", "state")


class Standards(Part):
    """`standard` is "google" or "shopify", and by default the list that was loaded last."""

    def load(self, content: bytes) -> Operation:
        """Stores a publisher's list and starts mapping to it. The result is a StandardMapping."""
        return self._rpc.hierarchy.LoadStandard(pb.LoadStandardRequest(content=content)).operation

    def map(self, standard: str = "") -> Operation:
        """Starts mapping the draft as it is now. The result is a StandardMapping."""
        return self._rpc.hierarchy.MapStandard(pb.MapStandardRequest(standard=standard)).operation

    def groups(self, standard: str = "") -> Iterator[pb.StandardGroup]:
        """The leaves that hold items, the largest first."""
        request = pb.ListStandardGroupsRequest(standard=standard)
        for reply in pages(self._rpc.hierarchy.ListStandardGroups, request):
            yield from reply.groups

    def items(self, standard: str = "", node: str = "") -> Iterator[pb.StandardItem]:
        request = pb.ListStandardItemsRequest(standard=standard, node_id=node)
        for reply in pages(self._rpc.hierarchy.ListStandardItems, request):
            yield from reply.items

    def categories(self, text: str = "", standard: str = "") -> Iterator[pb.StandardCategory]:
        """Those whose path holds each word of `text`."""
        request = pb.ListStandardCategoriesRequest(standard=standard, text=text)
        for reply in pages(self._rpc.hierarchy.ListStandardCategories, request):
            yield from reply.categories

    def confirm(
        self, category: str, *, node: str = "", items: Iterable[str] = (), standard: str = ""
    ) -> pb.StandardCategory:
        """Chooses a category, by id or path, for a group or some items. Empty takes it back."""
        request = pb.ConfirmStandardCategoryRequest(
            standard=standard, node_id=node, item_ids=items, category=category
        )
        return self._rpc.hierarchy.ConfirmStandardCategory(request).category

    def export(self, standard: str = "") -> Iterator[tuple[str, ...]]:
        """A row of `EXPORT_COLUMNS` for each item."""
        for item in self.items(standard):
            state = "confirmed" if item.confirmed else "proposed" if item.category.id else ""
            yield item.item_id, item.category.id, item.category.path, item.group_path, state
