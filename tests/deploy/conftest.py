import pytest

from likewise_cli.cluster.local import scratch_folder
from likewise_domain.pretrained import model_folder
from likewise_runtime.settings import Settings
from tests.deploy.chart import FLAVOURS, Release, values_of
from tests.deploy.local_release import LocalRelease


@pytest.fixture(scope="session", params=FLAVOURS)
def release(request):
    return Release(values_of(request.param))


@pytest.fixture(scope="module")
def deployed():
    """The default release, running. There is no Qdrant server here, so search runs on Edge."""
    model_folder(Settings().backbone)
    values = {
        "qdrant": {"mode": "edge"},
        "modelCache": {"offline": True, "existingClaim": "models"},
        "monitoring": {
            part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")
        },
    }
    with scratch_folder() as folder, LocalRelease(Release(values), folder).started() as started:
        yield started
