"""Who may call whom. Calls go down only, so no two services can wait for each other."""

from collections.abc import Callable

import grpc

from likewise.stubs import Stubs

LEVELS = (
    ("gateway",),
    ("training", "tagging"),
    ("hierarchy",),
    ("triplets",),
    ("search",),
    ("embedding",),
    ("catalog",),
)
_DEPTHS = {service: depth for depth, level in enumerate(LEVELS) for service in level}


def may_call(caller: str, callee: str) -> bool:
    return _DEPTHS[caller] < _DEPTHS[callee]


def peers_of(caller: str, channel_to: Callable[[str], grpc.Channel]) -> Stubs:
    """The stubs of the services below `caller`. Asking for any other is a programming error."""

    def channel_down_to(callee: str) -> grpc.Channel:
        if not may_call(caller, callee):
            raise RuntimeError(f"{caller} may not call {callee}, which is not below it")
        return channel_to(callee)

    return Stubs(channel_down_to)
