"""Keeps a lens's trees up with items that come, change and go, without a rebuild."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise_core.hierarchy.categories import homes_of, source_of, with_categories
from likewise_core.hierarchy.outline import Outline
from likewise_hierarchy import adoption, arrivals, choices, moves, placers, tallies, trees
from likewise_hierarchy.centres import LeafCentres
from likewise_hierarchy.placers import DOUBTFUL, Guess
from likewise_hierarchy.places import (
    CONFIRMED,
    GIVEN,
    LEAST_TYPICAL,
    PREDICTED,
    Place,
    described,
    photo_of,
    placements_of,
)
from likewise_hierarchy.tables import lot_of, placements
from likewise_hierarchy.trees import BUILD, DRAFT, PUBLISHED, REFILE, Lens, Tree
from likewise_hierarchy.views import View, Views
from likewise_runtime.errors import Aborted
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.storage.shards import ArraySet


class _Seen(NamedTuple):
    """What the catalog and the index now say of some items."""

    categories: Mapping[str, str]
    metric_version: int
    vectors: ArraySet
    chosen: Mapping[str, int]
    reindexed: bool


class _Goal(NamedTuple):
    """An item is to go to the nearest of these leaves."""

    leaves: tuple[int, ...]
    standing: int = PREDICTED
    confidence: float | None = None


@dataclass
class _Changes:
    tree: Tree
    outline: Outline
    rows: list[dict[str, Any]] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    added: int = 0
    unlearned: int = 0
    strayed: int = 0
    has_new_leaf: bool = False


class Follower:
    def __init__(self, views: Views) -> None:
        self._views, self._context = views, views.context
        self._centres = LeafCentres(views.context)

    def look_again(
        self, lens: Lens, ids: Sequence[str], *, catching_up: bool = False, reindexed: bool = False
    ) -> None:
        """Makes the draft and the published tree agree with the catalog about these items."""
        with self._context.lock(*lens):
            with self._context.read() as sql:
                live = _live(sql, lens)
                changes = self._changes(sql, lens, live, ids, reindexed) if live else []
            with self._context.write() as tx:
                if [tree.id for tree in _live(tx.sql, lens)] != [tree.id for tree in live]:
                    raise Aborted("the tree was replaced while items were being placed")
                for change in changes:
                    leaves = {row["item_id"]: row["leaf"] for row in change.rows}
                    moves.record_moves(tx, lens, change.tree, leaves | dict.fromkeys(change.gone))
                    _apply(tx.sql, change)
                if catching_up:
                    arrivals.forget(tx.sql, lens, ids)
                overtaken = not catching_up and arrivals.note(tx, lens, ids)
                draft = trees.find(tx.sql, lens) or Tree()
                schedule = partial(tx.schedule, delay=draft.build_delay(), items=draft.item_count)
                if overtaken or not draft.version or draft.is_due(draft.item_count):
                    schedule(BUILD, *lens)
                if draft.needs_refit():
                    schedule(REFILE, *lens)

    def catch_up(self, lens: Lens) -> None:
        """Looks again at the items that changed during a build, or whose chosen leaf it missed."""
        with self._context.read() as sql:
            ids = list(sql.scalars(arrivals.waiting(lens)))
            if draft := trees.find(sql, lens):
                ids += choices.unmet(sql, lens, draft)
        for chunk in chunks(dict.fromkeys(ids), 4096):
            self.look_again(lens, chunk, catching_up=True)

    def _changes(
        self,
        sql: sa.Connection,
        lens: Lens,
        live: Sequence[Tree],
        ids: Sequence[str],
        reindexed: bool,
    ) -> list[_Changes]:
        categories = {i.id: described(i) for i in self._context.items(lens.catalog, ids)}
        version, found = self._context.vectors(*lens, categories)
        seen = _Seen(categories, version, found, choices.leaves_of(sql, lens, ids), reindexed)
        guess = partial(placers.guess, self._context, sql, lens, live[0].placer_key)
        return [
            self._changes_of(sql, lens, self._views.of(sql, tree), ids, seen, guess)
            for tree in live
        ]

    def _changes_of(
        self,
        sql: sa.Connection,
        lens: Lens,
        view: View,
        ids: Sequence[str],
        seen: _Seen,
        guess: Callable[[Mapping[str, int]], Mapping[str, Guess]],
    ) -> _Changes:
        tree, found = view.tree, seen.vectors
        photos = dict(zip(found.ids, map(photo_of, found.hashes), strict=True))
        old = placements_of(sql, tree, ids)
        change = _Changes(tree, view.outline, gone=[item for item in old if item not in photos])
        change.added = len(photos.keys() - old.keys())
        places = {item: Place.of(old[item]) for item in photos if item in old}
        _add_categories(change, view, [seen.categories[item] for item in photos])
        goals = _decided_goals(change, seen, places)
        unplaced = [
            item
            for item, photo in photos.items()
            if item not in goals
            and (item not in places or _is_stale(old[item], photo, seen.reindexed))
        ]
        if unplaced:
            goals |= _predicted_goals(change, view, unplaced, guess(dict.fromkeys(unplaced, 0)))
        by_leaves = defaultdict(list)
        for item, goal in goals.items():
            by_leaves[goal.leaves].append(item)
        wanted = {leaf for leaves in by_leaves for leaf in leaves}
        known = self._centres.of(sql, lens, view, seen.metric_version, wanted)
        for leaves, items in by_leaves.items():
            centres = known.among(leaves)
            these = found.subset([found.row_of[item] for item in items])
            for item, (leaf, distance) in centres.nearest(
                seen.metric_version, these, leaves[0]
            ).items():
                _, standing, confidence = goals[item]
                distance = LEAST_TYPICAL if standing == CONFIRMED else distance
                places[item] = Place(leaf, distance, standing, confidence)
                # Poor fits may be of a new kind, which only a fit that sees them can tell.
                change.unlearned += standing != PREDICTED or (confidence or 0) < DOUBTFUL
        if tree.role == DRAFT:
            given = {i: places[i].leaf for i, goal in goals.items() if goal.standing == GIVEN}
            places |= {item: _judged(places[item], found) for item, found in guess(given).items()}
        for item, photo in photos.items():
            row = {"tree": tree.id, "item_id": item, "photo": photo} | places[item]._asdict()
            row["categories"] = seen.categories[item]
            row["lot"] = old[item].lot if item in old else lot_of(item)
            if item not in old or row != old[item]._asdict():
                change.rows.append(row)
        return change


def _add_categories(change: _Changes, view: View, categories: Sequence[str]) -> None:
    """Gives the feed's new categories their leaves in the draft, unless other items must move."""
    if not (view.tree.adopted and view.tree.role == DRAFT):
        return
    homes = homes_of(view.outline)
    places = {adoption.place_of(text, view.tree) for text in set(categories)}
    if new := {place for place in places if place and source_of(place) not in homes}:
        outline = with_categories(view.outline, new)
        is_named = all(node.name for node in outline.nodes.values())
        if is_named and set(view.outline.leaves()) <= set(outline.leaves()):
            change.outline, change.has_new_leaf = outline, True
            change.unlearned += view.tree.item_count + 1


