"""Encoders to and from their messages."""

import json
from collections.abc import Iterable
from dataclasses import asdict, fields

from likewise.v1 import embedding_pb2 as pb
from likewise_core.encoders import Block, Encoder, Encoders


def encoder_messages(encoders: Iterable[Encoder]) -> list[pb.Encoder]:
    return [
        pb.Encoder(
            kind=encoder.kind,
            model=encoder.model,
            fingerprint=encoder.fingerprint,
            preprocessing=json.dumps(encoder.preprocessing, sort_keys=True),
            blocks=[pb.EncoderBlock(**asdict(block)) for block in encoder.blocks],
        )
        for encoder in encoders
    ]


def encoders_of(messages: Iterable[pb.Encoder]) -> Encoders:
    return tuple(
        Encoder.from_dict(
            {
                "kind": message.kind,
                "model": message.model,
                "fingerprint": message.fingerprint,
                "preprocessing": json.loads(message.preprocessing or "{}"),
                "blocks": map(_block_fields, message.blocks),
            }
        )
        for message in messages
    )


def _block_fields(message: pb.EncoderBlock) -> dict[str, object]:
    return {field.name: getattr(message, field.name) for field in fields(Block)} | {
        "prior": message.prior if message.HasField("prior") else None,
        "measure": message.measure or None,
    }
