"""Containers that are killed, restarted, or gone before the first scrape."""

import os
import secrets
import signal
from pathlib import Path

import pytest

from cgroup_files import read_keyed
from harness import output_of, wait_until
from harness.engines import TAKE_64_MB, wait_for_container
from node_runtimes import Podman

OOM = "container_oom_events_total"
CPU = "container_cpu_usage_seconds_total"
LIMIT = ["--memory=32m", "--memory-swap=32m"]

docker_and_podman = pytest.mark.parametrize("runtime", ["docker", "podman"], indirect=True)


def has_given_up(runtime, name, restarts):
    state = runtime.inspect(name)
    return state["RestartCount"] == restarts and state["State"]["Status"] == "exited"


@docker_and_podman
def test_every_kill_of_a_restart_loop_is_the_containers(runtime, service, name):
    def kills_of_others(scrape):
        return {(each.labels["id"], each.value) for each in scrape.select(OOM)
                if each.value > 0 and each.labels.get("name") != name}

    before = kills_of_others(service.scrape())
    runtime.run(name, "--restart=on-failure:3", *LIMIT, command=TAKE_64_MB)
    wait_until(lambda: has_given_up(runtime, name, 3), "the last run", timeout=180, interval=2)
    scrape = service.scrape_until(lambda s: s.total(OOM, name=name) >= 4, "four kills")
    assert scrape.value(OOM, name=name, container_label_restartcount="") == 4
    assert scrape.total(OOM, name=name) == 4
    assert kills_of_others(scrape) <= before  # an earlier test's series may have expired


def test_a_container_of_crun_takes_in_its_child(podman, service_with, name):
    service = service_with(**{"cgroup.containers-only": True, "collector.process": True})
    script = (f"{' '.join(TAKE_64_MB)}; (while :; do sleep 86400 & done); exec sleep 86400")
    podman.run(name, *LIMIT, "--pids-limit=6", "--cpus=0.5", command=["sh", "-c", script])
    wait_for_container(service, name)
    scrape = service.scrape_until(
        lambda s: s.value("container_pids_events_max_total", name=name) == 1
        and s.value("container_tasks_state", name=name, state="sleeping") == 5, "a refused fork")
    for family, value in {OOM: 1, "container_processes": 5, "container_file_descriptors": 15,
                          "container_threads_max": 6, "container_spec_cpu_quota": 50000}.items():
        assert scrape.value(family, name=name) == value, family
    assert scrape.value("container_workload_info", kind="container", workload=name) == 1


@docker_and_podman
def test_a_container_between_two_scrapes_leaves_its_final_figures(runtime, service, name):
    parent = f"job{secrets.token_hex(4)}.slice"  # it outlasts the job, and has its exact CPU time
    alone = ["--cgroups=no-conmon"] if isinstance(runtime, Podman) else []
    # In a child, as the first process has used some of its two seconds before it gets the quota.
    runtime.run(name, "--cpus=0.9", f"--cgroup-parent={parent}", *alone,
                command=["sh", "-c", "(ulimit -t 2; while :; do :; done); true"])
    runtime("wait", name)
    wait_until(lambda: not read_keyed(f"/{parent}", "cgroup.stat")["nr_descendants"], "its removal")
    scrape = service.scrape()
    used = read_keyed(f"/{parent}", "cpu.stat")["usage_usec"] / 1e6
    assert not scrape.select("container_start_time_seconds", name=name)
    assert scrape.value(CPU, name=name) == pytest.approx(used, rel=0.001)
    assert scrape.value("container_cpu_cfs_periods_total", name=name) >= 20
    assert scrape.value("container_memory_max_usage_bytes", name=name) > 0


def test_the_runs_of_a_service_add_up_as_in_systemds_account(service):
    used = 0
    for _ in range(3):
        report = output_of("sh", "-c", "systemd-run --wait --unit=backup "
                           "sh -c 'timeout 2 sh -c \"while :; do :; done\"; true' 2>&1")
        used += float(report.partition("CPU time consumed: ")[2].partition("s\n")[0])
    assert service.scrape().value(CPU, id="/system.slice/backup.service") == pytest.approx(
        used, rel=0.02)


def test_block_io_on_each_cpu_is_kept_though_nobody_read_the_files(service):
    """Reading any io.stat would have the kernel add up its counts."""
    job = Path("/sys/fs/cgroup/iotest")
    (job / "step").mkdir(parents=True)
    Path("/sys/fs/cgroup/cgroup.subtree_control").write_text("+io")
    (job / "cgroup.subtree_control").write_text("+io")
    read = ("for cpu in 0 1; do "
            "taskset -c $cpu dd if=/dev/vda iflag=direct of=/dev/null bs=64k count=16; done")
    output_of("sh", "-c", read)  # so that the programs themselves are in memory
    service.scrape()
    daemon = int(service.unit_property("MainPID"))
    os.kill(daemon, signal.SIGSTOP)
    try:
        output_of("sh", "-c", f"echo $$ >{job}/step/cgroup.procs; {read}")
    finally:
        (job / "step").rmdir()
        job.rmdir()
        os.kill(daemon, signal.SIGCONT)
    scrape = service.scrape()
    for cgroup in ("/iotest", "/iotest/step"):
        disk = {"id": cgroup, "device": "/dev/vda"}
        assert scrape.value("container_fs_reads_bytes_total", **disk) == 2 << 20
        assert scrape.value("container_fs_reads_total", **disk) == 32
        assert scrape.value("container_fs_writes_total", **disk) == 0
