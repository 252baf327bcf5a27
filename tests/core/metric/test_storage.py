import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save

from likewise_core.metric import backbone_metric, dump_metric, fit_metric, load_metric
from tests.core.catalogs import answers_by, make_catalog


@pytest.mark.parametrize("items", [40, 400])
def test_a_stored_metric_gives_the_same_vectors(items):
    catalog = make_catalog(items)
    metric = fit_metric(catalog.features, answers_by(catalog.colour, 50))
    loaded = load_metric(dump_metric(metric))
    assert (loaded.inputs, loaded.dimension) == (metric.inputs, metric.dimension)
    assert loaded.block_weights == metric.block_weights
    assert np.array_equal(loaded.transform(catalog.features), metric.transform(catalog.features))


def test_version_0_is_the_token():
    features = make_catalog(5).features
    metric = load_metric(dump_metric(backbone_metric(48)))
    assert metric.dimension == 48
    assert np.array_equal(metric.transform(features), features["token"])


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "not a safetensors"), (save({"x": np.ones(1)}), "names no method")]
)
def test_other_files_are_refused(data, cause):
    with pytest.raises(ValueError, match=cause):
        load_metric(data)


def test_loading_needs_no_torch():
    code = (
        "import sys, likewise_core.metric as m; m.load_metric(m.dump_metric(m.backbone_metric()));"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
