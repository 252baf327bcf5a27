"""A lens's taxonomy: browsing, shaping, publishing and exporting it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from likewise._base import Part, pages
from likewise.v1 import hierarchy_pb2 as pb
from likewise.v1.catalog_pb2 import CategoryPath
from likewise.v1.operations_pb2 import Operation

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ROOT = "root"
REVIEWS = {
    "misfiled": pb.REVIEW_KIND_MISFILED,
    "moved": pb.REVIEW_KIND_MOVED,
    "filed": pb.REVIEW_KIND_FILED,
}

Path = str | Sequence[str]
"""Names from the top level down, or the same joined by " > "."""


class Trees(Part):
    """Reads are of the draft, unless `published`. Edits are always of the draft."""

    def get(self, *, published: bool = False) -> pb.Tree:
        return self._rpc.hierarchy.GetTree(pb.GetTreeRequest(published=published)).tree

    def build(
        self, *, method: str = "", depth: int = 0, width: int = 0, fresh: bool = False
    ) -> Operation:
        """Starts a rebuild, whose result is a Tree. Settings that are left out stay as they are."""
        settings = pb.TreeSettings(method=method, depth=depth, width=width)
        request = pb.BuildTreeRequest(settings=settings, fresh=fresh)
        return self._rpc.hierarchy.BuildTree(request).operation

    def name_from(self, words: Sequence[str]) -> Operation:
        """Starts naming the nodes from a list of words. Needs the text model."""
        return self._rpc.hierarchy.NameTree(pb.NameTreeRequest(words=words)).operation

    def node(self, node_id: str = ROOT, *, published: bool = False) -> pb.GetNodeResponse:
        """A node with its ancestors and children."""
        return self._rpc.hierarchy.GetNode(pb.GetNodeRequest(node_id=node_id, published=published))

    def nodes(
        self, *, max_depth: int = 0, text: str = "", published: bool = False
    ) -> Iterator[pb.TreeNode]:
        """Depth first, larger siblings first."""
        request = pb.ListNodesRequest(max_depth=max_depth, text=text, published=published)
        for page in pages(self._rpc.hierarchy.ListNodes, request):
            yield from page.nodes

    def items(self, node_id: str = ROOT, *, published: bool = False) -> Iterator[str]:
        request = pb.ListNodeItemsRequest(node_id=node_id, published=published)
        for page in pages(self._rpc.hierarchy.ListNodeItems, request):
            yield from page.item_ids

    def paths(
        self, item_ids: Sequence[str], *, published: bool = False
    ) -> dict[str, list[pb.TreeNode]]:
        """Each item's nodes, from the top level down. Items that the tree lacks are left out."""
        found = self.placements(item_ids, published=published)
        return {placement.item_id: list(placement.path) for placement in found}

    def placements(
        self, item_ids: Sequence[str], *, published: bool = False
    ) -> Iterator[pb.Placement]:
        """The same, with who put each item there."""
        for start in range(0, len(item_ids), 1000):
            ids = item_ids[start : start + 1000]
            request = pb.BatchGetPlacementsRequest(item_ids=ids, published=published)
            yield from self._rpc.hierarchy.BatchGetPlacements(request).placements

    def rename(self, node_id: str, name: str) -> pb.TreeEdit:
        """An empty name goes back to an automatic one."""
        return self._edit(rename=pb.RenameNode(node_id=node_id, name=name))

    def merge(self, node_ids: Sequence[str], name: str = "") -> pb.TreeEdit:
        return self._edit(merge=pb.MergeNodes(node_ids=node_ids, name=name))

    def split(self, node_id: str, parts: int = 2, *, nest: bool = False) -> pb.TreeEdit:
        """The parts take the node's place, or with `nest` become its children."""
        return self._edit(split=pb.SplitNode(node_id=node_id, parts=parts, nest=nest))

    def move_items(self, item_ids: Sequence[str], node_id: str, *, new: str = "") -> pb.TreeEdit:
        """With `new`, the items go to a new child of that name."""
        return self._edit(
            move_items=pb.MoveItems(item_ids=item_ids, node_id=node_id, new_node_name=new)
        )

    def move_node(self, node_id: str, parent_id: str) -> pb.TreeEdit:
        return self._edit(move_node=pb.MoveNode(node_id=node_id, parent_id=parent_id))

    def pin(self, node_id: str, pinned: bool = True) -> pb.TreeEdit:
        return self._edit(pin=pb.PinNode(node_id=node_id, pinned=pinned))

    def release(self, node_id: str) -> pb.TreeEdit:
        """Makes a settled node a proposal again, or drops it if it is empty."""
        return self._edit(release=pb.ReleaseNode(node_id=node_id))

    def add_paths(self, paths: Iterable[Path]) -> pb.TreeEdit:
        """Settles a node at each path. Items are filed in the background, by its name at first."""
        return self._edit(add_paths=pb.AddPaths(paths=map(_category, paths)))

    def categories(self, *, max_depth: int = 0) -> Iterator[pb.CategoryBranch]:
        """The shop's own, each with whether adopting would leave it a mere label."""
        request = pb.ListCategoryBranchesRequest(max_depth=max_depth)
        for page in pages(self._rpc.hierarchy.ListCategoryBranches, request):
            yield from page.branches

    def adopt(self, *, collections: Iterable[Path] = (), places: Iterable[Path] = ()) -> Operation:
        """Starts making the shop's categories the settled menu. The result is a Tree."""
        request = pb.AdoptCategoriesRequest(
            collections=map(_category, collections), places=map(_category, places)
        )
        return self._rpc.hierarchy.AdoptCategories(request).operation

    def review(self, kind: str) -> Iterator[pb.ReviewItem]:
        """The "misfiled", "moved" or "filed" items of the draft, the most doubtful first."""
        request = pb.ListReviewItemsRequest(kind=REVIEWS.get(kind, pb.REVIEW_KIND_UNSPECIFIED))
        for page in pages(self._rpc.hierarchy.ListReviewItems, request):
            yield from page.items

    def offers(self) -> pb.GetMenuOffersResponse:
        """Possible new categories, and settled leaves that hold two kinds of product."""
        return self._rpc.hierarchy.GetMenuOffers(pb.GetMenuOffersRequest())

    def undo(self) -> pb.TreeEdit:
        """Takes back the latest edit, and returns it."""
        return self._rpc.hierarchy.UndoEdit(pb.UndoEditRequest()).edit

    def edits(self) -> Iterator[pb.TreeEdit]:
        """Newest first."""
        for page in pages(self._rpc.hierarchy.ListEdits, pb.ListEditsRequest()):
            yield from page.edits

    def publish(self, version: int = 0) -> pb.Tree:
        """With `version`, fails unless that is still the draft's."""
        return self._rpc.hierarchy.PublishTree(pb.PublishTreeRequest(version=version)).tree

    def versions(self) -> Iterator[pb.TreeVersion]:
        """The kept ones, newest first."""
        for page in pages(self._rpc.hierarchy.ListTreeVersions, pb.ListTreeVersionsRequest()):
            yield from page.versions

    def restore(self, version: int) -> Operation:
        """Starts making a kept version the draft. The result is a Tree."""
        return self._rpc.hierarchy.RestoreTree(pb.RestoreTreeRequest(version=version)).operation

    def changes(self, from_version: int = 0, to_version: int = 0) -> Iterator[pb.NodeChange]:
        """The nodes that publishing the draft would change, or that differ between two versions."""
        request = pb.ListTreeChangesRequest(from_version=from_version, to_version=to_version)
        for page in pages(self._rpc.hierarchy.ListTreeChanges, request):
            yield from page.changes

    def moved_items(self, from_version: int = 0, to_version: int = 0) -> Iterator[pb.MovedItem]:
        """The same for the items that would move."""
        request = pb.ListMovedItemsRequest(from_version=from_version, to_version=to_version)
        for page in pages(self._rpc.hierarchy.ListMovedItems, request):
            yield from page.items

    def disagreements(
        self, node_id: str = ROOT, *, published: bool = False
    ) -> Iterator[pb.Disagreement]:
        """Where the merchant's categories disagree with the tree, the most items first."""
        request = pb.ListDisagreementsRequest(node_id=node_id, published=published)
        for page in pages(self._rpc.hierarchy.ListDisagreements, request):
            yield from page.disagreements

    def export(self, *, published: bool = False, version: int = 0) -> dict[str, Any]:
        """The root node. A node has `id`, `name`, `size`, and `children` or `items`."""
        nodes: dict[str, dict[str, Any]] = {}
        request = pb.ExportTreeRequest(published=published, version=version)
        for part in self._rpc.hierarchy.ExportTree(request):
            for node in part.nodes:
                content = "children" if node.child_count else "items"
                nodes[node.id] = {"id": node.id, "name": node.name, "size": node.size, content: []}
                if node.parent_id:
                    nodes[node.parent_id]["children"].append(nodes[node.id])
            for item, leaf in zip(part.item_ids, part.leaf_ids, strict=True):
                nodes[leaf]["items"].append(item)
        return nodes[ROOT]

    def linkage(self) -> tuple[list[str], "NDArray[np.float64]"]:
        """Every item's id, and SciPy's linkage matrix of their vectors under the live metric."""
        import numpy as np

        ids: list[str] = []
        rows = bytearray()
        for part in self._rpc.hierarchy.ExportLinkage(pb.ExportLinkageRequest()):
            ids += part.item_ids
            rows += part.linkage
        return ids, np.frombuffer(rows, "<f8").reshape(-1, 4)

    def dendrogram_svg(
        self, node_id: str = ROOT, *, max_tips: int = 0, published: bool = False
    ) -> bytes:
        request = pb.ExportDendrogramRequest(
            node_id=node_id, max_tips=max_tips, published=published
        )
        return self._rpc.hierarchy.ExportDendrogram(request).svg

    def _edit(self, **edit: Any) -> pb.TreeEdit:
        return self._rpc.hierarchy.EditTree(pb.EditTreeRequest(**edit)).edit


def _category(path: Path) -> CategoryPath:
    levels = path.split(">") if isinstance(path, str) else path
    return CategoryPath(levels=[level.strip() for level in levels])
