"""This service's steps in a change of encoders, which the training service leads."""

import time
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2
from likewise.v1 import embedding_pb2 as pb
from likewise_core.encoders import Encoders, in_order, of_kind, same_features, supplied_encoder
from likewise_embedding.cache import LOCK
from likewise_embedding.defaults import OFF
from likewise_embedding.encoder_lists import (
    IMAGE_TEXT_LABEL,
    EncoderLists,
    lists_of,
    save_lists,
    stored_lists,
)
from likewise_embedding.store import FeatureStore, labels_in_use
from likewise_embedding.tables import feature_rows
from likewise_runtime.errors import Aborted, FailedPrecondition
from likewise_runtime.events.topics import Topic
from likewise_runtime.operations.run import Run
from likewise_runtime.settings import WORD_MODEL
from likewise_runtime.storage.records import ROWS_PER_WRITE

DROP_JOB = "drop-features"

_PAGE = 64


@dataclass(frozen=True)
class Change:
    store: FeatureStore
    catalog: str

    def stage(self, choice: pb.EncoderChoice) -> Encoders:
        """From now on new items also get the chosen encoders' features. Empty: nothing to do."""
        lists = lists_of(self.store.context, self.catalog)
        if lists is None and not choice.previous:
            self._begin(choice)
            return ()
        lists = lists or EncoderLists((), ())
        staged = lists.previous if choice.previous else self._chosen(lists, choice)
        if not staged:
            raise FailedPrecondition("the catalog keeps no earlier encoders to go back to")
        if choice.previous or choice.word_model:
            self._update(words="", lack="")
        unread = lists.words == "wanted" and of_kind(staged, "words")
        if same_features(staged, lists.live) and not unread:
            return ()
        self._update(staged=staged)
        return staged

    def stage_wanted(self) -> Encoders:
        """The same for the word encoders that the catalog has been waiting for."""
        lists = lists_of(self.store.context, self.catalog)
        if lists is None or lists.words != "wanted":
            return ()
        if of_kind(lists.live, "words"):
            if self.store.defaults.lack_of(lists.live):
                return ()
            self._update(staged=lists.live)
            return lists.live
        words, lack = self.store.defaults.words_at_hand()
        staged = in_order([*lists.live, *words])
        if same_features(staged, lists.live):
            self._update(lack=lack, words="wanted" if lack else "")
            return ()
        self._update(lack=lack, staged=staged)
        return staged

    def compute(self, page_token: str) -> pb.ComputeStagedFeaturesResponse:
        context = self.store.context
        lists = lists_of(context, self.catalog)
        if lists is None or not lists.staged:
            raise Aborted("no encoders are staged")
        page = context.peers.catalog.ListItems(
            catalog_pb2.ListItemsRequest(
                catalog=self.catalog, page_size=_PAGE, page_token=page_token
            )
        )
        self.store.fill(self.catalog, lists.staged, [item.id for item in page.items], context.write)
        return pb.ComputeStagedFeaturesResponse(
            item_count=len(page.items), next_page_token=page.next_page_token
        )

    def switch(self, encoders: Encoders) -> None:
        """Makes the staged encoders live if they are these, and in any case ends the staging."""
        context = self.store.context
        with context.lock(LOCK), context.write() as tx:
            lists = stored_lists(tx.sql, self.catalog)
            if lists is None or not lists.staged:
                return
            if same_features(encoders, lists.staged):
                if not same_features(encoders, lists.live):
                    tx.emit(Topic.ENCODERS_CHANGED, self.catalog)
                lists = _switched(lists)
            save_lists(tx.sql, self.catalog, replace(lists, staged=()))
            tx.schedule(DROP_JOB, self.catalog)

    def drop_previous(self) -> None:
        context = self.store.context
        with context.lock(LOCK), context.write() as tx:
            if lists := stored_lists(tx.sql, self.catalog):
                save_lists(tx.sql, self.catalog, replace(lists, previous=()))
                tx.schedule(DROP_JOB, self.catalog)

    def _chosen(self, lists: EncoderLists, choice: pb.EncoderChoice) -> Encoders:
        defaults, chosen = self.store.defaults, list(lists.live)
        if choice.photo_model:
            chosen.append(
                defaults.photo("" if choice.photo_model == "default" else choice.photo_model)
            )
        if model := choice.word_model:
            if model == "default":
                configured = defaults.settings.word_model
                model = WORD_MODEL if configured == OFF else configured
            chosen = [*(e for e in chosen if e.reads != "words"), *defaults.words(model)]
        if choice.HasField("vectors"):
            chosen = [encoder for encoder in chosen if encoder.reads != "vector"]
        if choice.vectors:
            if not lists.vector_width:
                raise FailedPrecondition("no item has a vector; ingest the items with theirs first")
            chosen.append(supplied_encoder(lists.vector_width))
        if not chosen:
            raise FailedPrecondition("that would leave the catalog with no encoder")
        return in_order(chosen)

    def _begin(self, choice: pb.EncoderChoice) -> None:
        """A catalog without items has nothing to compute or refit, and just starts with these."""
        context, defaults = self.store.context, self.store.defaults
        photo = () if choice.photo_model else (defaults.photo(),)
        first = self._chosen(EncoderLists(photo, photo), choice)
        awaited = not choice.word_model and defaults.settings.word_model != OFF
        with context.lock(LOCK), context.write() as tx:
            if stored_lists(tx.sql, self.catalog):
                raise Aborted("the catalog's first items came meanwhile")
            lists = EncoderLists(first, first, words="awaited" if awaited else "")
            save_lists(tx.sql, self.catalog, lists)

    def _update(self, **changes: Any) -> None:
        context = self.store.context
        with context.lock(LOCK), context.write() as tx:
            if lists := stored_lists(tx.sql, self.catalog):
                save_lists(tx.sql, self.catalog, replace(lists, **changes))


def _switched(lists: EncoderLists) -> EncoderLists:
    kinds = {encoder.kind for encoder in lists.staged}
    if "words" in kinds or ("lexical" in kinds and not lists.lack):
        lists = replace(lists, words="", lack="")
    if same_features(lists.staged, lists.live):
        return lists
    return replace(lists, live=lists.staged, previous=lists.live, switched=time.time())


def drop_features(store: FeatureStore, run: Run) -> None:
    """Deletes the rows of encoders that are no longer kept. The sweep then frees their shards."""
    context, c = store.context, feature_rows.c
    while True:
        with context.lock(LOCK), run.write(lazy=True) as tx:
            lists = stored_lists(tx.sql, run.catalog)
            kept = [IMAGE_TEXT_LABEL, *map(lists.label, lists.kept)] if lists else []
            unwanted = [label for label in labels_in_use(tx.sql, run.catalog) if label not in kept]
            if not lists or not unwanted:
                return
            its = sa.and_(c.catalog == run.catalog, c.kind == unwanted[0])
            some = sa.select(c.item_id).where(its).limit(ROWS_PER_WRITE).correlate(None)
            tx.sql.execute(feature_rows.delete().where(its, c.item_id.in_(some)))
