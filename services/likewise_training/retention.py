"""Which versions are kept, and removing the others with their files."""

import time

import grpc
import sqlalchemy as sa

from likewise.v1 import hierarchy_pb2, search_pb2
from likewise.v1 import training_pb2 as pb
from likewise_runtime.context import Context
from likewise_runtime.errors import status_of
from likewise_runtime.operations.rows import OPEN
from likewise_runtime.operations.run import Run
from likewise_runtime.operations.tidying import UNCLAIMED_S
from likewise_runtime.tables import operations
from likewise_training.networks import IMAGE_SIZES
from likewise_training.tables import encoder_changes, metrics, states
from likewise_training.versions import Versions


def remove_old(context: Context, catalog: str, lens: str, was_live: int | None = None) -> None:
    """Not while search is further behind than `was_live`: it may be building any version."""
    count = context.settings.keep_metrics
    with context.read() as sql:
        if len(Versions(sql, catalog, lens).numbers()) <= count + 1:
            return
    index = context.peers.search.GetIndex(search_pb2.GetIndexRequest(catalog=catalog, lens=lens))
    in_use = {index.index.metric_version, _published(context, catalog, lens)}
    with context.write() as tx:
        versions = Versions(tx.sql, catalog, lens)
        if index.index.metric_version not in (was_live, versions.state().live_version):
            return
        kept = {was_live, *in_use, *_kept(versions, count)}
        keys = [key for n in versions.numbers() if n not in kept for key in versions.remove(n)]
    for key in keys:
        context.blobs.delete(key)


def tidy(context: Context, run: Run) -> None:
    with context.read() as sql:
        lenses = sql.execute(sa.select(states.c.catalog, states.c.lens)).all()
    for catalog, lens in lenses:
        run.check()
        remove_old(context, catalog, lens)
    remove_unnamed(context)


def remove_unnamed(context: Context) -> None:
    """The files of trainings that were interrupted or overtaken."""
    with context.read() as sql:
        catalogs = sql.scalars(sa.select(states.c.catalog).distinct()).all()
    for catalog in catalogs:
        due = time.time() - UNCLAIMED_S
        old = {key for key, at in context.blobs.list(context.blob_prefix(catalog)) if at < due}
        with context.read() as sql:
            for row in sql.execute(sa.select(metrics).filter_by(catalog=catalog)).all():
                old -= {pb.TrainingResult.FromString(row.result).metric.weights_key, *row.fold_keys}
        for key in old:
            context.blobs.delete(key)


def _kept(versions: Versions, count: int) -> set[int]:
    sql, own = versions.sql, {"catalog": versions.catalog, "lens": versions.lens}
    numbers, live = versions.numbers(), versions.state().live_version
    kept = {0, live, *numbers[:count]}
    if live:
        kept.add(versions.previous())
    # A network takes hours to make again, so the newest of each kind stays.
    newest_of = {versions.get(number).method: number for number in reversed(numbers)}
    kept.update(number for method, number in newest_of.items() if method in IMAGE_SIZES)
    switch = sa.select(encoder_changes.c.versions).filter_by(catalog=versions.catalog)
    if before := (sql.scalar(switch) or {}).get(versions.lens):
        kept.add(before[0])
    for params in sql.scalars(sa.select(operations.c.params).filter_by(**own).where(OPEN)):
        kept.update(params[side] for side in ("baseline", "candidate") if side in params)
    return kept


def _published(context: Context, catalog: str, lens: str) -> int:
    request = hierarchy_pb2.GetTreeRequest(catalog=catalog, lens=lens, published=True)
    try:
        return context.peers.hierarchy.GetTree(request).tree.metric_version
    except grpc.RpcError as error:
        if status_of(error)[0].name not in ("NOT_FOUND", "FAILED_PRECONDITION"):
            raise
        return 0
