"""Gathers what people decided about each of a store's products."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from likewise._base import pages
from likewise.v1 import catalog_pb2 as pb
from likewise.v1 import hierarchy_pb2, standards_pb2
from likewise_formats.exports import Store, Update
from likewise_formats.exports.store import StandardCategory, shown
from likewise_formats.products import Product, Variant
from likewise_formats.tags import tag_key
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.operations.run import Run
from likewise_tagging.exports import catalog_tags
from likewise_tagging.models import Models
from likewise_tagging.store_links import StoreLinks
from likewise_tagging.store_menus import StoreMenu, category_key

# How the tagger names a category of the merchant's own.
_CATEGORY_TAG = "category:"


class Listings:
    """The items of one store, by id and a page at a time."""

    def __init__(self, context: Context, run: Run, request: pb.ExportStoreRequest) -> None:
        self._context, self._run, self._request = context, run, request
        self.feed_time = 0
        """After reading, in nanoseconds: that of the oldest feed which an update builds on."""

    def products(self) -> Iterator[Product]:
        for listings in self.pages("Reading the store's fields", with_decisions=False):
            yield from (_product(listing) for listing in listings if not listing.dropped)

    def pages(self, stage: str, with_decisions: bool) -> Iterator[Sequence[pb.StoreListing]]:
        request = pb.ListStoreListingsRequest(
            catalog=self._run.catalog,
            store=self._request.store,
            source=self._request.source,
            with_decisions=with_decisions,
        )
        page = self._context.peers.catalog.ListStoreListings(request)
        self.feed_time = page.feed_time.ToNanoseconds()
        done, total = 0, page.total
        while page.listings:
            self._run.progress(done, total, stage)
            yield page.listings
            done, request.after_item_id = done + len(page.listings), page.listings[-1].item_id
            page = self._context.peers.catalog.ListStoreListings(request)


class Updates:
    def __init__(
        self, context: Context, run: Run, request: pb.ExportStoreRequest, store: Store
    ) -> None:
        self._context, self._run, self._request, self._store = context, run, request, store
        self._lens: dict[str, Any] = {"catalog": run.catalog, "lens": request.lens}
        self._menu = self._read_menu() if request.categories else None
        self._standards = self._read_standards() if request.standard else {}
        self._automatic = self._read_automatic_tags() if request.include_auto else {}
        self._links = StoreLinks(context, run, request, store) if request.related else None
        self.unsettled = 0
        """Products whose group is left out because it is only proposed."""

    def of(self, listings: Listings) -> Iterator[Update]:
        for page in listings.pages("Comparing with the store", with_decisions=True):
            places = self._places([listing.item_id for listing in page]) if self._menu else {}
            updates = [self._update(listing, places.get(listing.item_id)) for listing in page]
            if self._links:
                self._links.add_to(updates)
            for listing, update in zip(page, updates, strict=True):
                if not _asks_for_something(update):
                    continue
                if listing.dropped:
                    # An import file would bring a product that the store has deleted back to life.
                    yield _held(update, "the latest feed no longer lists this product")
                elif not listing.HasField("record"):
                    yield _held(update, "its rows in the latest feed could not be read")
                else:
                    listings.feed_time = min(listings.feed_time, listing.feed_time.ToNanoseconds())
                    yield update

    def _update(
        self, listing: pb.StoreListing, placement: hierarchy_pb2.Placement | None
    ) -> Update:
        item, accepted = listing.item_id, listing.accepted_tags
        update = Update(_product(listing), standard=self._standards.get(item))
        update.add = [tag for tag in accepted if not _category_of(tag)]
        update.add += self._automatic.get(item, [])
        update.remove = set(listing.rejected_tags if self._request.remove_rejected else ())
        renames = {}
        for old, new in listing.renamed_tags.items():
            if tag_key(new) in update.remove:
                continue
            if new in listing.reused_tags:
                update.hold(
                    f"renaming tag {old} to {new}",
                    f"the next import would rename {new} in turn; choose a name that is new",
                )
            else:
                renames[old] = new
        update.rename = dict(sorted(renames.items()))
        self._file(update, list(filter(None, map(_category_of, accepted))), placement)
        return update

    def _file(
        self, update: Update, accepted: list[list[str]], placement: hierarchy_pb2.Placement | None
    ) -> None:
        own = self._store.categories(update.product)
        accepted = [path for path in accepted if category_key(path) not in map(category_key, own)]
        if not self._menu:
            for path in accepted:
                update.hold(f"category {shown(path)}", "it was accepted; export categories too")
            return
        update.more_categories += map(self._menu.spelled, accepted)
        rejected = {category_key(_category_of(key)) for key in update.remove}
        update.wrong += [path for path in own if category_key(path) in rejected]
        predicted = placement and placement.standing == hierarchy_pb2.STANDING_PREDICTED
        self._menu.file(update, own, None if predicted and accepted else placement)
        if update.category and category_key(update.category) in rejected:
            update.category = []
        if placement and placement.path and not (placement.path[-1].settled or accepted):
            self.unsettled += not self._request.proposed

    def _places(self, ids: list[str]) -> dict[str, hierarchy_pb2.Placement]:
        request = hierarchy_pb2.BatchGetPlacementsRequest(
            **self._lens, published=self._request.published, item_ids=ids
        )
        placements = self._context.peers.hierarchy.BatchGetPlacements(request).placements
        return {place.item_id: place for place in placements}

    def _read_menu(self) -> StoreMenu:
        hierarchy, request = self._context.peers.hierarchy, self._request
        of_nodes = hierarchy_pb2.ListNodesRequest(**self._lens, published=request.published)
        nodes = [node for page in pages(hierarchy.ListNodes, of_nodes) for node in page.nodes]
        of_branches = hierarchy_pb2.ListCategoryBranchesRequest(**self._lens)
        collections = {
            category_key(branch.path.levels): branch.collection
            for page in pages(hierarchy.ListCategoryBranches, of_branches)
            for branch in page.branches
        }
        return StoreMenu(nodes, collections, self._store.paths, request.proposed)

    def _read_standards(self) -> dict[str, StandardCategory]:
        hierarchy, name = self._context.peers.hierarchy, self._store.name
        overview = standards_pb2.ListStandardGroupsRequest(**self._lens, page_size=1)
        if name not in (known.name for known in hierarchy.ListStandardGroups(overview).standards):
            raise FailedPrecondition(
                f"this catalog has not loaded {name.title()}'s list of categories; load it with "
                "`likewise standard load`, or in Taxonomy > Google and Shopify"
            )
        overview.standard = name
        if hierarchy.ListStandardGroups(overview).mapping.outdated:
            self._store.warnings[
                "Groups have changed since standard categories were proposed for them, so some "
                "may lack one. Propose again in Taxonomy > Google and Shopify."
            ] = None
        sample = standards_pb2.ListStandardCategoriesRequest(
            catalog=self._run.catalog, standard=name, text="apparel", page_size=1
        )
        english = bool(hierarchy.ListStandardCategories(sample).categories)
        found: dict[str, StandardCategory] = {}
        shared: dict[StandardCategory, StandardCategory] = {}
        request = standards_pb2.ListStandardItemsRequest(**self._lens, standard=name)
        for page in pages(hierarchy.ListStandardItems, request):
            self._run.progress(0, 0, "Reading standard categories")
            for item in (item for item in page.items if item.category.id):
                listed = item.category
                category = StandardCategory(listed.id, listed.path, item.confirmed, english)
                found[item.item_id] = shared.setdefault(category, category)
        if not all(category.confirmed for category in shared):
            self._store.warnings[
                "Some standard categories are proposals that nobody has confirmed. They fill only "
                "empty fields; check them in the list of changes."
            ] = None
        return found

    def _read_automatic_tags(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        spellings: dict[str, str] = {}
        for tag in catalog_tags(self._context, Models(self._context), self._run.catalog, 0):
            self._run.progress(0, 0, "Reading automatic tags")
            if tag.state == pb.TAG_STATE_AUTO and not tag.tag.startswith(_CATEGORY_TAG):
                found[tag.item_id].append(spellings.setdefault(tag.tag, tag.spelling))
        return found


def _asks_for_something(update: Update) -> bool:
    tags = update.add or update.remove or update.rename
    paths = update.category or update.more_categories or update.wrong
    return bool(tags or paths or update.standard or update.related is not None or update.held_back)


def _held(update: Update, why: str) -> Update:
    return Update(update.product, held_back=[f"all: {why}"])


def _category_of(tag: str) -> list[str]:
    """The levels of a `category:` tag, and none for any other."""
    path = tag[len(_CATEGORY_TAG) :] if tag.casefold().startswith(_CATEGORY_TAG) else ""
    return [level for piece in path.split(" > ") if (level := piece.strip())]


def _product(listing: pb.StoreListing) -> Product:
    record = listing.record
    return Product(
        listing.item_id,
        images=[record.image],
        variants=[Variant(v.id, v.image, dict(v.fields)) for v in record.variants],
        store_fields=dict(record.fields),
    )
