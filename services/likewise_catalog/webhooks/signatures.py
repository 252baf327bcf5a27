"""Secrets and signatures, as Standard Webhooks 1.0 specifies them."""

import base64
import hmac
import secrets
from collections.abc import Iterable

_PREFIX = "whsec_"


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def signed_headers(
    message_id: str, second: int, body: bytes, keys: Iterable[str]
) -> dict[str, str]:
    """With a signature for each of the secrets `keys`."""
    content = f"{message_id}.{second}.".encode() + body
    digests = (
        hmac.digest(base64.b64decode(key.removeprefix(_PREFIX)), content, "sha256") for key in keys
    )
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(second),
        "webhook-signature": " ".join(f"v1,{base64.b64encode(d).decode()}" for d in digests),
    }
