from types import SimpleNamespace

import psutil
import pytest

from somrbf import InputError
from somrbf.core import memory

GB = 10**9
UNLIMITED_V1 = 9223372036854771712


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A host with 64 GB free, and a process of 1 GB in the given control groups."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=64 * GB))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=GB))
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)

    def set_up(own, limits):
        for name, content in {"cgroup": own, **limits}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return set_up


@pytest.mark.parametrize(
    ("own", "limits"),
    [
        ("0::/", {"memory.max": 4 * GB}),
        ("0::/system.slice/a.service", {"system.slice/a.service/memory.max": 4 * GB}),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 4 * GB, "memory.max": 8 * GB}),
        (
            "5:cpu:/other\n4:memory:/slurm/job\n0::/",
            {
                "memory/memory.limit_in_bytes": UNLIMITED_V1,
                "memory/slurm/job/memory.limit_in_bytes": 4 * GB,
                "memory/other/memory.limit_in_bytes": 2 * GB,
            },
        ),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 4 * GB}),
    ],
    ids=["container", "systemd", "Slurm", "Slurm on v1", "container on v1"],
)
def test_the_tightest_limit_above_the_process_counts(machine, own, limits):
    machine(own, limits)
    memory.require_memory(3 * GB, "A fit", "")
    with pytest.raises(InputError, match=r"needs 3.5 GB of memory, but 3.0 GB is free"):
        memory.require_memory(3.5 * GB, "A fit", "")


def test_without_a_limit_the_hosts_free_memory_counts(machine):
    assert memory.available_memory() == 64 * GB
    machine("0::/a", {"a/memory.max": "max", "b/memory.max": GB})
    assert memory.available_memory() == 64 * GB
