"""The look-alikes that speak for and against a tag on an item."""

from likewise.v1 import catalog_pb2
from likewise.v1 import tagging_pb2 as pb
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_tagging import taggers
from likewise_tagging.known import Known
from likewise_tagging.models import Models
from likewise_tagging.review import checked_tag

_USUAL, _MOST = 6, 100


def evidence(
    context: Context, models: Models, request: pb.GetTagEvidenceRequest
) -> pb.GetTagEvidenceResponse:
    catalog, tag, limit = request.catalog, checked_tag(request.tag), request.limit or _USUAL
    if not 0 < limit <= _MOST:
        raise InvalidArgument(f"limit is {limit}; give from 1 to {_MOST}")
    context.peers.catalog.GetItem(
        catalog_pb2.GetItemRequest(catalog=catalog, item_id=request.item_id)
    )
    with context.read() as sql:
        state = taggers.read(sql, catalog)
    reply = pb.GetTagEvidenceResponse()
    tagger = models.tagger(state.model_key) if state.model_key else None
    if tagger is None or tag not in tagger.tags:
        return reply
    located = context.features(catalog, [request.item_id], encoders=tagger.encoders)
    if not located:
        return reply
    # Spares stand in for neighbours that were deleted or decided since the fit.
    sides: dict[bool, dict[str, float]] = {True: {}, False: {}}
    for item_id, similarity, has_tag in tagger.neighbours(tagger.embed(located.blocks()), tag):
        if item_id != request.item_id and len(sides[has_tag]) < 2 * limit:
            sides[has_tag][item_id] = similarity
    near = sides[True] | sides[False]
    for item in sorted(context.items(catalog, near), key=lambda item: -near[item.id]):
        known = Known.of(item)
        from_folder = item.id in sides[True] and tag in known.folders
        usual = catalog_pb2.TAG_STATE_GIVEN if from_folder else catalog_pb2.TAG_STATE_UNSPECIFIED
        tag_state = known.states.get(tag, usual)
        supports = tag_state in (catalog_pb2.TAG_STATE_GIVEN, catalog_pb2.TAG_STATE_ACCEPTED)
        side = reply.supporting if supports else reply.opposing
        if len(side) < limit:
            side.add(
                item_id=item.id,
                image_hash=item.image_hashes[0],
                similarity=near[item.id],
                state=tag_state,
            )
    return reply
