import pytest

from likewise_cli.cluster.local import scratch_folder
from likewise_embedding.models.registry import describe
from likewise_runtime.settings import Settings
from tests.cluster.fixtures import SMALL_WORD_MODEL
from tests.deploy.chart import FLAVOURS, Release, values_of
from tests.deploy.local_release import LocalRelease


@pytest.fixture(scope="module", params=FLAVOURS)
def release(request):
    return Release(values_of(request.param))


@pytest.fixture(scope="module")
def deployed():
    """The default release, running. There is no Qdrant server here, so search runs on Edge."""
    # The release is offline, so its models have to be in the cache.
    describe("photo", Settings().backbone)
    describe("words", SMALL_WORD_MODEL)
    values = {
        "settings": {"word_model": SMALL_WORD_MODEL},
        "qdrant": {"mode": "edge"},
        "modelCache": {"offline": True, "existingClaim": "models"},
        "monitoring": {
            part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")
        },
    }
    with scratch_folder() as folder, LocalRelease(Release(values), folder).started() as started:
        yield started
