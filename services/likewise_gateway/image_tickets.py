"""What stands in an image's URL for a secret key: it opens photos by their hash, and no more."""

import hmac

from likewise_gateway.grants import derived
from likewise_runtime.rpc.caller import Unauthenticated

PREFIX = "lwi_"


def ticket_for(admin_key: str, key_id: str, catalog: str) -> str:
    signature = derived(admin_key, "images", key_id, catalog)[:26]
    return f"{PREFIX}{key_id}_{signature}_{catalog}"


def holder_of(admin_key: str, ticket: str) -> tuple[str, str]:
    """The id of the key that it was made for, and the catalog."""
    key_id, _, rest = ticket.removeprefix(PREFIX).partition("_")
    catalog = rest.partition("_")[2]
    if not hmac.compare_digest(ticket.encode(), ticket_for(admin_key, key_id, catalog).encode()):
        raise Unauthenticated("this image URL is not valid; ask for the product again")
    return key_id, catalog
