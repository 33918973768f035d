"""The collectors on this host's own cgroups."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import Daemon, hierarchies
from harness.manual import TOP
from harness.limits import count_io_on, have_one_killed, limit_cpu, limit_memory
from real_cgroups import MIB, OOM, daemon_for
SPIN = "while :; do :; done"


def test_memory_follows_the_workload_and_a_changed_limit(cgroups):
    job = cgroups.child("job")
    with daemon_for(cgroups) as daemon:
        limit_memory(job, 256 * MIB)
        holder = job.spawn(sys.executable, "-c", "x = b'x' * 2**26; print(flush=True); input()",
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        holder.stdout.readline()
        scrape = daemon.scrape_until(
            lambda s: s.value("container_memory_rss", id=job.id) >= 64 * MIB, "the memory")
        assert 64 * MIB <= scrape.value("container_memory_working_set_bytes", id=job.id) < 128 * MIB
        assert scrape.value("container_spec_memory_limit_bytes", id=job.id) == 256 * MIB
        assert scrape.value("container_spec_memory_limit_bytes", id=cgroups.id) == 0
        limit_memory(job, 200 * MIB)
        assert daemon.scrape().value("container_spec_memory_limit_bytes", id=job.id) == 200 * MIB


def test_unreclaimable_memory_has_the_heap_and_tmpfs_but_no_page_cache(cgroups):
    """The job keeps its file in use, as a host with proactive reclaim drops idle pages."""
    job = cgroups.child("job")
    script = """
import os, sys, tempfile
heap = b'x' * 2**25
shared = os.memfd_create('shared')
with tempfile.TemporaryFile(dir=sys.argv[1]) as cached:
    for _ in range(32):
        os.write(shared, bytes(2**20))
        os.write(cached.fileno(), bytes(2**22))
    print(flush=True)
    while True:
        for mebibyte in range(128):
            os.pread(cached.fileno(), 2**20, mebibyte << 20)"""
    with daemon_for(cgroups) as daemon:
        job.spawn(sys.executable, "-c", script, TOP, stdout=subprocess.PIPE).stdout.readline()
        scrape = daemon.scrape_until(
            lambda s: s.value("container_memory_cache", id=job.id) >= 158 * MIB, "the cache")
    assert 62 * MIB <= scrape.value("container_memory_unreclaimable_bytes", id=job.id) < 90 * MIB


def test_throttling_comes_and_goes_with_the_quota(cgroups):
    job = cgroups.child("job")
    throttled = "container_cpu_cfs_throttled_periods_total"
    with daemon_for(cgroups) as daemon:
        scrape = daemon.scrape()
        assert scrape.value("container_cpu_usage_seconds_total", id=job.id, cpu="total") == 0
        assert not scrape.select(throttled)
        limit_cpu(job, 0.02)
        spinner = job.spawn("sh", "-c", SPIN)
        scrape = daemon.scrape_until(lambda s: s.value(throttled, id=job.id) >= 2, "throttling")
        spinner.kill()
        assert scrape.value("container_spec_cpu_quota", id=job.id) == 2000
        assert scrape.value("container_cpu_cfs_throttled_seconds_total", id=job.id) > 0
        job.write({"cpu.cfs_quota_us": -1, "cpu.max": "max"})
        assert not daemon.scrape().select(throttled)


def test_block_io_is_counted_under_the_name_of_a_loop_device(loop_device, cgroups):
    job = cgroups.child("job")
    count_io_on(job, loop_device)
    with daemon_for(cgroups) as daemon:
        job.run("dd", f"of={loop_device}", "if=/dev/zero", "oflag=direct", "bs=4096", "count=25")
        scrape = daemon.scrape()
    assert scrape.value("container_fs_writes_bytes_total", id=job.id, device=loop_device) == 102400
    assert scrape.value("container_fs_writes_total", id=cgroups.id, device=loop_device) == 25


def test_a_list_of_threads_that_is_longer_than_a_page_is_read_whole(cgroups):
    job = cgroups.child("job")
    script = ("import threading, time; threading.stack_size(2**18)\n"
              "for _ in range(1500): threading.Thread(target=time.sleep, args=[600]).start()\n"
              "print(flush=True)")
    with daemon_for(cgroups) as daemon:
        assert daemon.scrape().total("container_tasks_state", id=job.id) == 0
        assert job.spawn(sys.executable, "-c", script, stdout=subprocess.PIPE).stdout.readline()
        assert daemon.scrape().total("container_tasks_state", id=job.id) == 1501


def test_a_removed_cgroups_gauges_leave_the_next_scrape_and_its_time_stays_in_the_parent(cgroups):
    with daemon_for(cgroups) as daemon:
        job = cgroups.child("job")
        job.run("true")
        used = daemon.scrape().value("container_cpu_usage_seconds_total", id=job.id)
        job.remove()
        scrape = daemon.scrape()
    assert {sample.name for sample in scrape.samples if sample.labels.get("id") == job.id
            and scrape.families[sample.name].type == "gauge"} <= {
                "container_last_seen", "container_memory_max_usage_bytes"}
    assert scrape.value("container_cpu_usage_seconds_total", id=cgroups.id) >= used > 0


def test_oom_kills_are_the_cgroups_own_and_outlive_it(cgroups):
    job = cgroups.child("job")
    limit_memory(job, 16 * MIB)
    with daemon_for(cgroups) as daemon:
        assert daemon.scrape().value(OOM, id=job.id) == 0
        have_one_killed(job)
        assert daemon.scrape().value(OOM, id=job.id) == 1
        have_one_killed(job)
        job.remove()
        scrape = daemon.scrape_until(lambda s: s.total(OOM) > 1, "the second kill")
    assert {s.labels["id"]: s.value for s in scrape.select(OOM)} == {cgroups.id: 0, job.id: 2}


def lose_a_kill(daemon, job):
    """Has the job killed and removed while the daemon stands still. Returns the job's count."""
    limit_memory(job, 16 * MIB)
    before = daemon.scrape().total(OOM)
    with daemon.stopped():
        have_one_killed(job)
        job.remove()
    return daemon.scrape_until(lambda s: s.total(OOM) > before, "the kill").total(OOM, id=job.id)


