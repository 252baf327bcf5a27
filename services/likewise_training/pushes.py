"""What lower services need from training. They never ask, so it is pushed down until it arrives."""

import sqlalchemy as sa

from likewise.v1 import search_pb2, triplets_pb2
from likewise.v1 import training_pb2 as pb
from likewise_runtime.context import Context
from likewise_runtime.events.topics import Event
from likewise_runtime.operations.run import Run
from likewise_runtime.transaction import Transaction
from likewise_training.tables import annotators, states
from likewise_training.versions import Versions

PUSH_WEIGHTS = "push-weights"


def push_live_metric(context: Context, event: Event) -> None:
    """Even if nothing has changed: search sends the same event when it lacks a lens's metric."""
    with context.read() as sql:
        versions = Versions(sql, event.catalog, event.lens)
        state, metric = versions.state(), versions.get()
    request = search_pb2.SetLiveMetricRequest(
        catalog=event.catalog,
        lens=event.lens,
        sequence=state.switches,
        metric_version=metric.version,
        weights_key=metric.weights_key,
        encoders=metric.encoders,
    )
    context.peers.search.SetLiveMetric(request)


def replace_annotators(
    tx: Transaction, catalog: str, lens: str, people: list[pb.Annotator]
) -> None:
    place, before = {"catalog": catalog, "lens": lens}, _weights(tx.sql, catalog, lens)
    tx.sql.execute(annotators.delete().filter_by(**place))
    if people:
        rows = [place | {"name": p.name, "report": p.SerializeToString()} for p in people]
        tx.sql.execute(annotators.insert(), rows)
    if _weights(tx.sql, catalog, lens) != before:
        Versions(tx.sql, catalog, lens).set_state(weights_due=True)
        tx.schedule(PUSH_WEIGHTS, catalog, lens)


def push_weights(context: Context, run: Run) -> None:
    with context.read() as sql:
        weights = _weights(sql, run.catalog, run.lens)
    context.peers.triplets.SetAnnotatorWeights(
        triplets_pb2.SetAnnotatorWeightsRequest(catalog=run.catalog, lens=run.lens, weights=weights)
    )
    with run.write() as tx:
        if _weights(tx.sql, run.catalog, run.lens) == weights:
            Versions(tx.sql, run.catalog, run.lens).set_state(weights_due=False)


def schedule_due_weights(context: Context) -> None:
    """For a push that was cancelled, and for weights from before there were pushes."""
    with context.read() as sql:
        due = sql.execute(sa.select(states.c.catalog, states.c.lens).where(states.c.weights_due))
        lenses = due.all()
    for catalog, lens in lenses:
        with context.write() as tx:
            tx.schedule(PUSH_WEIGHTS, catalog, lens)


def _weights(sql: sa.Connection, catalog: str, lens: str) -> dict[str, float]:
    """Of those who do not count in full."""
    reports = sql.scalars(sa.select(annotators.c.report).filter_by(catalog=catalog, lens=lens))
    return {p.name: p.weight for p in map(pb.Annotator.FromString, reports) if p.weight != 1}
