"""LIKEWISE_PEERS: where each service of a cluster is."""

from likewise.stubs import SERVICES
from likewise_runtime.errors import InvalidArgument

EVERY_SERVICE = (*SERVICES, "gateway")


def peer_targets(text: str) -> dict[str, str]:
    """A gRPC target for each service, from NAME=TARGET entries and a template for the rest."""
    named, template = {}, ""
    for entry in text.split():
        name, _, target = entry.partition("=")
        if name in EVERY_SERVICE and target:
            named[name] = target
        elif "{service}" in entry and not target and not template:
            template = entry
        else:
            raise InvalidArgument(
                f"LIKEWISE_PEERS: {entry!r} is neither NAME=TARGET, with NAME one of "
                f"{', '.join(EVERY_SERVICE)}, nor the one target with {{service}} in it"
            )
    if not template and (missing := [name for name in EVERY_SERVICE if name not in named]):
        raise InvalidArgument(
            f"LIKEWISE_PEERS does not say where to find {', '.join(missing)}; "
            "it could be dns:///likewise-{service}:8400"
        )
    return {name: named.get(name) or template.replace("{service}", name) for name in EVERY_SERVICE}
