"""Jobs that end between two scrapes, and cgroups that come back with the same labels."""

import json
import os
import sys
import time

import pytest

from harness import Prometheus, hierarchies
from harness.invariants import CounterWatch
from harness.limits import count_io_on, have_forks_refused, have_one_killed, limit_cpu, limit_memory
from real_cgroups import CPU, MIB, OOM, REFUSED, daemon_for, require_unified

CONTAINER_ID = "c1" * 32
BURN = """
import sys, time
heap = b'x' * 2**25
while time.process_time() < float(sys.argv[1]): pass"""


def burn(cgroup, seconds):
    """Returns the CPU time by getrusage."""
    process = cgroup.spawn(sys.executable, "-c", BURN, seconds)
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def describe_container(docker_root, restarts=0):
    state = docker_root / "containers" / CONTAINER_ID / "config.v2.json"
    state.parent.mkdir(parents=True, exist_ok=True)
    state.write_text(json.dumps({"Name": "/web", "RestartCount": restarts}))


def test_a_job_that_is_removed_at_once_leaves_its_final_figures(loop_device, cgroups, tmp_path):
    describe_container(tmp_path)
    with daemon_for(cgroups, f"--runtime.docker-root={tmp_path}") as daemon:
        job = cgroups.child(CONTAINER_ID)
        count_io_on(job, loop_device)
        limit_cpu(job, 0.5)
        daemon.scrape()
        with daemon.stopped():  # so that it has no chance to read the files
            job.run("dd", f"of={loop_device}", "if=/dev/zero", "oflag=direct", "bs=4096",
                    "count=25")
            used = burn(job, 1)
            job.remove()
        scrape = daemon.scrape()
    assert scrape.value(CPU, name="web") == pytest.approx(used, rel=0.02)
    assert scrape.value("container_cpu_cfs_periods_total", name="web") >= 19
    assert scrape.value("container_cpu_cfs_throttled_periods_total", name="web") > 0
    assert scrape.value("container_fs_writes_bytes_total", name="web", device=loop_device) == 102400
    assert sorted(name for name, family in scrape.families.items() if family.type == "gauge"
                  and scrape.select(name, id=job.id)) == [
                "container_last_seen", "container_memory_max_usage_bytes"]
    assert 32 * MIB < scrape.value("container_memory_max_usage_bytes", name="web") < 64 * MIB


def test_no_job_of_many_loses_its_figures(cgroups):
    used = {}
    with daemon_for(cgroups) as daemon:
        for number in range(30):
            job = cgroups.child(f"{number}.service")
            used[job.id] = burn(job, 0.05)
            job.remove()
        scrape = daemon.scrape()
    assert {job: scrape.total(CPU, id=job) for job in used} == pytest.approx(used, rel=0.2)


def test_without_bpf_figures_from_before_the_last_run_are_not_passed_off_as_final(cgroups):
    require_unified()
    with daemon_for(cgroups, "--no-cgroup.bpf") as daemon:
        job = cgroups.child("job")
        job.run("true")
        daemon.scrape()
        with daemon.stopped():
            burn(job, 0.2)
            job.remove()
        assert not daemon.scrape().select(CPU, id=job.id)


@pytest.mark.parametrize("scraped", [True, False], ids=["scraped after each", "scraped at the end"])
def test_the_runs_of_a_timer_add_up(cgroups, scraped):
    require_unified()
    used, watch = 0, CounterWatch()
    with daemon_for(cgroups) as daemon:
        for seconds in (0.5, 0.2, 0.3):
            job = cgroups.child("backup.service")
            used += burn(job, seconds)
            job.remove()
            if scraped:
                watch.check(daemon.scrape())
        assert daemon.scrape().value(CPU, id=job.id) == pytest.approx(used, rel=0.02)


def test_a_series_goes_on_after_its_cgroup_has_stopped_lingering(cgroups):
    with daemon_for(cgroups, "--cgroup.linger=0s") as daemon:
        job = cgroups.child("job")
        burn(job, 0.2)
        before = daemon.scrape().value(CPU, id=job.id)
        job.remove()
        assert not daemon.scrape().select(CPU, id=job.id)
        cgroups.child("job")
        assert daemon.scrape().value(CPU, id=job.id) == pytest.approx(before, abs=0.005)


