"""Versions that no gate judges: they change what a lens reads, not what it has learned."""

from likewise.v1 import training_pb2 as pb
from likewise.v1 import triplets_pb2
from likewise_core.encoders import Encoders
from likewise_core.metric.completion import has_gaps
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.rpc.encoders import encoder_messages
from likewise_training.networks import IMAGE_SIZES
from likewise_training.store import Store
from likewise_training.study import Files, Plan, completed, study
from likewise_training.training_set import TrainingSet, gather
from likewise_training.versions import UNTRAINED, Versions

_OTHER_ENCODERS = "Made when the catalog changed its encoders."
_GAPS = "Nothing is learned yet. Items without a photo or words are placed by those with both."


def refit(context: Context, run: Run, lens: triplets_pb2.Lens, encoders: Encoders) -> int:
    """Stores what a lens's live version would be on `encoders`, without making it live.

    A network reads pixels, so it is kept. Training follows the change in the usual way.
    """
    store = Store(context, run.catalog, lens.name)
    with context.read() as sql:
        live = Versions(sql, run.catalog, lens.name).get()
    training_set = gather(context, run.catalog, lens, encoders)
    pool, stage = training_set.pool, f"Refitting the lens {lens.name}"
    untrained = Files(UNTRAINED, [], pool)
    if live.method in IMAGE_SIZES and any(pool.hashes):
        network = Files(live.method, [context.blobs.get(live.weights_key)], pool)
        files = run.compute(stage, completed, run.catalog, network, encoders)
        report, fingerprint = live, ""
    elif live.method == UNTRAINED or training_set.lack("default"):
        files = run.compute(stage, completed, run.catalog, untrained, encoders)
        report, fingerprint = pb.Metric(method=UNTRAINED), ""
    else:
        plan = Plan(training_set, run.catalog, untrained, Files("default", [], pool))
        findings = run.compute(stage, study, plan)
        files, report = findings.candidate, findings.metric
        fingerprint = training_set.signature.fingerprint("default", 0)
    keys = store.put(files)
    with run.write() as tx:
        versions = Versions(tx.sql, run.catalog, lens.name)
        versions.set_state(completed=training_set.signature.dump(["references"]))
        return _add(versions, report, encoders, _OTHER_ENCODERS, fingerprint, keys)


def fill_gaps(store: Store, run: Run, training_set: TrainingSet) -> None:
    """Gives an untrained lens reference items, from which to predict what other items lack."""
    pool, signature = training_set.pool, training_set.signature
    with store.context.read() as sql:
        versions = Versions(sql, run.catalog, run.lens)
        before, live = versions.state(), versions.get()
    if live.method != UNTRAINED or live.held or not has_gaps(pool.encoders, training_set.present):
        return
    if (
        live.version
        and before.completed
        and not signature.differs(before.completed, ["references"])
    ):
        return
    untrained, stage = Files(UNTRAINED, [], pool), "Placing items without a photo or words"
    keys = store.put(run.compute(stage, completed, run.catalog, untrained, pool.encoders))
    with run.write() as tx:
        versions = Versions(tx.sql, run.catalog, run.lens)
        versions.require_unchanged(before)
        version = _add(versions, pb.Metric(method=UNTRAINED), pool.encoders, _GAPS, "", keys)
        versions.set_state(completed=signature.dump(["references"]))
        versions.make_live(tx, version, held=False)


def _add(
    versions: Versions,
    report: pb.Metric,
    encoders: Encoders,
    reason: str,
    fingerprint: str,
    keys: list[str],
) -> int:
    result = pb.TrainingResult(metric=report)
    result.metric.version, result.metric.reason = versions.newest() + 1, reason
    result.metric.ClearField("encoders")
    result.metric.encoders.extend(encoder_messages(encoders))
    versions.add(result, fingerprint, keys)
    return result.metric.version
