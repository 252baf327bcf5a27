"""Background work leaves a core free while people are asking for questions or searching.

Priorities are not enough: where a host or a container limits CPU time, filling every core gets
all threads stopped, for up to a tenth of a second.
"""

import os
from contextlib import suppress
from pathlib import Path
from time import monotonic

_ATTENTION_S = 5.0

_wanted_until = 0.0


def someone_waits() -> None:
    """Call in an RPC whose caller notices every delay."""
    global _wanted_until
    _wanted_until = monotonic() + _ATTENTION_S


def is_wanted() -> bool:
    return monotonic() < _wanted_until


def confine(pid: int, leave_a_core: bool) -> None:
    """Lets a child process run on all of this one's cores, or on all but the first."""
    if not hasattr(os, "sched_setaffinity"):
        return
    cores = sorted(os.sched_getaffinity(0))
    allowed = cores[1:] if leave_a_core and len(cores) > 1 else cores
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), allowed)