def test_a_kill_is_counted_when_the_daemon_loses_the_race_with_the_removal(cgroups):
    # On v1 the kill rightly goes to the root if a stranger's cgroup is removed in the same moment.
    with Daemon(f"--cgroup.include=/|{cgroups.id}(/.*)?", "--no-collector.perf") as daemon:
        assert any(lose_a_kill(daemon, cgroups.child(f"job{i}")) == 1 for i in range(5))


class Container:
    """A process with threads and a network of its own, that Docker's state files describe."""

    def __init__(self, cgroups, docker_root):
        container_id = "c0" * 32
        self.cgroup = cgroups.child(f"docker/{container_id}")
        self.process = self.cgroup.spawn("unshare", "--net", sys.executable, "-c", """
import socket, subprocess, threading, time
subprocess.run("ip link set lo name net0; ip link set net0 up", shell=True, check=True)
listener = socket.create_server(("127.0.0.1", 0))
socket.socket(type=socket.SOCK_DGRAM).sendto(b"x" * 1000, ("127.0.0.1", 9))
for _ in range(2):
    threading.Thread(target=time.sleep, args=[600]).start()
print(flush=True)
time.sleep(600)""", stdout=subprocess.PIPE)
        assert self.process.stdout.readline()
        state = docker_root / "containers" / container_id / "config.v2.json"
        state.parent.mkdir(parents=True)
        state.write_text(json.dumps({"Name": "/web", "State": {"Pid": self.process.pid}}))


def inside(home, namespaces):
    """A prefix that runs the daemon in the cgroup `home`, and in new namespaces."""
    join = "".join(f"echo 0 > {directory}/cgroup.procs; " for directory in home.directories())
    return ["sh", "-ec", join + 'exec "$@"', "-", "unshare", "--fork", *namespaces]


@pytest.mark.parametrize("namespaces", [[], ["--pid"], ["--pid", "--cgroup"]],
                         ids=["host", "own PIDs", "own PIDs and cgroups"])
def test_tasks_and_network_with_the_hosts_proc_and_no_sys_ptrace(cgroups, tmp_path, namespaces):
    container = Container(cgroups, tmp_path)
    paused = cgroups.child("paused")
    paused.spawn("sleep", "600").send_signal(signal.SIGSTOP)
    prefix = [*inside(cgroups.child("deep/home"), namespaces), "setpriv",
              "--bounding-set=-sys_ptrace"]
    with daemon_for(cgroups, f"--runtime.docker-root={tmp_path}", "--collector.process",
                    "--collector.tcp", "--collector.schedstat", prefix=prefix) as daemon:
        scrape = daemon.scrape_until(
            lambda s: s.total("container_tasks_state", name="web", state="sleeping") == 3
            and s.total("container_tasks_state", id=paused.id, state="stopped") == 1, "the tasks")
    assert scrape.total("container_tasks_state", name="web") == 3
    assert scrape.value("container_tasks_state", id=cgroups.id, state="sleeping") == 0
    assert scrape.value("container_processes", name="web") == 1
    assert scrape.value("container_cpu_schedstat_run_seconds_total", name="web") > 0
    assert scrape.value("container_network_tcp_usage_total", name="web", tcp_state="listen") == 1
    counters = Path(f"/proc/{container.process.pid}/net/dev").read_text()
    received = int(re.search(r"net0: *(\d+)", counters)[1])
    assert received > 1000
    assert scrape.value("container_network_receive_bytes_total", interface="net0") == received
    assert not scrape.select("container_sockets", name="web")  # only they need SYS_PTRACE
    assert scrape.total("cgmeter_errors_total") == 0


def test_without_the_hosts_proc_tasks_and_network_are_absent(cgroups, tmp_path):
    if hierarchies()[0].mount.stat().st_ino != 1:
        pytest.skip("needs the kernel's root cgroup")
    Container(cgroups, tmp_path)
    prefix = inside(cgroups.child("home"), ["--pid", "--mount-proc"])
    with Daemon(f"--cgroup.include=/|{cgroups.id}/.*", "--no-collector.perf", "--collector.process",
                f"--runtime.docker-root={tmp_path}", prefix=prefix) as daemon:
        scrape = daemon.scrape()
        assert "is not the host's" in daemon.log
    assert scrape.value("container_cpu_usage_seconds_total", name="web") > 0
    assert not scrape.select("container_tasks_state", name="web")
    assert not scrape.select("container_processes", name="web")
    assert not scrape.select("container_network_receive_bytes_total")
