"""What the tests on this host's own cgroups share."""

import pytest

from harness import Daemon, hierarchies, require_root
from harness.disks import new_loop_device

OOM = "container_oom_events_total"
CPU = "container_cpu_usage_seconds_total"
REFUSED = "container_pids_events_max_total"
MIB = 2**20


def daemon_for(cgroups, *flags, **options):
    return Daemon(cgroups.include_flag, "--no-collector.perf", *flags, **options)


def require_unified():
    if not any(hierarchy.version == 2 for hierarchy in hierarchies()):
        pytest.skip("needs the v2 hierarchy")


@pytest.fixture(name="loop_device")
def loop_device_fixture(tmp_path):
    require_root()
    (tmp_path / "disk").write_bytes(bytes(MIB))
    with new_loop_device(tmp_path / "disk") as device:
        yield device or pytest.skip("needs loop devices")
