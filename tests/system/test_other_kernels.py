"""Kernels that were built or booted otherwise than this one."""

import re

import pytest

from harness import run_cgmeter
from harness.btf import KernelTypes
from harness.invariants import errors
from real_cgroups import daemon_for

PRESSURE = "container_pressure_cpu_waiting_seconds_total"


@pytest.fixture
def contended(cgroups):
    """Enough cgroups for BPF to be trusted. The last has waited for a CPU, and is at rest."""
    unified = cgroups.directory("cgroup")
    if not unified or not (unified / "cpu.pressure").exists():
        pytest.skip("needs pressure stall information")
    *_, last = [cgroups.child(f"{number:02}.service") for number in range(20)]
    last.run("taskset", "1", "sh", "-c",
             "timeout 0.3 yes >/dev/null & timeout 0.3 yes >/dev/null; wait")
    return last


def read_by_bpf(cgroups, prefix):
    output = run_cgmeter("check", cgroups.include_flag, "--no-collector.perf", prefix=prefix).stdout
    return re.search("BPF reads (.*)", output)[1].split(", ")


@pytest.mark.parametrize("rows", [None, 2], ids=["one dimension", "two dimensions"])
def test_bpf_reads_pressure_whatever_the_shape_of_the_array(cgroups, contended, tmp_path, rows):
    types = KernelTypes()
    types.reshape("psi_group", "total", rows)
    prefix = types.prefix(tmp_path)
    assert "pressure" in read_by_bpf(cgroups, prefix)
    with daemon_for(cgroups, prefix=prefix) as daemon:
        daemon.scrape()
        scrape = daemon.scrape()
    pressure = (contended.directory("cgroup") / "cpu.pressure").read_text()
    total = int(re.search(r"total=(\d+)", pressure)[1])
    assert scrape.value(PRESSURE, id=contended.id) == pytest.approx(total / 1e6, abs=1e-5)
    assert total > 0 and not errors(scrape)


def test_check_lists_no_figure_that_bpf_cannot_read(cgroups, contended, tmp_path):
    types = KernelTypes()
    types.hide("psi_group", "total")
    prefix = types.prefix(tmp_path)
    assert "pressure" not in read_by_bpf(cgroups, prefix)
    with daemon_for(cgroups, prefix=prefix) as daemon:
        assert daemon.scrape().value(PRESSURE, id=contended.id) > 0


def test_waits_are_followed_without_cfs_bandwidth(cgroups, tmp_path):
    types = KernelTypes()
    types.hide("cfs_rq", "runtime_enabled", "throttled", "throttle_count", "throttled_clock",
               "throttled_limbo_list", "throttled_list")
    types.hide("task_struct", "throttled", "throttle_node")
    types.hide("task_group", "cfs_bandwidth")
    output = run_cgmeter("check", cgroups.include_flag, prefix=types.prefix(tmp_path)).stdout
    assert "BPF follows it for contention" in output
    assert "BPF takes their final counts" in output
