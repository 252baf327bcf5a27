"""Keeps the copy of the catalog's tags in step, and asks for the work that a change calls for."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2
from likewise_core.encoders import IMAGE_TEXT
from likewise_core.tagging.labels import MAX_TAGS
from likewise_core.tagging.tagger import Tagger
from likewise_core.tagging.thresholds import FEWEST_EXAMPLES
from likewise_runtime.context import Context
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.transaction import Transaction
from likewise_tagging import taggers
from likewise_tagging.inputs import reads_words
from likewise_tagging.known import NOTHING, Known, folder_spellings, spellings
from likewise_tagging.models import Models
from likewise_tagging.scorer import Scorer, erase, item_rows
from likewise_tagging.tables import tag_facts, tag_scores, tagged_items
from likewise_tagging.tables import taggers as tagger_rows

_FIT_DELAY_S = 3
_INGEST_PAUSE_S = 30
"""Downloads come in bursts, and the live tagger scores new items meanwhile."""
_ITEMS_PER_SECOND_OF_DELAY = 500
_MANY_LOST = 500
_SMALL_CATALOG = 2000
"""Up to this size a fit is so quick that any change which the model rests on earns one."""


@dataclass(frozen=True)
class _View:
    """An item at one moment. One that does not exist, or has no features, has no content."""

    known: Known = NOTHING
    image_hash: str = ""
    has_text: bool = False
    content: str = ""

    @property
    def lesson(self) -> tuple[Known, str] | None:
        """What a fit can learn from it."""
        return (self.known, self.content) if self.content and self.known != NOTHING else None

    @property
    def decided(self) -> frozenset[str]:
        return self.known.tags.accepted | self.known.tags.rejected


class Follower:
    def __init__(self, context: Context, models: Models, scorer: Scorer) -> None:
        self._context = context
        self._models = models
        self._scorer = scorer

    def follow(self, event: Event) -> None:
        """Handles new, changed and deleted items alike, by looking at what the owners have now."""
        for ids in chunks(event.item_ids):
            stale = self._copy(event.catalog, ids, event.topic == Topic.ITEMS_EMBEDDED)
            self._scorer.rescore(event.catalog, stale, self._context.write)

    def _copy(self, catalog: str, ids: Sequence[str], embedded: bool) -> list[str]:
        """Returns the items whose rows are out of date.

        Those just `embedded` may state other tags, in words that their encoders do not reach.
        """
        items = list(self._context.items(catalog, ids))
        located = self._context.features(catalog, ids)
        hashes = dict(zip(located.ids, located.hashes, strict=True))
        contents = dict(zip(located.ids, located.contents, strict=True))
        reworded = embedded and reads_words(located.encoders)
        with self._context.read() as sql:
            state = taggers.read(sql, catalog)
        text = (
            self._context.features(catalog, ids, encoders=IMAGE_TEXT).row_of
            if state.words_key
            else {}
        )
        views = {
            i.id: _View(Known.of(i), hashes.get(i.id, ""), i.id in text, contents.get(i.id, ""))
            for i in items
        }
        tagger = self._models.tagger(state.model_key) if state.model_key else None
        size = self._context.require_catalog(catalog).item_count
        with self._context.write() as tx:
            if tx.is_being_deleted(catalog):
                return []
            stored = {row.item_id: row for row in tx.sql.execute(item_rows(catalog, ids))}
            earlier = {
                item_id: _View(
                    Known.from_json(row.known),
                    row.image_hash,
                    row.has_text,
                    row.content or row.image_hash,
                )
                for item_id, row in stored.items()
            }
            changes = {
                item_id: (earlier.get(item_id, _View()), views.get(item_id, _View()))
                for item_id in ids
                if earlier.get(item_id) != views.get(item_id) or reworded
            }
            gone = [item_id for item_id in stored if item_id not in views]
            erase(tx.sql, catalog, gone)
            of_gone = tagged_items.c.item_id.in_(gone)
            tx.sql.execute(tagged_items.delete().filter_by(catalog=catalog).where(of_gone))
            rows = [_row(catalog, i, *changes[i], stored.get(i)) for i in changes if i in views]
            blank = _left_blank(tx.sql, catalog, (r for r in rows if r["item_id"] not in stored))
            upsert(tx.sql, tagged_items, rows)
            _note_spellings(tx.sql, catalog, items)
            _ask_for_work(tx, state, tagger, changes, size)
        stale = (i for i in views if i in changes or stored[i].edition != state.edition)
        return [item_id for item_id in stale if item_id not in blank]


def _left_blank(sql: sa.Connection, catalog: str, new: Iterable[dict[str, Any]]) -> set[str]:
    """Marks new items without tags as scored, for as long as there is nothing to score them by."""
    state = taggers.read(sql, catalog)
    blank = [] if state.model_key or state.words else [r for r in new if not any(r["known"])]
    for row in blank:
        row["edition"] = state.edition
    return {row["item_id"] for row in blank}


def _row(
    catalog: str, item_id: str, old: _View, new: _View, stored: sa.Row[Any] | None
) -> dict[str, Any]:
    decided = stored.decided if stored and not _changed_decisions(old, new) else time.time()
    return {
        "catalog": catalog,
        "item_id": item_id,
        "image_hash": new.image_hash,
        "has_text": new.has_text,
        "content": "" if new.content == new.image_hash else new.content,
        "revision": time.time_ns(),
        "edition": "",
        "decided": decided if new.decided else 0,
        "known": new.known.as_json(),
    }


def _changed_decisions(old: _View, new: _View) -> frozenset[str]:
    if (old.content, old.has_text) != (new.content, new.has_text):
        return old.decided | new.decided
    before, after = old.known.tags, new.known.tags
    return (before.accepted ^ after.accepted) | (before.rejected ^ after.rejected)


def _note_spellings(sql: sa.Connection, catalog: str, items: Sequence[catalog_pb2.Item]) -> None:
    for spell, keep in ((spellings, False), (folder_spellings, True)):
        found = {tag: spelling for item in items for tag, spelling in spell(item).items()}
        rows = [{"catalog": catalog, "tag": tag, "spelling": text} for tag, text in found.items()]
        upsert(sql, tag_facts, rows, keep=keep)


def _ask_for_work(
    tx: Transaction,
    state: taggers.State,
    tagger: Tagger | None,
    changes: dict[str, tuple[_View, _View]],
    size: int,
) -> None:
    learnable = {
        item_id: pair for item_id, pair in changes.items() if pair[0].lesson != pair[1].lesson
    }
    taught = frozenset().union(*(_changed_decisions(*pair) for pair in changes.values()))
    if not learnable and not taught:
        return
    c = tagger_rows.c
    outdates = bool(learnable) and _outdates(tx.sql, state, tagger, learnable, size)
    state = taggers.change(
        tx.sql,
        state.catalog,
        changes=c.changes + len(learnable),
        outdated=c.outdated + int(outdates),
        decisions=c.decisions + int(bool(taught)),
    )
    for tags in chunks(taught):
        facts = tag_facts.update().filter_by(catalog=state.catalog).where(tag_facts.c.tag.in_(tags))
        tx.sql.execute(facts.values(untaught=tag_facts.c.untaught + 1))
        tx.schedule(taggers.TEACH, state.catalog)
    if state.needs_fit:
        arriving = any(old.content != new.content for old, new in changes.values())
        pause = _INGEST_PAUSE_S if arriving and tagger and size > _SMALL_CATALOG else _FIT_DELAY_S
        delay = pause + state.tagged_count / _ITEMS_PER_SECOND_OF_DELAY
        tx.schedule(taggers.FIT, state.catalog, delay=delay, items=size)


def _outdates(
    sql: sa.Connection,
    state: taggers.State,
    tagger: Tagger | None,
    changes: dict[str, tuple[_View, _View]],
    size: int,
) -> bool:
    """Whether the model lacks a tag, or rests on something that is no longer true.

    In a large catalog every sync does some of that, so there it takes a person's decision, or the
    coming or going of a tag with enough examples to be automatic.
    """
    if tagger is None:
        return True
    references = set(tagger.reference_ids)
    learned = {*tagger.tags, *state.word_tags}
    unlearned: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    for item_id, (old, new) in changes.items():
        before, after = old.known.tags.carried, new.known.tags.carried
        fresh = after - before - learned if len(tagger.tags) < MAX_TAGS else frozenset()
        unlearned.update(fresh)
        lost.update(before - after)
        replaced = old.image_hash != new.image_hash or not new.content
        untrue = item_id in references and bool(before - after or replaced)
        decided = bool(new.content) and old.decided != new.decided
        if (untrue or fresh) and (decided or size <= _SMALL_CATALOG):
            return True
    for tag, examples in zip(tagger.tags, tagger.annotations.examples, strict=True):
        if examples >= FEWEST_EXAMPLES and lost[tag] >= min(examples / 2, _MANY_LOST):
            return True
    c = tag_scores.c
    held = sa.select(c.tag).filter_by(catalog=state.catalog, state=catalog_pb2.TAG_STATE_GIVEN)
    for tags in chunks(unlearned):
        unlearned.update(sql.scalars(held.where(c.tag.in_(tags))))
    return max(unlearned.values(), default=0) >= FEWEST_EXAMPLES