def _judged(place: Place, guess: Guess) -> Place:
    """A given item's, with what the placer makes of it, if that knows its leaf."""
    if guess.leaf != place.leaf:
        return place
    is_doubted = guess.confidence < DOUBTFUL and guess.options[0] != place.leaf
    other_leaf = guess.options[0] if is_doubted else None
    return place._replace(confidence=guess.confidence, other_leaf=other_leaf)


def _decided_goals(change: _Changes, seen: _Seen, places: dict[str, Place]) -> dict[str, _Goal]:
    """For the items that are not where a person or the feed says.

    Takes those out of `places` of which neither says anything any longer.
    """
    tree, outline = change.tree, change.outline
    homes = homes_of(outline) if tree.adopted else {}
    goals = {}
    for item in seen.vectors.ids:
        now = places.get(item)
        # The published tree takes no edits, so a choice counts there only on arrival.
        is_fixed = now is not None and tree.role != DRAFT
        if is_fixed and places[item].standing == CONFIRMED:
            continue
        place = adoption.place_of(seen.categories[item], tree) if tree.adopted else ()
        if not is_fixed and seen.chosen.get(item) in outline.nodes:
            goal = _Goal(tuple(outline.leaves(seen.chosen[item])), CONFIRMED)
        elif place and source_of(place) in homes:
            goal = _Goal(tuple(homes[source_of(place)]), GIVEN)
        else:
            # The items of a category that gets subcategories have to move, which takes a build.
            change.strayed += bool(place) * (tree.item_count + 1)
            if now and now.standing != PREDICTED:
                del places[item]
                change.unlearned += 1
            continue
        if now is None or now.leaf not in goal.leaves or now.standing != goal.standing:
            goals[item] = goal
    return goals


def _is_stale(row: sa.Row[*tuple[Any, ...]], photo: str, reindexed: bool) -> bool:
    """New words move an item only if words or the placer put it where it is."""
    new_words = reindexed and (not photo or row.confidence is not None)
    return bool(row.standing == PREDICTED and (row.photo != photo or new_words))


def _predicted_goals(
    change: _Changes, view: View, ids: Sequence[str], guesses: Mapping[str, Guess]
) -> dict[str, _Goal]:
    outline, tree = change.outline, view.tree
    leaves = set(outline.leaves())
    goals = {
        item: _Goal((leaf,), PREDICTED, confidence)
        for item, (leaf, confidence, _) in guesses.items()
        if leaf is not None and leaf in leaves
    }
    if len(goals) == len(ids):
        return goals
    # What the placer could not file is no member of a settled leaf, however near.
    if tree.role == DRAFT and (tree.placer_key or not view.leaf_sizes):
        leaves -= outline.settled()
        if not leaves:
            change.outline, spare = outline.with_spare_leaf()
            leaves, change.has_new_leaf = {spare}, True
    return dict.fromkeys(ids, _Goal(tuple(sorted(leaves)))) | goals


def _live(sql: sa.Connection, lens: Lens) -> list[Tree]:
    return [tree for role in (DRAFT, PUBLISHED) if (tree := trees.find(sql, lens, role))]


def _apply(sql: sa.Connection, change: _Changes) -> None:
    if not (change.rows or change.gone or change.has_new_leaf):
        return
    tree = change.tree
    values: dict[str, Any] = {}
    if change.has_new_leaf:
        values = {"version": tree.version + 1, "outline": trees.encoded(change.outline)}
    count = tree.item_count + change.added - len(change.gone)
    values |= {"unlearned": tree.unlearned + change.unlearned * tree.filed}
    trees.update(sql, tree, item_count=count, strayed=tree.strayed + change.strayed, **values)
    with tallies.following(sql, tree.id, [*(row["item_id"] for row in change.rows), *change.gone]):
        upsert(sql, placements, change.rows)
        for chunk in chunks(change.gone):
            own = placements.delete().filter_by(tree=tree.id)
            sql.execute(own.where(placements.c.item_id.in_(chunk)))
