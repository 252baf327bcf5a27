"""What one request to a receiver came to, and what follows from it."""

from dataclasses import dataclass

OUTAGE_STATUSES = (0, 408, 429, 502, 503, 504)
"""They tell of the receiver, and not of the request. 0 is no reply."""

_LONGEST_RETRY_S = 3600
_LONGEST_REST_S = 60


@dataclass(frozen=True)
class Attempt:
    status: int = 0
    error: str = ""
    """Empty if the receiver took it."""
    retry_after: float = 0

    @property
    def is_outage(self) -> bool:
        return self.status in OUTAGE_STATUSES

    def retry_in(self, attempts: int) -> float:
        """Seconds until a delivery that has now failed so many times is tried again."""
        return max(self.retry_after, min(4.0 ** min(attempts - 1, 10), _LONGEST_RETRY_S))

    def rest(self, failures: int) -> float:
        """Seconds for which a receiver that has failed so many times in a row gets nothing.

        It grows more slowly than a delivery's pause, so that one delivery cannot hold up the rest.
        """
        if not self.is_outage:
            return 0
        return max(self.retry_after, min(2.0 ** min(failures - 1, 10), _LONGEST_REST_S))
