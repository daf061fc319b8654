import sys

import gymnasium
import numpy as np
import psutil
import pytest

from yaniv_env import Engine, YanivError, ram

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs rlimits")
GB = 10**9


def test_too_many_tables_are_refused_with_the_memory_needed(monkeypatch):
    monkeypatch.setattr(ram, "free_memory", lambda: 6 * GB)
    with pytest.raises(YanivError, match=r"10,000,000 tables .* 2\d\.\d GB .* 6\.0 GB is free"):
        Engine(tables=10**7)


def test_environments_count_their_observations_too(monkeypatch):
    monkeypatch.setattr(ram, "free_memory", lambda: GB)
    with pytest.raises(YanivError, match=r"100,000 environments .* 3\.\d GB.*num_envs"):
        gymnasium.make_vec("yaniv_env:Yaniv-v0", 100_000, players=8)


@pytest.mark.parametrize("method", ["fork", "view", "observe", "state"])
def test_a_result_that_cannot_fit_is_refused_as_a_memory_error_too(method, monkeypatch):
    monkeypatch.setattr(ram, "free_memory", lambda: GB // 10)
    with pytest.raises(MemoryError, match=r"of 1,000,000 tables .* 100 MB is free"):
        getattr(Engine(), method)(np.zeros(10**6, np.int64))


@linux
@pytest.mark.parametrize(("kind", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_ulimit_binds_this_process_but_not_the_sum_of_its_children(kind, used):
    import resource

    kind, taken = getattr(resource, kind), getattr(psutil.Process().memory_info(), used)
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (taken + GB // 5, before[1]))
    try:
        own, shared = ram.free_memory(), ram.free_memory(for_children=True)
    finally:
        resource.setrlimit(kind, before)
    assert own == pytest.approx(GB // 5, rel=0.1)
    assert shared > GB // 4


@pytest.mark.parametrize(
    ("line", "root", "file", "unlimited"),
    [
        ("0::/slurm/job/step", "", "memory.max", "max"),
        ("4:memory:/slurm/job/step", "memory", "memory.limit_in_bytes", 2**63 - 4096),
    ],
)
def test_the_tightest_cgroup_binds(tmp_path, monkeypatch, line, root, file, unlimited):
    (own := tmp_path / "cgroup").write_text(f"1:cpu:/\n{line}\n")
    (step := tmp_path / root / "slurm" / "job" / "step").mkdir(parents=True)
    (step / file).write_text(f"{unlimited}\n")
    (step.parent / file).write_text(f"{psutil.Process().memory_info().rss + GB // 5}\n")
    monkeypatch.setattr(ram, "_OWN_GROUPS", own)
    monkeypatch.setattr(ram, "_GROUPS", tmp_path)
    assert ram.free_memory() == pytest.approx(GB // 5, rel=0.1)
