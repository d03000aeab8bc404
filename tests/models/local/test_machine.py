import pytest

from agentkernel.models.local import machine

VERSION_2 = {
    "own": "0::/pod/kernel",
    "pod/kernel/memory.max": "max",
    "pod/memory.max": "3000",
    "pod/memory.stat": "anon 1000\nfile 1900",
    "pod/cpu.max": "50000 100000",
}
VERSION_1 = {
    "own": "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc",
    "memory/memory.limit_in_bytes": "3000",
    "memory/memory.stat": "total_cache 1900\ntotal_rss 1000",
    "cpu,cpuacct/cpu.cfs_quota_us": "100000",
    "cpu,cpuacct/cpu.cfs_period_us": "100000",
}


@pytest.mark.parametrize("layout", [VERSION_1, VERSION_2])
def test_a_containers_limits_count(layout, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    assert machine.free_memory() > 1e6
    for name, content in layout.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert (machine.free_memory(), machine.cores()) == (2000, 1)
