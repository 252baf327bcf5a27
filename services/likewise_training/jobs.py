"""The operations: training with gated promotion, and comparing two versions."""

import time
from contextlib import suppress
from dataclasses import dataclass

import grpc

from likewise.v1 import training_pb2 as pb
from likewise.v1 import triplets_pb2
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.operations.run import Run
from likewise_runtime.transaction import Transaction
from likewise_training.networks import IMAGE_SIZES
from likewise_training.pushes import replace_annotators
from likewise_training.refits import fill_gaps
from likewise_training.retention import remove_old
from likewise_training.store import Store
from likewise_training.study import Files, Findings, Plan, study
from likewise_training.training_set import TrainingSet, gather
from likewise_training.versions import State, Versions, read_by


def train(context: Context, run: Run, lens: triplets_pb2.Lens) -> pb.TrainingResult | None:
    run.progress(0, 0, "Reading answers and tags")
    store = Store(context, run.catalog, run.lens)
    with context.read() as sql:
        versions = Versions(sql, run.catalog, run.lens)
        state, live = versions.state(), versions.get()
    training_set = gather(context, run.catalog, lens, read_by(context, run.catalog, live))
    result = _learn(store, run, lens, training_set, state)
    fill_gaps(store, run, training_set)
    # The result is stored, and must not be made again because a peer is down.
    with suppress(grpc.RpcError):
        remove_old(context, run.catalog, run.lens, state.live_version)
    return result


def _learn(
    store: Store, run: Run, lens: triplets_pb2.Lens, training_set: TrainingSet, state: State
) -> pb.TrainingResult | None:
    method, epochs = run.params.get("method") or lens.method, run.params.get("epochs", 0)
    fingerprint = training_set.signature.fingerprint(method, epochs if method in IMAGE_SIZES else 0)
    twin = store.twin(fingerprint, training_set.pool.encoders)
    training = _Training(store, run, training_set, state, fingerprint, twin)

    if lack := training_set.lack(method):
        if not run.background:
            raise FailedPrecondition(lack)
        if state.studied:
            training.forget_reports()
        return None
    if run.background and not training_set.signature.has_moved_on_from(state.studied):
        return None
    unchanged = state.studied == training_set.signature.dump()
    if twin == state.live_version and unchanged and state.last:
        return training.confirm()
    pool = training_set.pool
    candidate = Files(method, [], pool) if twin is None else store.files(twin, pool)
    baseline = store.files(state.live_version, pool)
    others = store.scorable(pool, but={twin, state.live_version})
    with_curve = method == lens.method
    plan = Plan(training_set, run.catalog, baseline, candidate, epochs, with_curve, others=others)
    return training.conclude(run.compute("Training", study, plan))


def compare(context: Context, run: Run, lens: triplets_pb2.Lens) -> pb.MetricComparison:
    training_set = gather(context, run.catalog, lens, context.encoders(run.catalog))
    if lack := training_set.lack("default"):
        raise FailedPrecondition(f"the versions cannot be compared, because {lack}")
    store = Store(context, run.catalog, run.lens)
    baseline, candidate = (
        store.files(run.params[s], training_set.pool) for s in ("baseline", "candidate")
    )
    rival = f"version {run.params['baseline']}"
    plan = Plan(training_set, run.catalog, baseline, candidate, rival=rival)
    comparison = run.compute("Comparing", study, plan).comparison
    comparison.baseline_version = run.params["baseline"]
    comparison.candidate_version = run.params["candidate"]
    return comparison


@dataclass(frozen=True)
class _Training:
    """The writes that end a training."""

    store: Store
    run: Run
    training_set: TrainingSet
    before: State
    fingerprint: str
    twin: int | None
    """The version that was already trained on exactly this set."""

    def conclude(self, findings: Findings) -> pb.TrainingResult | None:
        forced = self.run.params.get("promote", False)
        promote = forced or (findings.comparison.better and not self.before.held)
        # What loses in the background is not kept: nobody asked for it.
        keep = self.twin is None and (promote or not self.run.background)
        keys = self.store.put(findings.candidate) if keep else []
        result = pb.TrainingResult(
            metric=findings.metric,
            comparison=findings.comparison,
            stale_answer_count=self.training_set.stale_answers,
        )
        with self.run.write() as tx:
            versions = self._versions(tx)
            version = self.twin or versions.newest() + 1
            result.comparison.baseline_version = self.before.live_version
            result.comparison.candidate_version = version
            if keep:
                result.metric.version = version
                result.metric.reason = self._reason(findings.comparison, forced)
                versions.add(result, self.fingerprint, keys)
            if promote:
                versions.make_live(tx, version, held=False)
            stored = keep or self.twin is not None
            last = self._last(findings, result.comparison, stored=stored, promoted=promote)
            versions.set_state(last_training=last.SerializeToString())
            if findings.curve is not None:
                versions.set_state(curve=findings.curve.SerializeToString())
            # A trial of another method must not stand in for the lens's own training, unless it
            # went live: then that training would only replace it at once.
            if promote or findings.curve is not None:
                versions.set_state(studied=self.training_set.signature.dump())
            replace_annotators(tx, self.run.catalog, self.run.lens, findings.annotators)
            if not stored:
                return None
            if self.twin == self.before.live_version:
                return self._live_result(versions)
            result.metric.CopyFrom(versions.get(version))
        result.metric.reason = self._reason(findings.comparison, forced)
        return result

    def confirm(self) -> pb.TrainingResult:
        """The live version is what this training would make."""
        with self.run.write() as tx:
            versions = self._versions(tx)
            if self.run.params.get("promote"):
                versions.set_state(held=False)
            return self._live_result(versions)

    def forget_reports(self) -> None:
        with self.run.write() as tx:
            self._versions(tx).set_state(curve=b"", studied=b"", last_training=None)
            replace_annotators(tx, self.run.catalog, self.run.lens, [])

    def _last(
        self, findings: Findings, comparison: pb.MetricComparison, *, stored: bool, promoted: bool
    ) -> pb.LastTraining:
        scores = findings.scores | {comparison.baseline_version: comparison.baseline}
        if stored:
            scores[comparison.candidate_version] = comparison.candidate
        return pb.LastTraining(
            end_time=timestamp(time.time()),
            comparison=comparison,
            promoted=promoted or self.twin == self.before.live_version,
            scores=scores,
        )

    def _live_result(self, versions: Versions) -> pb.TrainingResult:
        """How the live version did when it was trained. Against itself it would only tie."""
        result = versions.result(self.before.live_version)
        result.metric.CopyFrom(versions.get())
        result.stale_answer_count = self.training_set.stale_answers
        return result

    def _versions(self, tx: Transaction) -> Versions:
        versions = Versions(tx.sql, self.run.catalog, self.run.lens)
        versions.require_unchanged(self.before)
        return versions

    def _reason(self, comparison: pb.MetricComparison, forced: bool) -> str:
        if forced and not comparison.better:
            return f"Promoted on request. {comparison.reason}"
        if self.before.held and not forced:
            return f"A rollback holds version {self.before.live_version}. {comparison.reason}"
        return comparison.reason
