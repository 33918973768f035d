"""Limits and workloads for tests on this host's own cgroups."""

import signal
import sys
from pathlib import Path

import pytest

from harness import Daemon, hierarchies, require_root
from harness.disks import new_loop_device

OOM = "container_oom_events_total"
CPU = "container_cpu_usage_seconds_total"
REFUSED = "container_pids_events_max_total"
MIB = 2**20
FORK = """
import os, sys
for _ in range(int(sys.argv[1])):
    try:
        os.fork()
    except BlockingIOError:
        pass"""


def daemon_for(cgroups, *flags, **options):
    return Daemon(cgroups.include_flag, "--no-collector.perf", *flags, **options)


def write_either(cgroup, settings):
    """Writes the first of the files that this host has: v1's or v2's."""
    for name, value in settings.items():
        if path := cgroup.file(name):
            return path.write_text(str(value))
    pytest.skip(f"needs one of {', '.join(settings)}")


def limit_memory(cgroup, size):
    write_either(cgroup, {"memory.limit_in_bytes": size, "memory.max": size})
    for name, value in {"memory.swappiness": 0, "memory.swap.max": 0}.items():
        if path := cgroup.file(name):
            path.write_text(str(value))


def have_one_killed(cgroup):
    hog = cgroup.spawn("dd", "if=/dev/zero", "of=/dev/null", "bs=256M", "count=1")
    assert hog.wait(60) == -signal.SIGKILL


def have_forks_refused(cgroup, times):
    write_either(cgroup, {"pids.max": 1})
    cgroup.run(sys.executable, "-c", FORK, times)


def require_unified():
    if not any(hierarchy.version == 2 for hierarchy in hierarchies()):
        pytest.skip("needs the v2 hierarchy")


def count_io_on(cgroup, device):
    """v1 counts only on devices that have a limit."""
    number = Path("/sys/block", Path(device).name, "dev").read_text().strip()
    write_either(cgroup, {"blkio.throttle.read_bps_device": f"{number} {2**40}",
                          "io.max": f"{number} rbps=max"})


@pytest.fixture(name="loop_device")
def loop_device_fixture(tmp_path):
    require_root()
    (tmp_path / "disk").write_bytes(bytes(MIB))
    with new_loop_device(tmp_path / "disk") as device:
        yield device or pytest.skip("needs loop devices")
