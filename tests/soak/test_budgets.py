"""The CPU time, watches and accounts that no workload may use up. They print their figures."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

import pytest

from harness import Daemon, binary
from harness.backends import require_backend
from harness.invariants import errors
from harness.plain_host import cgroup_ids
from harness.polling import wait_until
from harness.usage import cpu_seconds, inotify_marks, inotify_watches, is_sanitized
from storms import STORMS, make_and_remove_containers, raging

STORM_SECONDS = 30 if os.environ.get("CGMETER_SOAK") == "full" else 2
BURST_SECONDS = 0.2  # for both kinds of storm
MIB = 1 << 20


def with_watch_limit(limit):
    return ["unshare", "--user", "--map-root-user", "sh", "-c",
            f'echo {limit} >/proc/sys/user/max_inotify_watches && exec "$@"', "-"]


def is_watched(daemon, cgroup):
    status = cgroup.directory("perf_event").stat()
    device = os.major(status.st_dev) << 20 | os.minor(status.st_dev)
    return f" ino:{status.st_ino:x} sdev:{device:x} " in inotify_marks(daemon.pid)


def daemon_beside(cgroups, noisy, selected):
    flags = [cgroups.include_flag, "--perf.backend=cgroup", "--perf.events=page-faults"]
    if not selected:
        flags.append(f"--cgroup.exclude={noisy.id}(/.*)?")
    return Daemon(*flags)


def assert_it_delays_nobody(daemon, noisy, quiet):
    """Only the storm is muted, and a job beside it is found without a scrape."""
    assert all(noisy.id in line for line in daemon.log.splitlines() if "too often" in line)
    job = quiet.child("job")
    daemon.wait_for(lambda: is_watched(daemon, job), "the job's discovery")
    assert job.id in cgroup_ids(daemon.scrape())


@pytest.mark.parametrize("selected", [True, False], ids=["selected", "excluded"])
@pytest.mark.parametrize("storm", STORMS, ids=lambda storm: storm.__name__)
def test_a_storm_gets_a_twentieth_of_a_core_and_delays_nobody(cgroups, storm, selected):
    noisy, quiet = cgroups.child("noisy"), cgroups.child("quiet")
    with daemon_beside(cgroups, noisy, selected) as daemon, raging(storm, noisy):
        time.sleep(1)  # for it to make its cgroups
        began, before = time.monotonic(), cpu_seconds(daemon.pid)
        time.sleep(STORM_SECONDS)
        used, elapsed = cpu_seconds(daemon.pid) - before, time.monotonic() - began
        print(f"\n{storm.__name__}: {100 * used / elapsed:.1f}% of a core")
        assert used < BURST_SECONDS + 0.05 * elapsed or is_sanitized(daemon.pid)
        assert_it_delays_nobody(daemon, noisy, quiet)


@pytest.mark.parametrize("selected", [True, False], ids=["selected", "excluded"])
def test_a_storm_of_containers_delays_nobody(cgroups, selected):
    noisy, quiet = cgroups.child("noisy"), cgroups.child("quiet")
    with daemon_beside(cgroups, noisy, selected) as daemon:
        with raging(make_and_remove_containers, noisy):
            time.sleep(1 + STORM_SECONDS)
            assert_it_delays_nobody(daemon, noisy, quiet)


@pytest.mark.parametrize("storms", [[make_and_remove_containers],
                                    [make_and_remove_containers, *STORMS]],
                         ids=["containers", "all"])
def test_storms_of_names_get_a_twentieth_of_a_core_in_all(cgroups, storms):
    """Catching up with a released subtree is one piece of work, which is paid for afterwards. So
    the run may end with its dearest piece unpaid, and that may span two samples."""
    with contextlib.ExitStack() as stack:
        daemon = stack.enter_context(Daemon(cgroups.include_flag))
        for storm in storms:
            stack.enter_context(raging(storm, cgroups.child(storm.__name__)))
        time.sleep(3)  # for them to make their cgroups
        began, totals = time.monotonic(), [cpu_seconds(daemon.pid)]
        for _ in range(10 * STORM_SECONDS):
            time.sleep(1)
            totals.append(cpu_seconds(daemon.pid))
        used, elapsed = totals[-1] - totals[0], time.monotonic() - began
        dearest = max(after - before for before, after in zip(totals, totals[2:]))
        print(f"\n{len(storms)} storms: {100 * used / elapsed:.1f}% of a core, "
              f"and {dearest:.2f} s in two seconds")
        assert used - dearest < BURST_SECONDS + 0.05 * elapsed or is_sanitized(daemon.pid)


def test_a_muted_cgroup_is_still_right_in_every_scrape(cgroups):
    noisy = cgroups.child("noisy")
    limit = noisy.file("memory.max") or noisy.file("memory.limit_in_bytes")
    with Daemon(cgroups.include_flag) as daemon:
        for storm in STORMS[2:4]:
            with raging(storm, noisy):
                muted = errors(daemon.scrape()).get("storm", 0)
                daemon.scrape_until(lambda s: errors(s).get("storm", 0) > muted, "a storm")
                for size in range(500, 510):
                    limit.write_text(str(size * MIB))
                    child = noisy.child(f"{storm.__name__}-{size}")
                    scrape = daemon.scrape()
                    assert child.id in cgroup_ids(scrape)
                    assert scrape.value("container_spec_memory_limit_bytes",
                                        id=noisy.id) == size * MIB
        daemon.wait_for(lambda: is_watched(daemon, child), "the calm")


@pytest.mark.parametrize("selected", [True, False], ids=["selected", "excluded"])
def test_most_inotify_watches_are_left_to_others(cgroups, selected):
    for number in range(300):
        cgroups.child(f"{number}.service")
    flags = [cgroups.include_flag if selected else "--cgroup.include=/", "--no-collector.perf"]
    with Daemon(*flags) as daemon:
        tracked = daemon.scrape().value("cgmeter_cgroups_tracked")
        others = tracked - 300
        assert inotify_watches(daemon.pid) <= (4 if selected else 2) * 300 + 10 * others
    with Daemon(*flags, prefix=with_watch_limit(400)) as daemon:
        newcomer = cgroups.child("299.service/new")
        assert (newcomer.id in cgroup_ids(daemon.scrape())) == selected
        assert 0 < inotify_watches(daemon.pid) <= 100
        assert "a quarter of the limit" in daemon.log


def test_selected_cgroups_may_use_the_whole_budget_of_watches(cgroups):
    flags = [cgroups.include_flag, "--cgroup.exclude=.*/hidden", "--no-collector.perf"]
    with Daemon(*flags) as daemon:
        budget = inotify_watches(daemon.pid) + 400
    with Daemon(*flags, prefix=with_watch_limit(4 * budget)) as daemon:
        number = 0
        while inotify_watches(daemon.pid) < budget - 30:  # past the share of the unselected
            child = cgroups.child(f"{number}.service")
            daemon.wait_for(lambda: is_watched(daemon, child), "its watch")
            number += 1
        hidden = cgroups.child("hidden")
        assert hidden.id not in cgroup_ids(daemon.scrape()) and not is_watched(daemon, hidden)
        assert hidden.child("inside").id in cgroup_ids(daemon.scrape())
        assert "discovery" not in errors(daemon.scrape())


@pytest.mark.parametrize("selected", [True, False], ids=["selected", "excluded"])
@pytest.mark.parametrize("flood_first", [True, False], ids=["before the daemon", "after"])
def test_empty_units_leave_the_accounts_to_those_that_run(cgroups, selected, flood_first):
    def flood():
        for number in range(300):
            tenant.child(f"x{number}.service")

    def waits(scrape, cgroup):
        return scrape.total("container_cpu_wait_seconds_total", id=cgroup.id)

    def start(name):
        cgroup = cgroups.child(name)
        for _ in range(2):
            cgroup.spawn("taskset", "1", "sh", "-c", "while :; do :; done")
        return cgroup

    require_backend("bpf")
    tenant = cgroups.child("tenant.slice")
    flags = [] if selected else [f"--cgroup.exclude={tenant.id}/.*"]
    if flood_first:
        flood()
    with Daemon(cgroups.include_flag, "--contention.max-workloads=100", *flags) as daemon:
        earlier = start("earlier.service")
        before = daemon.scrape_until(lambda s: waits(s, earlier) > 0, "the first one's waits")
        flood()
        later = start(f"docker-{'a' * 64}.scope")
        after = daemon.scrape_until(lambda s: waits(s, later) > 0, "the later one's waits")
    assert waits(after, earlier) > waits(before, earlier)
    assert "bpf_map_full" not in errors(after)


def test_a_child_in_one_hierarchy_alone_is_found(cgroups):
    leaf = cgroups.child("leaf")
    with Daemon(cgroups.include_flag) as daemon:
        (leaf.directory("pids") / "only-here").mkdir()
        daemon.scrape_until(lambda s: f"{leaf.id}/only-here" in cgroup_ids(s), "the child")
        (leaf.directory("blkio") / "second").mkdir()
        assert f"{leaf.id}/second" in cgroup_ids(daemon.scrape())


def test_a_killed_stat_leaves_no_cgroup(cgroups):
    home = cgroups.child("home")
    stat = home.spawn(binary(), "stat", "--", "sh", "-c", "echo $$; exec cat",
                      stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    command = int(stat.stdout.readline())

    def left():
        return [path for top in home.directories() for path in top.glob("cgmeter-stat-*")]

    assert left()
    stat.kill()
    wait_until(lambda: not left(), "the cgroup's removal")
    assert "cgmeter-stat" not in Path(f"/proc/{command}/cgroup").read_text()
    stat.communicate()
