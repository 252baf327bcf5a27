"""One replica of one service of a cluster."""

import logging
import time

from likewise_cli.system import Wiring
from likewise_runtime.errors import FailedPrecondition, Unavailable
from likewise_runtime.rpc.peers import peer_targets
from likewise_runtime.settings import Settings

log = logging.getLogger(__name__)

_RETRY_S = 2


class Replica(Wiring):
    def __init__(self, name: str, settings: Settings) -> None:
        needed = ("database_url", "blob_url", "peers")
        if missing := [f"LIKEWISE_{n.upper()}" for n in needed if not getattr(settings, n)]:
            raise FailedPrecondition(
                f"a service that runs by itself needs {', '.join(missing)}; "
                "`likewise serve` runs all of them without"
            )
        super().__init__(settings, [name], peer_targets(settings.peers))

    def _migrate(self) -> None:
        """The parts of a cluster start in any order, so this waits for the database."""
        while True:
            try:
                return super()._migrate()
            except Unavailable as outage:
                log.warning("waiting to start: %s", outage)
                time.sleep(_RETRY_S)
