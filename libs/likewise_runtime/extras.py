"""Names the optional packages that a setting needs."""

from collections.abc import Iterator
from contextlib import contextmanager

from likewise_runtime.errors import FailedPrecondition


@contextmanager
def cluster_extra(setting: str) -> Iterator[None]:
    """Put around the import of an adapter."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FailedPrecondition(
            f"{setting} needs the package {error.name}: in a clone, pip install '.[cluster]'"
        ) from None
