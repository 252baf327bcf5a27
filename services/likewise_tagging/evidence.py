"""What speaks for and against a tag on an item: its own words, and its look-alikes."""

import re

from likewise.v1 import catalog_pb2
from likewise.v1 import tagging_pb2 as pb
from likewise_core.tagging.mentions import Mention
from likewise_core.tagging.tagger import Tagger
from likewise_core.tagging.terms import Wording
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_tagging import taggers
from likewise_tagging.inputs import first_image, wording_of
from likewise_tagging.known import Known
from likewise_tagging.models import Models
from likewise_tagging.review import checked_tag

_USUAL, _MOST = 6, 100
_QUOTED_CHARACTERS = 60


def evidence(
    context: Context, models: Models, request: pb.GetTagEvidenceRequest
) -> pb.GetTagEvidenceResponse:
    catalog, tag, limit = request.catalog, checked_tag(request.tag), request.limit or _USUAL
    if not 0 < limit <= _MOST:
        raise InvalidArgument(f"limit is {limit}; give from 1 to {_MOST}")
    asked = catalog_pb2.GetItemRequest(catalog=catalog, item_id=request.item_id)
    item = context.peers.catalog.GetItem(asked).item
    with context.read() as sql:
        state = taggers.read(sql, catalog)
    suggester, reply = models.suggester(state), pb.GetTagEvidenceResponse()
    if suggester.reads_words and tag in suggester.vocabulary.column_of:
        wording = wording_of(item)
        reply.quotes.extend(
            _quote(wording, mention, tag) for mention in suggester.reader.bearing_on(tag, wording)
        )
    tagger = models.tagger(state.model_key) if state.model_key else None
    if tagger and tag in tagger.tags:
        reply.MergeFrom(_look_alikes(context, catalog, tagger, item.id, tag, limit))
    return reply


def _quote(wording: Wording, mention: Mention, tag: str) -> pb.TagQuote:
    text, (start, end) = wording.title if mention.in_title else wording.description, mention.span
    before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
    if len(before) > _QUOTED_CHARACTERS:
        before = "…" + re.sub(r"^\S{0,20}\s", "", before[-_QUOTED_CHARACTERS:])
    if len(after) > _QUOTED_CHARACTERS:
        after = re.sub(r"\s\S{0,20}$", "", after[:_QUOTED_CHARACTERS]) + "…"
    return pb.TagQuote(
        source="title" if mention.in_title else "description",
        before=before,
        value=text[start:end],
        after=after,
        supports=mention.tag == tag and mention.verdict != "denied",
    )


def _look_alikes(
    context: Context, catalog: str, tagger: Tagger, own_id: str, tag: str, limit: int
) -> pb.GetTagEvidenceResponse:
    reply = pb.GetTagEvidenceResponse()
    located = context.features(catalog, [own_id], encoders=tagger.encoders)
    if not located:
        return reply
    # Spares stand in for neighbours that were deleted or decided since the fit.
    sides: dict[bool, dict[str, float]] = {True: {}, False: {}}
    for item_id, similarity, has_tag in tagger.neighbours(tagger.embed(located.blocks()), tag):
        if item_id != own_id and similarity and len(sides[has_tag]) < 2 * limit:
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
                image_hash=first_image(item),
                similarity=near[item.id],
                state=tag_state,
            )
    return reply
