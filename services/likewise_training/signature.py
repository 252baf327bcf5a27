"""A summary of what a training saw, to tell whether another is worth its cost."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from likewise_core.arrays import Ints

# For each kind of piece, the least number and share of changes that start a training. With
# shares, trainings and versions grow with the logarithm of the answers.
_ENOUGH = {
    "answers": (10, 0.1),
    "people": (1, 0.1),
    "constraints": (1, 0.0),
    "labels": (10, 0.05),
    "placements": (20, 0.25),
    "photos": (50, 0.5),
    "references": (5, 0.5),
    "settings": (1, 0.0),
}
_JUDGMENTS = ("answers", "constraints", "labels", "placements")


def stable_hash(*parts: object) -> int:
    """63 bits that are the same in every process and release."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:8], "big") >> 1


def question_origin(ids: Iterable[str]) -> int:
    """Three items share a fold in any order, as their answers say much about each other."""
    return stable_hash("fold", *sorted(ids))


@dataclass(frozen=True)
class Signature:
    hashes: dict[str, Ints]

    @classmethod
    def of(cls, **kinds: Iterable[object]) -> "Signature":
        hashes = {kind: [stable_hash(piece) for piece in kinds[kind]] for kind in _ENOUGH}
        return cls({kind: np.unique(np.array(own, np.int64)) for kind, own in hashes.items()})

    def count(self, kind: str) -> int:
        return len(self.hashes.get(kind, ()))

    def dump(self, kinds: Iterable[str] = _ENOUGH) -> bytes:
        return safetensors.numpy.save({kind: self.hashes[kind] for kind in kinds})

    def fingerprint(self, method: str, epochs: int) -> str:
        """Equal for two trainings that would give the same metric."""
        digest = hashlib.sha256(f"{method} {epochs}".encode())
        for kind in ("answers", "constraints", "labels", "photos"):
            digest.update(kind.encode() + self.hashes[kind].tobytes())
        # Unnamed, so that a set without any keeps the fingerprint that it was stored under.
        digest.update(self.hashes["placements"].tobytes())
        return digest.hexdigest()

    def has_moved_on_from(self, earlier: bytes) -> bool:
        if not earlier:
            return any(self.count(kind) >= _ENOUGH[kind][0] for kind in _JUDGMENTS)
        return self.differs(earlier, _ENOUGH)

    def differs(self, earlier: bytes, kinds: Iterable[str]) -> bool:
        """Whether enough has changed, in any of those kinds."""
        before = safetensors.numpy.load(earlier)
        for kind in kinds:
            count, share = _ENOUGH[kind]
            old = before.get(kind, np.empty(0, np.int64))
            if len(np.setxor1d(old, self.hashes[kind])) >= max(count, share * len(old)):
                return True
        return False
