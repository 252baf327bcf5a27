"""The training service: its RPCs, events and operations."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import grpc

from likewise.v1 import training_pb2 as pb
from likewise.v1 import triplets_pb2
from likewise_core.encoders import same_features
from likewise_domain.answers import check_method
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.operations.run import Run
from likewise_runtime.operations.tidying import TIDY_JOB
from likewise_runtime.rpc.encoders import encoder_messages, encoders_of
from likewise_runtime.service import Service
from likewise_runtime.transaction import Transaction
from likewise_training import annotators, pushes, retention, tables
from likewise_training.encoder_changes import change_encoders, forget_lens, schedule_change
from likewise_training.encoder_servicer import EncoderServicer
from likewise_training.previous_features import CHANGE_JOB
from likewise_training.versions import UNTRAINED, Versions

Call = grpc.ServicerContext

_TRAIN = "train"
_COMPARE = "compare-metrics"
_MOST_EPOCHS = 10_000
_NO_CURVE = pb.LearningCurve(
    trend=pb.LEARNING_TREND_UNCLEAR, advice="The curve appears after a few dozen answers."
)

# Seconds to wait for more of the same. Photos matter because answers and tags depend on them.
_DELAYS = {
    Topic.ANSWERS_RECORDED: 5,
    Topic.LENS_CREATED: 5,
    Topic.TREE_EDITED: 15,
    Topic.TAGS_CHANGED: 30,
    Topic.ITEMS_EMBEDDED: 30,
}
_ENCODER_TOPICS = (Topic.ENCODERS_CHANGED, Topic.ENCODERS_WANTED)


def build(context: Context) -> Service:
    def sweep() -> None:
        pushes.schedule_due_weights(context)
        retention.remove_unnamed(context)

    return Service(
        servicer=TrainingServicer(context),
        tables=tables.metadata,
        handlers=dict.fromkeys(_DELAYS, partial(_schedule_training, context))
        | dict.fromkeys(_ENCODER_TOPICS, partial(schedule_change, context))
        | {Topic.LENS_DELETED: partial(_drop_lens, context)}
        | {Topic.METRIC_PROMOTED: partial(pushes.push_live_metric, context)},
        jobs=dict.fromkeys((_TRAIN, _COMPARE), partial(_perform, context))
        | {CHANGE_JOB: partial(change_encoders, context)}
        | {pushes.PUSH_WEIGHTS: partial(pushes.push_weights, context)}
        | {TIDY_JOB: partial(retention.tidy, context)},
        sweep=sweep,
    )


def _perform(context: Context, run: Run) -> pb.TrainingResult | pb.MetricComparison | None:
    from likewise_training.jobs import compare, train

    job = train if run.kind == _TRAIN else compare
    return job(context, run, _lens_of(context, run.catalog, run.lens))


def _drop_lens(context: Context, event: Event) -> None:
    with context.write() as tx:
        forget_lens(tx.sql, event.catalog, event.lens)
    context.blobs.delete(f"{context.blob_prefix(event.catalog)}/{event.lens}")


def _lens_of(context: Context, catalog: str, lens: str) -> triplets_pb2.Lens:
    """Fails with NOT_FOUND for an unknown catalog or lens."""
    request = triplets_pb2.GetLensRequest(catalog=catalog, lens=lens)
    return context.peers.triplets.GetLens(request).lens


def _schedule_training(context: Context, event: Event) -> None:
    request = triplets_pb2.ListLensesRequest(catalog=event.catalog, page_size=1000)
    names = [event.lens] if event.lens else []
    if not names:
        lenses = context.peers.triplets.ListLenses(request).lenses
        tags_only = event.topic == Topic.TAGS_CHANGED
        names = [lens.name for lens in lenses if lens.learn_from_tags or not tags_only]
    encoders = context.encoders(event.catalog) if event.topic == Topic.LENS_CREATED else ()
    # An ingest would otherwise be interrupted for a new metric, index and tree every two minutes.
    size = context.require_catalog(event.catalog).item_count if event.item_ids else None
    with context.write() as tx:
        if event.topic == Topic.LENS_CREATED:
            Versions(tx.sql, event.catalog, event.lens).begin(tx, encoders)
        for name in names:
            tx.schedule(_TRAIN, event.catalog, name, delay=_DELAYS[event.topic], items=size)


def _release(tx: Transaction, versions: Versions) -> None:
    if versions.state().held:
        versions.set_state(held=False, studied=b"")
        tx.schedule(_TRAIN, versions.catalog, versions.lens)


class TrainingServicer(EncoderServicer):
    def __init__(self, context: Context) -> None:
        self._context = context

    def TrainMetric(self, request: pb.TrainMetricRequest, _: Call) -> pb.TrainMetricResponse:
        lens = _lens_of(self._context, request.catalog, request.lens)
        check_method(request.method or lens.method)
        if not 0 <= request.epochs <= _MOST_EPOCHS:
            raise InvalidArgument(f"epochs is {request.epochs}; use 1 to {_MOST_EPOCHS:,}")
        params = {"method": request.method, "promote": request.promote, "epochs": request.epochs}

        def act(tx: Transaction) -> pb.TrainMetricResponse:
            operation = tx.start(_TRAIN, request.catalog, request.lens, params)
            return pb.TrainMetricResponse(operation=operation)

        return self._context.once(request, pb.TrainMetricResponse, act)

    def GetLiveMetric(self, request: pb.GetLiveMetricRequest, _: Call) -> pb.GetLiveMetricResponse:
        with self._versions(request.catalog, request.lens) as versions:
            metric, last = versions.get(), versions.state().last
        return pb.GetLiveMetricResponse(
            metric=self._described(request.catalog, [metric])[0], last_training=last
        )

    def GetMetric(self, request: pb.GetMetricRequest, _: Call) -> pb.GetMetricResponse:
        with self._versions(request.catalog, request.lens) as versions:
            metric = versions.get(request.version)
        return pb.GetMetricResponse(metric=self._described(request.catalog, [metric])[0])

    def ListMetrics(self, request: pb.ListMetricsRequest, _: Call) -> pb.ListMetricsResponse:
        with self._versions(request.catalog, request.lens) as versions:
            metrics, token = versions.page(request)
        return pb.ListMetricsResponse(
            metrics=self._described(request.catalog, metrics), next_page_token=token
        )

    def CompareMetrics(
        self, request: pb.CompareMetricsRequest, _: Call
    ) -> pb.CompareMetricsResponse:
        wanted = request.candidate_version if request.HasField("candidate_version") else None
        with self._versions(request.catalog, request.lens) as versions:
            baseline, candidate = versions.get(request.baseline_version), versions.get(wanted)
        params = {"baseline": baseline.version, "candidate": candidate.version}

        def act(tx: Transaction) -> pb.CompareMetricsResponse:
            operation = tx.start(_COMPARE, request.catalog, request.lens, params)
            return pb.CompareMetricsResponse(operation=operation)

        return self._context.once(request, pb.CompareMetricsResponse, act)

    def RollBackMetric(
        self, request: pb.RollBackMetricRequest, _: Call
    ) -> pb.RollBackMetricResponse:
        _lens_of(self._context, request.catalog, request.lens)
        first = self._context.encoders(request.catalog, first=True)

        def act(tx: Transaction) -> pb.RollBackMetricResponse:
            versions = Versions(tx.sql, request.catalog, request.lens)
            version = request.version if request.HasField("version") else versions.previous()
            both = (
                encoders_of(m.encoders) or first for m in (versions.get(version), versions.get())
            )
            if not same_features(*both):
                raise FailedPrecondition(
                    f"version {version} reads other encoders than the catalog has now; "
                    "to return to it, use `likewise encoders rollback`"
                )
            is_return = versions.state().live_version < version == versions.newest()
            if is_return:
                _release(tx, versions)
            versions.make_live(tx, version, held=not is_return)
            return pb.RollBackMetricResponse(metric=versions.get())

        return self._context.once(request, pb.RollBackMetricResponse, act)

    def ReleaseMetric(self, request: pb.ReleaseMetricRequest, _: Call) -> pb.ReleaseMetricResponse:
        _lens_of(self._context, request.catalog, request.lens)

        def act(tx: Transaction) -> pb.ReleaseMetricResponse:
            versions = Versions(tx.sql, request.catalog, request.lens)
            _release(tx, versions)
            return pb.ReleaseMetricResponse(metric=versions.get())

        return self._context.once(request, pb.ReleaseMetricResponse, act)

    def GetLearningCurve(
        self, request: pb.GetLearningCurveRequest, _: Call
    ) -> pb.GetLearningCurveResponse:
        with self._versions(request.catalog, request.lens) as versions:
            stored = versions.state().curve
        curve = pb.LearningCurve.FromString(stored) if stored else _NO_CURVE
        return pb.GetLearningCurveResponse(curve=curve)

    def ListAnnotators(
        self, request: pb.ListAnnotatorsRequest, _: Call
    ) -> pb.ListAnnotatorsResponse:
        _lens_of(self._context, request.catalog, request.lens)
        return annotators.list_page(self._context, request)

    def _described(self, catalog: str, metrics: list[pb.Metric]) -> list[pb.Metric]:
        """With what version 0 and the first release's versions leave unsaid."""
        if silent := [metric for metric in metrics if not metric.encoders]:
            first = encoder_messages(self._context.encoders(catalog, first=True))
            for metric in silent:
                metric.encoders.extend(first)
        for metric in metrics:
            if metric.method == UNTRAINED:
                weights = {b.name: b.weight for e in metric.encoders for b in e.blocks if b.weight}
                metric.block_weights.update(
                    {n: w / sum(weights.values()) for n, w in weights.items()}
                )
        return metrics

    @contextmanager
    def _versions(self, catalog: str, lens: str) -> Iterator[Versions]:
        _lens_of(self._context, catalog, lens)
        with self._context.read() as sql:
            yield Versions(sql, catalog, lens)
