"""Puts items where the shop's categories say."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import sqlalchemy as sa

from likewise.v1 import catalog_pb2
from likewise.v1 import hierarchy_pb2 as pb
from likewise_core.hierarchy import categories
from likewise_core.hierarchy.categories import Path, path_of, source_of
from likewise_core.hierarchy.edits import as_leaf
from likewise_core.hierarchy.groups import group_rows
from likewise_core.hierarchy.outline import ROOT, Outline
from likewise_hierarchy.places import CONFIRMED, GIVEN, PREDICTED
from likewise_hierarchy.tables import placements
from likewise_hierarchy.tree_rows import NONE, TreeRows
from likewise_hierarchy.trees import Tree
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_runtime.rpc.pages import PageRequest, page_of

_MOST_CATEGORIES = 10_000


def place_of(text: str | None, tree: Tree) -> Path:
    """`text` is an item's value in the column `categories`."""
    return categories.place_of(json.loads(text), tree.collections) if text else ()


def parameters(
    sql: sa.Connection, draft: Tree, request: pb.AdoptCategoriesRequest
) -> dict[str, Any]:
    """What a caller asks of the build that adopts, checked."""
    known = _branches(sql, draft)
    if len(known) > _MOST_CATEGORIES:
        raise FailedPrecondition(
            f"the feed has {len(known):,} categories and a menu at most {_MOST_CATEGORIES:,}; "
            "was the right column imported as the category?"
        )
    said: dict[str, bool] = {}
    for paths, is_collection in ((request.collections, True), (request.places, False)):
        for path in paths:
            source, shown = source_of(path_of(path.levels)), " > ".join(path.levels)
            if source not in known:
                raise InvalidArgument(f"no product has the category {shown!r}")
            if said.setdefault(source, is_collection) != is_collection:
                raise InvalidArgument(f"{shown!r} cannot be both a collection and a place")
    decided = draft.collections | said
    if all(categories.is_collection(path, decided) for path, _ in known.values()):
        raise FailedPrecondition(
            f"no product has a category{' that is not a collection' * bool(known)}; import a feed "
            "with categories, or give a list of paths with `likewise tree add`"
        )
    return {"adopt": decided}


def list_branches(
    sql: sa.Connection, draft: Tree, max_depth: int, request: PageRequest
) -> pb.ListCategoryBranchesResponse:
    found = _branches(sql, draft).values()
    shown = [row for row in found if max_depth <= 0 or len(row[0]) <= max_depth]
    shown.sort(key=lambda row: [level.casefold() for level in row[0]])
    part, token = page_of(len(shown), request)
    branches = (
        pb.CategoryBranch(
            path=catalog_pb2.CategoryPath(levels=path),
            item_count=count,
            collection=categories.is_collection(path, draft.collections),
        )
        for path, count in shown[part]
    )
    return pb.ListCategoryBranchesResponse(branches=branches, next_page_token=token)


def cleared(outline: Outline, rows: TreeRows, tree: Tree) -> Outline:
    """Makes way for the shop's categories: proposals go, and what people settled stays."""
    outline = categories.without_collections(outline, tree.collections, rows.confirmed_leaves())
    rows.unplace_outside(outline)
    rows.leaves[rows.leaves == ROOT] = NONE
    return outline


def give(outline: Outline, rows: TreeRows, tree: Tree) -> Outline:
    """Adds the categories that the outline lacks, and moves the unconfirmed rows to theirs."""
    numbers = {text: number for number, text in enumerate(dict.fromkeys(rows.categories))}
    members = group_rows(np.array([numbers[text] for text in rows.categories], np.int64))
    places = {number: place_of(text, tree) for text, number in numbers.items()}
    outline = categories.with_categories(outline, set(filter(None, places.values())))
    for node in rows.confirmed_leaves():
        if node != ROOT and outline.children(node):
            (outline, _), rest = as_leaf(outline, node)
            rows.leaves[(rows.leaves == node) & (rows.standings == CONFIRMED)] = rest
    rows.unplace_outside(outline)
    homes = categories.homes_of(outline)
    for number, place in places.items():
        own = members[number][rows.standings[members[number]] != CONFIRMED]
        if place:
            leaves = homes[source_of(place)]
            rows.leaves[own[~np.isin(rows.leaves[own], leaves)]] = leaves[0]
            rows.standings[own] = GIVEN
        else:
            blanked = own[rows.standings[own] == GIVEN]
            rows.leaves[blanked], rows.standings[blanked] = NONE, PREDICTED
    return outline


def _branches(sql: sa.Connection, tree: Tree) -> Mapping[str, tuple[Path, int]]:
    """Every category and all above it, each with the number of items in or under it."""
    text = placements.c.categories
    query = sa.select(text, sa.func.count()).where(placements.c.tree == tree.id, text != "")
    spellings: dict[str, Path] = {}
    counts: Counter[str] = Counter()
    for listed, count in sql.execute(query.group_by(text).order_by(text)):
        paths = map(path_of, json.loads(listed))
        own = {source_of(p[:n]): p[:n] for p in paths for n in range(1, len(p) + 1)}
        for source, path in own.items():
            spellings.setdefault(source, path)
            counts[source] += count
    return {source: (path, counts[source]) for source, path in spellings.items()}
