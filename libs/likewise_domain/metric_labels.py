"""What a metric reads, in words for people. Pages and commands say it alike."""

import re

from likewise.v1.embedding_pb2 import Encoder, EncoderBlock
from likewise.v1.training_pb2 import Metric

_MAIN_BLOCKS = {
    "photo": "look of the photo",
    "words": "meaning of the words",
    "lexical": "exact words",
    "supplied": "your own vectors",
}
_ENCODERS = {"photo": "photos", "words": "words", "lexical": "exact words"}
_NOTICEABLE_SHARE = 0.05


def shares(metric: Metric) -> list[tuple[str, float]]:
    """Each block's label and share of the distance, the largest first."""
    labelled = [
        (_label(encoder, block), metric.block_weights[block.name])
        for encoder in metric.encoders
        for block in encoder.blocks
        if block.name in metric.block_weights
    ]
    return sorted(labelled, key=lambda each: -each[1])


def looks_at(metric: Metric) -> str:
    if metric.version and not metric.block_weights:
        return "the photo's pixels"
    return ", ".join(f"{name} {s:.0%}" for name, s in shares(metric) if s >= _NOTICEABLE_SHARE)


def reads(metric: Metric) -> str:
    parts = [
        _ENCODERS.get(e.kind, _MAIN_BLOCKS["supplied"]) + (f" by {e.model}" if e.model else "")
        for e in metric.encoders
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def verdict(metric: Metric) -> str:
    """Without its figures, which rest on other answers than those of any other version."""
    reason = metric.reason.replace("beats the live metric", "beat the one before")
    reason = reason.replace("does not beat the live metric", "did not beat the live one")
    return re.sub(r": (log-loss|neighbours agree) .*", ".", reason) or "Where every lens starts."


def _label(encoder: Encoder, block: EncoderBlock) -> str:
    if block.role == "main":
        return _MAIN_BLOCKS.get(encoder.kind, block.name)
    if block.role == "colour":
        return "product colour"
    return "details in the photo" if block.form == "unit" else block.name
