"""The operations: training with gated promotion, and comparing two versions."""

import time
import uuid
from dataclasses import dataclass

from likewise.v1 import training_pb2 as pb
from likewise.v1 import triplets_pb2
from likewise_runtime.context import Context
from likewise_runtime.errors import Aborted, FailedPrecondition
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.operations.run import Run
from likewise_runtime.transaction import Transaction
from likewise_training.networks import IMAGE_SIZES
from likewise_training.pushes import replace_annotators
from likewise_training.study import Files, Findings, Plan, study
from likewise_training.training_set import TrainingSet, gather
from likewise_training.versions import State, Versions


def train(context: Context, run: Run, lens: triplets_pb2.Lens) -> pb.TrainingResult | None:
    run.progress(0, 0, "Reading answers and tags")
    training_set = gather(context, run.catalog, lens)
    method, epochs = run.params.get("method") or lens.method, run.params.get("epochs", 0)
    fingerprint = training_set.signature.fingerprint(method, epochs if method in IMAGE_SIZES else 0)
    with context.read() as sql:
        versions = Versions(sql, run.catalog, run.lens)
        state, twin = versions.state(), versions.with_fingerprint(fingerprint)
    training = _Training(context, run, training_set, state, fingerprint, twin)

    if lack := training_set.lack(method):
        if not run.background:
            raise FailedPrecondition(lack)
        if state.studied:
            training.forget_reports()
        return None
    if run.background and not training_set.signature.has_moved_on_from(state.studied):
        return None
    if twin == state.live_version and state.studied == training_set.signature.dump():
        return training.confirm()
    candidate = Files(method, []) if twin is None else _files(context, run, twin)
    baseline = _files(context, run, state.live_version)
    plan = Plan(
        training_set,
        run.catalog,
        baseline,
        candidate,
        epochs,
        with_curve=method == lens.method,
        backbone=context.settings.backbone,
    )
    return training.conclude(run.compute("Training", study, plan))


def compare(context: Context, run: Run, lens: triplets_pb2.Lens) -> pb.MetricComparison:
    training_set = gather(context, run.catalog, lens)
    if lack := training_set.lack("default"):
        raise FailedPrecondition(f"the versions cannot be compared, because {lack}")
    baseline, candidate = (_files(context, run, run.params[s]) for s in ("baseline", "candidate"))
    rival = f"version {run.params['baseline']}"
    plan = Plan(training_set, run.catalog, baseline, candidate, rival=rival)
    comparison = run.compute("Comparing", study, plan).comparison
    comparison.baseline_version = run.params["baseline"]
    comparison.candidate_version = run.params["candidate"]
    return comparison


@dataclass(frozen=True)
class _Training:
    """The writes that end a training."""

    context: Context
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
        keys = [self._put(content) for content in findings.candidate.contents] if keep else []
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
                result.metric.version, result.metric.weights_key = version, keys[0]
                result.metric.reason = self._reason(findings.comparison, forced)
                result.metric.create_time.CopyFrom(timestamp(time.time()))
                versions.add(result, self.fingerprint, keys[1:])
            if promote:
                versions.make_live(tx, version, held=False)
            if findings.curve is not None:
                versions.set_state(curve=findings.curve.SerializeToString())
            # A trial of another method must not stand in for the lens's own training, unless it
            # went live: then that training would only replace it at once.
            if promote or findings.curve is not None:
                versions.set_state(studied=self.training_set.signature.dump())
            replace_annotators(tx, self.run.catalog, self.run.lens, findings.annotators)
            if not keep and self.twin is None:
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
            self._versions(tx).set_state(curve=b"", studied=b"")
            replace_annotators(tx, self.run.catalog, self.run.lens, [])

    def _live_result(self, versions: Versions) -> pb.TrainingResult:
        """How the live version did when it was trained. Against itself it would only tie."""
        result = versions.result(self.before.live_version)
        result.metric.CopyFrom(versions.get())
        result.stale_answer_count = self.training_set.stale_answers
        return result

    def _versions(self, tx: Transaction) -> Versions:
        versions = Versions(tx.sql, self.run.catalog, self.run.lens)
        now = versions.state()
        if (now.live_version, now.held) != (self.before.live_version, self.before.held):
            raise Aborted(
                "the lens was rolled back or released meanwhile, so training starts again"
            )
        return versions

    def _reason(self, comparison: pb.MetricComparison, forced: bool) -> str:
        if forced and not comparison.better:
            return f"Promoted on request. {comparison.reason}"
        if self.before.held and not forced:
            return f"A rollback holds version {self.before.live_version}. {comparison.reason}"
        return comparison.reason

    def _put(self, content: bytes) -> str:
        folder = f"{self.context.blob_prefix(self.run.catalog)}/{self.run.lens}"
        key = f"{folder}/{uuid.uuid4().hex}.safetensors"
        self.context.blobs.put(key, content)
        return key


def _files(context: Context, run: Run, version: int) -> Files:
    with context.read() as sql:
        versions = Versions(sql, run.catalog, run.lens)
        method, keys = versions.get(version).method, versions.blob_keys(version)
    return Files(method, [context.blobs.get(key) for key in keys])
