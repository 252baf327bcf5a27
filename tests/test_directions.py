"""Services call each other in one direction, which the architecture page draws."""

import re
from itertools import product
from pathlib import Path

import pytest

from likewise.stubs import SERVICES
from likewise_runtime.rpc.directions import LEVELS, may_call

ROOT = Path(__file__).parent.parent
# What the context's own readers call.
READERS = {
    "require_catalog": "catalog",
    "items": "catalog",
    "encoders": "embedding",
    "features": "embedding",
    "embed": "embedding",
    "vectors": "search",
}


def callees(service: str) -> set[str]:
    paths = (ROOT / "services" / f"likewise_{service}").rglob("*.py")
    source = "".join(path.read_text() for path in paths)
    read = {READERS[name] for name in re.findall(rf"context\.({'|'.join(READERS)})\(", source)}
    return read | set(re.findall(r"\bpeers\.(\w+)", source))


def test_every_call_in_the_source_goes_down():
    calls = {(caller, callee) for caller in SERVICES for callee in callees(caller)}
    assert {("embedding", "catalog"), ("training", "triplets")} <= calls
    assert [call for call in calls if not may_call(*call)] == []


def test_a_running_service_has_no_stub_of_any_that_is_not_below_it(system):
    for caller, callee in product(SERVICES, SERVICES):
        peers = system.contexts[caller].peers
        if may_call(caller, callee):
            assert getattr(peers, callee) and not may_call(callee, caller)
        else:
            with pytest.raises(RuntimeError, match=f"{caller} may not call {callee}"):
                getattr(peers, callee)


def test_the_architecture_page_draws_these_levels():
    page = (ROOT / "docs" / "architecture.md").read_text()
    drawing = re.search(r"## Calls\n.*?```text\n(.*?)```", page, re.DOTALL)[1]
    names = "|".join(service for level in LEVELS for service in level)
    drawn = [tuple(re.findall(names, line.split("   ")[0])) for line in drawing.splitlines()]
    assert tuple(filter(None, drawn)) == LEVELS
