"""Keys that are safe in a web page."""

from collections.abc import Sequence

import grpc

from likewise._base import Part
from likewise.errors import LikewiseError
from likewise.v1 import storefront_pb2 as pb

Names = Sequence[str] | str


class PublishableKeys(Part):
    def create(
        self, name: str, origins: Names, attributes: Names = (), *, rate_limit: float = 0
    ) -> pb.PublishableKey:
        """It opens this catalog's storefront routes to pages at `origins`, with `attributes`."""
        grant = pb.PublishableGrant(
            name=name, origins=_many(origins), attributes=_many(attributes), rate_limit=rate_limit
        )
        request = pb.CreatePublishableKeyRequest(grant=grant)
        return self._rpc.storefront.CreatePublishableKey(request).key

    def all(self) -> list[pb.PublishableKey]:
        """Those that work, newest first."""
        return [*self._rpc.storefront.ListPublishableKeys(pb.ListPublishableKeysRequest()).keys]

    def update(
        self,
        key: str,
        *,
        name: str | None = None,
        origins: Names | None = None,
        attributes: Names | None = None,
        rate_limit: float | None = None,
    ) -> pb.PublishableKey:
        """Replaces what is given, and keeps the rest."""
        old = next((one.grant for one in self.all() if one.key == key.strip()), None)
        if old is None:
            message = "this catalog has no such publishable key"
            raise LikewiseError(grpc.StatusCode.NOT_FOUND, message)
        grant = pb.PublishableGrant(
            name=old.name if name is None else name,
            origins=old.origins if origins is None else _many(origins),
            attributes=old.attributes if attributes is None else _many(attributes),
            rate_limit=old.rate_limit if rate_limit is None else rate_limit,
        )
        request = pb.UpdatePublishableKeyRequest(key=key, grant=grant)
        return self._rpc.storefront.UpdatePublishableKey(request).key

    def revoke(self, key: str) -> pb.PublishableKey:
        request = pb.RevokePublishableKeyRequest(key=key)
        return self._rpc.storefront.RevokePublishableKey(request).key


def _many(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
