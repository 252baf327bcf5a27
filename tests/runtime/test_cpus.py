import pytest

from likewise_runtime.compute import cpus


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "20000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({"cpu.max": ""}, None),
        ({}, None),
    ],
)
def test_the_limit_of_a_control_group(tmp_path, files, limit):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert cpus.cpu_limit(tmp_path) == limit


def test_threads_follow_the_limit_unless_they_are_set(tmp_path, monkeypatch):
    (tmp_path / "cpu.max").write_text("100000 100000\n")
    monkeypatch.setattr(cpus, "_CGROUP", tmp_path)
    monkeypatch.setattr(cpus.os, "environ", {"OMP_NUM_THREADS": "7"})
    cpus.limit_threads()
    assert cpus.usable_cpus() == 7
    cpus.os.environ.clear()
    cpus.limit_threads()
    assert cpus.os.environ == {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
