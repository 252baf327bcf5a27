"""The people of a lens: their counts as they stand, with what the last training found."""

import sqlalchemy as sa

from likewise.v1 import training_pb2 as pb
from likewise.v1.triplets_pb2 import CountAnswersRequest
from likewise_runtime.context import Context
from likewise_runtime.rpc.pages import page_of
from likewise_training.tables import annotators


def list_page(context: Context, request: pb.ListAnnotatorsRequest) -> pb.ListAnnotatorsResponse:
    lens = {"catalog": request.catalog, "lens": request.lens}
    counts = context.peers.triplets.CountAnswers(CountAnswersRequest(**lens))
    with context.read() as sql:
        rows = sql.execute(sa.select(annotators).filter_by(**lens))
        reports = {row.name: pb.Annotator.FromString(row.report) for row in rows}
    part, token = page_of(len(counts.answer_counts), request)
    people = []
    for name in sorted(counts.answer_counts)[part]:
        people.append(person := reports.get(name, pb.Annotator(name=name, weight=1)))
        person.answer_count, person.tie_count = counts.answer_counts[name], counts.tie_counts[name]
    return pb.ListAnnotatorsResponse(annotators=people, next_page_token=token)
