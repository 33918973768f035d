"""The remedy in a container that SELinux confines.

No policy is loaded. A file stands in for the process's label, and the refusals come from a lack of
capabilities.
"""

import re
from pathlib import Path

import pytest

from harness import Daemon, require_root, run_cgmeter
from harness.fixture_host import DOCKER_ID, FixtureHost

CONTAINER = "system_u:system_r:container_t:s0:c12,c34\0"
REMEDY = "SELinux confines cgmeter as container_t.* label=disable.* selinux=true.* openshift=true"
NO_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def check(*flags, prefix):
    """Each finding and its fix on one line."""
    output = run_cgmeter("check", "--web.listen-address=127.0.0.1:0", *flags, prefix=prefix).stdout
    return re.sub(" +", " ", output).replace("\n fix:", " fix:")


def test_refused_counters_and_bpf_are_put_down_to_it(tmp_path, cgroups):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("this host lets everyone count")
    (tmp_path / "label").write_text(CONTAINER)
    confined = ["unshare", "--mount", "sh", "-ec",
                'mount --bind "$0" /proc/$$/attr/current; exec "$@"', tmp_path / "label",
                *NO_CAPABILITIES]
    with Daemon(cgroups.include_flag, prefix=confined) as daemon:
        log = daemon.log
    checked = check(cgroups.include_flag, prefix=confined)
    events = run_cgmeter("events", prefix=confined).stderr
    for output, refusals in ((log, ["not counting cpu-clock", "no series of contention"]),
                             (checked, ["WARN events not counting cpu-clock", "WARN scheduler",
                                        "note bpf"]),
                             (events, ["no permission to count"])):
        for refusal in refusals:
            assert re.search(f"{refusal}.*{REMEDY}", output), output
        assert "sysAdmin" not in output


@pytest.mark.parametrize("label, enforce, blamed", [
    (CONTAINER, None, True),
    (CONTAINER, "1", True),
    (CONTAINER, "0", False),
    ("system_u:system_r:spc_t:s0\0", "1", False),
    ("unconfined_u:system_r:container_runtime_t:s0\0", "1", False),
    ("docker-default (enforce)\n", None, False)])
def test_unreadable_names_are_put_down_to_it_only_where_it_confines(tmp_path, label, enforce,
                                                                    blamed):
    require_root()
    host = FixtureHost(tmp_path, "v2")
    host.write({"proc/self/attr/current": label})
    if enforce:
        host.write({"sys/fs/selinux/enforce": enforce})
    (tmp_path / "var/lib/docker/containers" / DOCKER_ID).chmod(0)
    with host.daemon(prefix=NO_CAPABILITIES) as daemon:
        logged = daemon.wait_for(lambda: re.search(".*config.v2.json.*", daemon.log), "the refusal")
    checked = re.search("WARN runtimes no name.*",
                        check(f"--path.rootfs={tmp_path}", "--no-collector.perf",
                              prefix=NO_CAPABILITIES))
    assert [bool(re.search(REMEDY, line[0])) for line in (logged, checked)] == [blamed, blamed]
