"""One process at a time runs the services of a home. Other commands join it as guests."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.settings import Settings

_OWNER_START_S = 120


@contextmanager
def services_of(settings: Settings, *, must_own: bool = False) -> Iterator[str]:
    """The gateway's address: that of the home's owner, or of services started for this block."""
    home = settings.home
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    with (home / "guests.lock").open("a") as guests, (home / "owner.lock").open("a") as owner:
        fcntl.flock(guests, fcntl.LOCK_SH)
        if address := _owners_address(owner, home):
            if must_own:
                raise FailedPrecondition(f"Likewise already runs on {home}, at {address}")
            yield address
            return
        fcntl.flock(guests, fcntl.LOCK_UN)
        from likewise_cli.system import System

        with System(settings) as system, _published(home, system.address):
            try:
                yield system.address
            except Exception:
                fcntl.flock(guests, fcntl.LOCK_EX)
                raise
            # A command that happens to own the services keeps them up for its guests.
            if not must_own:
                fcntl.flock(guests, fcntl.LOCK_EX)


def _owners_address(owner: IO[str], home: Path) -> str:
    """Empty when there was no owner, and this process now is it."""
    deadline = time.monotonic() + _OWNER_START_S
    while not _try_lock(owner, fcntl.LOCK_EX):
        with (home / "address").open("a+") as file:
            # The owner holds this lock while the address is good, so a stale one is never used.
            if not _try_lock(file, fcntl.LOCK_SH):
                file.seek(0)
                return file.read()
        if time.monotonic() > deadline:
            raise FailedPrecondition(f"another process holds {home}, but does not serve it")
        time.sleep(0.1)
    return ""


@contextmanager
def _published(home: Path, address: str) -> Iterator[None]:
    with (home / "address").open("w") as file:
        file.write(address)
        file.flush()
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _try_lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
