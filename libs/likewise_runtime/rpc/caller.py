"""Who makes a call: what they present, and how they are turned away."""

from collections.abc import Mapping
from contextvars import ContextVar

import grpc

from likewise_runtime.errors import ServiceError

Metadata = Mapping[str, str | bytes]

ANNOTATOR_HEADER = "likewise-annotator-bin"
"""The gateway sets it for an annotator's key. It passes on no header of a client's."""
ORIGIN_HEADER = "origin"
"""The site of the page that calls, which a publishable key must name."""
KEYS_EXPECTED_HEADER = "likewise-keys-expected"
"""From an HTTP port that others can reach, and that must not lead to a gateway without keys."""

acting_annotator: ContextVar[str | None] = ContextVar("acting_annotator", default=None)


class Unauthenticated(ServiceError):
    code = grpc.StatusCode.UNAUTHENTICATED


class PermissionDenied(ServiceError):
    code = grpc.StatusCode.PERMISSION_DENIED


def bearer_of(metadata: Metadata) -> str:
    """The secret in `authorization: Bearer SECRET`, or nothing."""
    scheme, _, secret = str(metadata.get("authorization", "")).partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def require_own(annotator: str) -> None:
    """Fails if this call comes from an annotator's key, and `annotator` is someone else."""
    acting = acting_annotator.get()
    if acting is not None and acting != annotator:
        raise PermissionDenied(f"{acting!r} can answer and undo only their own questions")
