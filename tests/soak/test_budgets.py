"""What no workload and no client may push up. They print their figures."""

import contextlib
import os
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness import Daemon, binary, run_cgmeter
from harness.invariants import errors
from harness.plain_host import cgroup_ids
from harness.polling import wait_until
from harness.usage import cpu_seconds, inotify_marks, inotify_watches, is_sanitized, resident_bytes
from storms import STORMS, raging

STORM_SECONDS = 30 if os.environ.get("CGMETER_SOAK") == "full" else 2
BURST_SECONDS = 0.2  # for both kinds of storm
MIB = 1 << 20


def limited_to(cgroups, mebibytes):
    """A cgroup with that memory limit, and the prefix that runs a command in it."""
    home = cgroups.child(f"home-{mebibytes}")
    limit = home.file("memory.max") or home.file("memory.limit_in_bytes")
    limit.write_text(str(mebibytes * MIB))
    return home, ["sh", "-c", f'echo 0 >{limit.parent}/cgroup.procs && exec "$@"', "-"]


def with_watch_limit(limit):
    return ["unshare", "--user", "--map-root-user", "sh", "-c",
            f'echo {limit} >/proc/sys/user/max_inotify_watches && exec "$@"', "-"]


def is_watched(daemon, cgroup):
    status = cgroup.directory("perf_event").stat()
    device = os.major(status.st_dev) << 20 | os.minor(status.st_dev)
    return f" ino:{status.st_ino:x} sdev:{device:x} " in inotify_marks(daemon.pid)


def peak_of(home):
    return int((home.file("memory.peak") or home.file("memory.max_usage_in_bytes")).read_text())


@pytest.mark.parametrize("selected", [True, False], ids=["selected", "excluded"])
@pytest.mark.parametrize("storm", STORMS, ids=lambda storm: storm.__name__)
def test_a_storm_gets_a_twentieth_of_a_core_and_delays_nobody(cgroups, storm, selected):
    noisy, quiet = cgroups.child("noisy"), cgroups.child("quiet")
    flags = [cgroups.include_flag, "--perf.backend=cgroup", "--perf.events=page-faults"]
    if not selected:
        flags.append(f"--cgroup.exclude={noisy.id}(/.*)?")
    with Daemon(*flags) as daemon, raging(storm, noisy):
        time.sleep(1)  # for it to make its cgroups
        began, before = time.monotonic(), cpu_seconds(daemon.pid)
        time.sleep(STORM_SECONDS)
        used, elapsed = cpu_seconds(daemon.pid) - before, time.monotonic() - began
        print(f"\n{storm.__name__}: {100 * used / elapsed:.1f}% of a core")
        assert used < BURST_SECONDS + 0.05 * elapsed or is_sanitized(daemon.pid)
        assert all(noisy.id in line for line in daemon.log.splitlines() if "too often" in line)

        # A job beside the storm is found without a scrape.
        job = quiet.child("job")
        daemon.wait_for(lambda: is_watched(daemon, job), "the job's discovery")
        assert job.id in cgroup_ids(daemon.scrape())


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


@pytest.mark.parametrize("flags", [[], ["--no-cgroup.bpf-reads", "--perf.backend=cgroup"]],
                         ids=["defaults", "files and descriptors"])
def test_a_thousand_cgroups_in_48_mib(cgroups, flags):
    for number in range(1000):
        cgroups.child(f"{number // 100}/{number}.service")
    _, prefix = limited_to(cgroups, 48)
    with Daemon(cgroups.include_flag, *flags, prefix=prefix) as daemon:
        for _ in range(5):
            body = daemon.get("/metrics").body
        assert body.count(b"\ncontainer_memory_usage_bytes{") == 1012
        assert "the memory limit of 48 MiB lowers --cgroup.kept-files" in daemon.log
        print(f"\n{resident_bytes(daemon.pid) / MIB:.0f} MiB resident")
    check = run_cgmeter("check", cgroups.include_flag, "--web.listen-address=127.0.0.1:0", *flags,
                        prefix=prefix)
    assert check.returncode in (0, 1) and "the memory limit of 48 MiB" in check.stdout


def test_stalled_clients_of_huge_scrapes(cgroups):
    top = cgroups.child("many").directory("perf_event")
    for number in range(2900):
        os.mkdir(f"{top}/{number}")
    events = ",".join(f"software/config=2,name=e{n}/" for n in range(64))
    home, prefix = limited_to(cgroups, 320)
    with contextlib.ExitStack() as stack:
        daemon = stack.enter_context(Daemon(cgroups.include_flag, f"--perf.events={events}",
                                            "--perf.aggregate=cpu", prefix=prefix))
        for _ in range(16):  # one after the other, so that each holds a reading of its own
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(120)
            client.connect((daemon.host, daemon.port))
            client.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n")
            assert client.recv(1)
        assert b'reason="http_cut_off"' in daemon.get("/metrics").body
        print(f"\nat most {peak_of(home) / MIB:.0f} MiB")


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
