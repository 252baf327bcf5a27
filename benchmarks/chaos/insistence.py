"""Sends a request again, unchanged, until it is acknowledged."""

import threading
import time
from collections import Counter
from collections.abc import Callable

from likewise import LikewiseError
from likewise_runtime.errors import is_transient

_PATIENCE_S = 300

versions_differ = threading.Event()
"""While it is set, a replica of the earlier release may fail on what a later one has written."""
version_refusals: Counter[str] = Counter()


def insist(call: Callable, *arguments):
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        is_mixed = versions_differ.is_set()
        try:
            return call(*arguments)
        except LikewiseError as error:
            if is_mixed and error.code.name in ("INTERNAL", "UNIMPLEMENTED"):
                version_refusals[error.message.partition("\n")[0][:120]] += 1
                deadline = time.monotonic() + _PATIENCE_S
                time.sleep(1)
            elif not is_transient(error.code) or time.monotonic() > deadline:
                raise
            time.sleep(0.2)