@pytest.mark.parametrize("everywhere", [True, False], ids=["every v1 hierarchy", "cpuacct alone"])
def test_swapping_two_names_makes_no_counter_leap(cgroups, everywhere):
    mounts = [each.mount for each in hierarchies() if each.version == 1
              and (everywhere or "cpuacct" in each.controllers)]
    if not any("cpuacct" in each.controllers for each in hierarchies()):
        pytest.skip("needs cgroup v1")
    idle, busy = cgroups.child("idle"), cgroups.child("busy")
    if everywhere:  # v2 can't rename
        for each in (idle, busy):
            for directory in set(each.directories()) - {mount / each.id[1:] for mount in mounts}:
                directory.rmdir()
        busy.directories = lambda: [mount / busy.id[1:] for mount in mounts]
        idle.directories = lambda: [mount / idle.id[1:] for mount in mounts]
    with daemon_for(cgroups) as daemon:
        burn(busy, 0.3)
        before = daemon.scrape()
        for parent in (mount / cgroups.id[1:] for mount in mounts):
            for old, new in (("idle", "spare"), ("busy", "idle"), ("spare", "busy")):
                (parent / old).rename(parent / new)
        after = daemon.scrape()
        for each in (idle, busy):
            assert after.value(CPU, id=each.id) == before.value(CPU, id=each.id)
        used = burn(idle, 0.3)
        assert daemon.scrape().value(CPU, id=idle.id) == pytest.approx(used, rel=0.05)


@pytest.mark.parametrize("child", [None, "container"], ids=["runc", "crun"])
def test_a_restart_loops_kills_are_one_series_of_the_container(cgroups, tmp_path, child):
    with daemon_for(cgroups, f"--runtime.docker-root={tmp_path}",
                    "--cgroup.containers-only") as daemon:
        series = []
        for restarts in range(4):
            describe_container(tmp_path, restarts)
            container = cgroups.child(CONTAINER_ID)
            limit_memory(container, 16 * MIB)
            home = container.child(child) if child else container
            limit_memory(home, 16 * MIB)
            if restarts % 2:
                assert daemon.scrape().value(OOM) == restarts
            have_one_killed(home)
            if restarts % 2:
                series.append(daemon.scrape().one(OOM).labels)
            container.remove()
        scrape = daemon.scrape()
    assert scrape.value(OOM) == 4
    assert series == [scrape.one(OOM).labels] * 2 == [{"id": container.id, "name": "web"}] * 2


def test_a_restart_loops_refused_forks_add_up_and_its_cpu_time_does_not(cgroups, tmp_path):
    require_unified()
    with daemon_for(cgroups, f"--runtime.docker-root={tmp_path}") as daemon:
        for restarts in range(3):
            describe_container(tmp_path, restarts)
            container = cgroups.child(CONTAINER_ID)
            used = burn(container, 0.3)
            have_forks_refused(container, 2)
            container.remove()
        scrape = daemon.scrape()
    assert scrape.one(REFUSED, name="web").labels == {"id": container.id, "name": "web"}
    assert scrape.value(REFUSED, name="web") == 6
    assert used <= scrape.value(CPU, container_label_restartcount="2") < 2 * used


def test_a_cgroup_that_was_left_out_for_a_while_counts_nothing_twice(cgroups):
    with daemon_for(cgroups) as daemon:
        others = int(daemon.scrape().value("cgmeter_cgroups_tracked"))
    jobs = [cgroups.child(f"many/{n}") for n in range(others + 10)]  # the largest subtree
    for job in jobs:
        job.run("true")

    def usage(scrape):
        return {job.id: scrape.total(CPU, id=job.id)
                for job in jobs if scrape.select(CPU, id=job.id)}

    with daemon_for(cgroups, f"--cgroup.max-tracked={others + len(jobs) + 1}") as daemon:
        before = usage(daemon.scrape())
        newcomer = cgroups.child("new")
        assert len(usage(daemon.scrape())) == len(jobs) - 1
        newcomer.remove()
        scrape = daemon.scrape_until(lambda s: len(usage(s)) == len(jobs), "the return")
    assert usage(scrape) == before


def test_last_seen_lingers_at_the_time_of_the_removal(cgroups):
    job = cgroups.child("job")
    with daemon_for(cgroups) as daemon:
        before = time.time()
        job.remove()
        scrape = daemon.scrape()
        removed = scrape.value("container_last_seen", id=job.id)
        assert int(before) <= removed <= time.time()
        assert not scrape.select("container_start_time_seconds", id=job.id)
        later = daemon.scrape_until(
            lambda s: s.value("container_last_seen", id=cgroups.id) > removed, "a later second")
    assert later.value("container_last_seen", id=job.id) == removed


def test_the_common_alert_on_last_seen_holds_for_a_removed_cgroup_alone(cgroups):
    """With 3 s in place of its 60."""
    job = cgroups.child("job")
    with daemon_for(cgroups) as daemon, Prometheus(daemon.address) as prometheus:
        prometheus.query_until(f'container_last_seen{{id="{job.id}"}}')
        job.remove()
        prometheus.query_until(f'time() - container_last_seen{{id="{job.id}"}} > 3')
        behind = prometheus.query("scalar(max(container_last_seen)) - container_last_seen > 1")
    assert [sample.labels["id"] for sample in behind] == [job.id]


def test_last_seen_can_end_with_its_cgroup(cgroups):
    job = cgroups.child("job")
    with daemon_for(cgroups, "--no-cgroup.linger-last-seen") as daemon:
        job.remove()
        assert not daemon.scrape().select("container_last_seen", id=job.id)
