"""Changing a catalog's encoders in place.

Features are computed aside, and every lens is refitted on them. One transaction then makes all the
new versions live, and that is the switch: each index and tagger reads the encoders that it
recorded, so the services may hear of it in any order.
"""

from dataclasses import dataclass, field

import sqlalchemy as sa
from google.protobuf.json_format import ParseDict

from likewise.v1 import embedding_pb2, triplets_pb2
from likewise.v1 import training_pb2 as pb
from likewise_core.encoders import Encoders, dump_encoders, load_encoders, same_features
from likewise_runtime.context import Context
from likewise_runtime.events.topics import Event
from likewise_runtime.operations.run import Run
from likewise_runtime.rpc.encoders import encoder_messages, encoders_of
from likewise_runtime.storage.records import upsert
from likewise_training.previous_features import CHANGE_JOB, drop_if_due, encoder_state, is_read
from likewise_training.tables import encoder_changes
from likewise_training.versions import Versions, read_by

_TRAIN_JOB = "train"


def schedule_change(context: Context, event: Event) -> None:
    with context.write() as tx:
        tx.schedule(CHANGE_JOB, event.catalog)


def forget_lens(sql: sa.Connection, catalog: str, lens: str) -> None:
    """A rollback must not give a later lens of this name the deleted one's version."""
    versions = sql.scalar(sa.select(encoder_changes.c.versions).filter_by(catalog=catalog)) or {}
    if versions.pop(lens, None):
        sql.execute(encoder_changes.update().filter_by(catalog=catalog).values(versions=versions))


def change_encoders(context: Context, run: Run) -> pb.EncoderChange:
    """A background run adds the word encoders that a catalog waits for, finishes what an
    interrupted run left, and drops previous features whose time is up.
    """
    change = _Change(context, run)
    change.tell_embedding()
    before = context.encoders(run.catalog)
    try:
        if change.last().operation != run.id:
            change.perform()
    finally:
        change.tell_embedding()
    if run.background:
        drop_if_due(context, run.catalog, run.origin)
    return change.result(before)


@dataclass(frozen=True)
class _Switch:
    operation: str = ""
    encoders: Encoders = ()
    versions: dict[str, tuple[int, bool]] = field(default_factory=dict)
    """Each lens's live version before it, and whether that was held."""


@dataclass(frozen=True)
class _Change:
    context: Context
    run: Run

    def perform(self) -> None:
        choice = ParseDict(self.run.params, embedding_pb2.EncoderChoice())
        staged = self._stage(None if self.run.background else choice)
        live = self.context.encoders(self.run.catalog)
        if staged:
            self._compute()
        # The switch drops the features from before the last one, unless it returns to them.
        while staged and not choice.previous and self._last_is_being_followed():
            self.run.progress(0, 0, "Waiting for the last change to take effect")
            self.run.stopped.wait(0.2)
        target = staged or live
        restored = self.last().versions if choice.previous else {}
        fitted: dict[str, tuple[int, bool]] = {}
        # A lens may be created while the others are refitted.
        while behind := [x for x in self._lenses_without(target) if x.name not in fitted]:
            for lens in behind:
                fitted[lens.name] = restored.get(lens.name) or self._refit(lens, target)
        self._switch(fitted, None if same_features(target, live) else target)
        if staged:
            self._end_staging(staged)

    def last(self) -> _Switch:
        query = sa.select(encoder_changes).filter_by(catalog=self.run.catalog)
        with self.context.read() as sql:
            row = sql.execute(query).first()
        return (
            _Switch(row.operation, load_encoders(row.encoders), row.versions) if row else _Switch()
        )

    def tell_embedding(self) -> None:
        """Of a switch that it has not heard of. Without one, it gives up what is staged."""
        switched, reply = self.last().encoders, encoder_state(self.context, self.run.catalog)
        if reply.staged:
            self._end_staging(
                () if same_features(switched, encoders_of(reply.encoders)) else switched
            )

    def result(self, before: Encoders) -> pb.EncoderChange:
        last, catalog = self.last(), self.run.catalog
        switched, encoders = last.operation == self.run.id, self.context.encoders(catalog)
        with self.context.read() as sql:
            lenses = last.versions if switched else {}
            versions = {name: Versions(sql, catalog, name).state().live_version for name in lenses}
        return pb.EncoderChange(
            changed=switched or encoders != before,
            encoders=encoder_messages(encoders),
            metric_versions=versions,
        )

    def _stage(self, choice: embedding_pb2.EncoderChoice | None) -> Encoders:
        self.run.progress(0, 0, "Finding the models")
        request = embedding_pb2.StageEncodersRequest(catalog=self.run.catalog, choice=choice)
        return encoders_of(self.context.peers.embedding.StageEncoders(request).encoders)

    def _compute(self) -> None:
        done, total = 0, self.context.require_catalog(self.run.catalog).item_count
        request = embedding_pb2.ComputeStagedFeaturesRequest(
            catalog=self.run.catalog, origin=self.run.origin
        )
        while True:
            self.run.progress(done, max(done, total), "Reading the items with the new encoders")
            reply = self.context.peers.embedding.ComputeStagedFeatures(request)
            if not reply.next_page_token:
                return
            done, request.page_token = done + reply.item_count, reply.next_page_token

    def _last_is_being_followed(self) -> bool:
        state = encoder_state(self.context, self.run.catalog)
        return is_read(self.context, self.run.catalog, state, failures=False)

    def _lenses_without(self, encoders: Encoders) -> list[triplets_pb2.Lens]:
        context, catalog = self.context, self.run.catalog
        request = triplets_pb2.ListLensesRequest(catalog=catalog, page_size=1000)
        lenses = context.peers.triplets.ListLenses(request).lenses
        with context.read() as sql:
            metrics = [Versions(sql, catalog, lens.name).get() for lens in lenses]
        return [
            lens
            for lens, metric in zip(lenses, metrics, strict=True)
            if not same_features(read_by(context, catalog, metric), encoders)
        ]

    def _refit(self, lens: triplets_pb2.Lens, encoders: Encoders) -> tuple[int, bool]:
        from likewise_training.refits import refit

        return refit(self.context, self.run, lens, encoders), False

    def _switch(self, fitted: dict[str, tuple[int, bool]], encoders: Encoders | None) -> None:
        catalog, before = self.run.catalog, {}
        with self.run.write() as tx:
            for lens, (version, held) in fitted.items():
                versions = Versions(tx.sql, catalog, lens)
                before[lens] = (versions.state().live_version, versions.state().held)
                versions.make_live(tx, version, held=held)
                versions.set_state(studied=b"")
                tx.schedule(_TRAIN_JOB, catalog, lens, delay=5)
            if encoders:
                row = {"catalog": catalog, "operation": self.run.id, "versions": before}
                upsert(tx.sql, encoder_changes, [row | {"encoders": dump_encoders(encoders)}])

    def _end_staging(self, encoders: Encoders) -> None:
        self.context.peers.embedding.SwitchEncoders(
            embedding_pb2.SwitchEncodersRequest(
                catalog=self.run.catalog,
                encoders=encoder_messages(encoders),
                origin=self.run.origin,
            )
        )
