"""Limits on a test's cgroups, on cgroup v1 or v2, and processes that run into them."""

import signal
import subprocess
import sys
from pathlib import Path

_CPU_PERIOD_MICROSECONDS = 100_000  # the kernel's default
_FORK = """
import os, sys
for _ in range(int(sys.argv[1])):
    try:
        os.fork()
    except BlockingIOError:
        pass"""


def limit_cpu(cgroup, cpus):
    quota = round(cpus * _CPU_PERIOD_MICROSECONDS)
    cgroup.write({"cpu.cfs_quota_us": quota, "cpu.max": quota})


def limit_memory(cgroup, size):
    """In bytes. The cgroup gets no swap either, on a host that has any."""
    cgroup.write({"memory.limit_in_bytes": size, "memory.max": size})
    if no_swap := cgroup.file("memory.swappiness") or cgroup.file("memory.swap.max"):
        no_swap.write_text("0")


def count_io_on(cgroup, device):
    """Cgroup v1 counts block I/O only on devices that have had a limit."""
    number = Path("/sys/block", Path(device).name, "dev").read_text().strip()
    cgroup.write({"blkio.throttle.read_bps_device": f"{number} {2**40}",
                  "io.max": f"{number} rbps=max"})


def have_one_killed(cgroup):
    """The cgroup, or one above it, must have a memory limit below 256 MiB."""
    hog = cgroup.spawn("dd", "if=/dev/zero", "of=/dev/null", "bs=256M", "count=1",
                       stderr=subprocess.DEVNULL)
    assert hog.wait(60) == -signal.SIGKILL


def have_forks_refused(cgroup, times):
    """Leaves the cgroup with a pids.max of 1."""
    cgroup.write({"pids.max": 1})
    cgroup.run(sys.executable, "-c", _FORK, times)
