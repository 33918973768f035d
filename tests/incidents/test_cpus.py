"""Too little CPU time, and waits for a CPU that are nobody's fault."""

import os
import re

import pytest

from harness.limits import limit_cpu
from incident import Incident
from programs import Redis, small_program


def compute(node, name, *arguments, cpus="0"):
    return small_program(node.service(name), node.directory, "compute", *arguments, cpus=cpus)


def test_a_cpu_hog(node):
    victim = compute(node, "app")
    incident = Incident(node, victim)
    hog = compute(node, "encode")
    hog.cgroup.write({"cpu.shares": 4096, "cpu.weight": 400})
    verdict = incident.expect("neighbors", "encode.service", "ContainerNoisyNeighbor")
    assert verdict["fix"].startswith("Give it more CPU weight (CPUWeight)")
    assert "encode" not in verdict["fix"]  # which took only what its weight allows
    victim.cgroup.write({"cpu.shares": 102_400, "cpu.weight": 10_000})
    incident.expect_relief()


def test_a_real_time_neighbour(node):
    incident = Incident(node, compute(node, "app"))
    hog = compute(node, "audio", 1, 0.008, 0.002)
    for cgroup in (node.tree, node.cgroups, hog.cgroup):
        if budget := cgroup.file("cpu.rt_runtime_us"):
            budget.write_text("900000")
    os.sched_setscheduler(hog.process.pid, os.SCHED_FIFO, os.sched_param(1))
    verdict = incident.expect("neighbors", "audio.service", "ContainerNoisyNeighbor")
    assert "real-time" in verdict["fix"] and "give it other CPUs" in verdict["fix"]
    os.sched_setaffinity(hog.process.pid, {1})
    incident.expect_relief()


def test_its_own_quota(node):
    victim = compute(node, "app")
    incident = Incident(node, victim)
    limit_cpu(victim.cgroup, 0.2)
    fix = incident.expect("own_quota", alert="ContainerCPUThrottled")["fix"]
    cpus = float(re.search(r"\(CPUQuota\) to ([\d.]+) CPUs", fix)[1])
    assert 0.9 <= cpus <= 1.15
    limit_cpu(victim.cgroup, cpus)
    incident.expect_relief()


def test_four_workers_in_a_cpuset_of_one_cpu(node):
    workers = compute(node, "app", 4, cpus="0,1")
    incident = Incident(node, workers)
    workers.cgroup.write({"cpuset.cpus": "0"})
    verdict = incident.expect("cpuset", alert="ContainerThreadsQueued", slowdown=1.5)
    assert "the one CPU in its cpuset" in verdict["summary"]
    assert verdict["fix"].startswith("Give it 4 CPUs")
    workers.cgroup.write({"cpuset.cpus": "0,1"})
    incident.expect_relief()


def test_redis_runs_a_long_script(node):
    redis = Redis(node)
    incident = Incident(node, redis.workload)
    redis.keep_asking("eval", "for i = 1, 30000000 do end", 0)
    verdict = incident.expect("one_thread")
    assert "Its thread redis-server used" in verdict["summary"]
    assert f"perf top -t {redis.workload.process.pid}" in verdict["fix"]


def test_a_batch_job_at_nice_19(node):
    """Nice counts only within a cgroup, so the job has the lowest weight too."""
    compute(node, "app")
    batch = compute(node, "batch")
    os.setpriority(os.PRIO_PROCESS, batch.process.pid, 19)
    batch.cgroup.write({"cpu.shares": 15, "cpu.weight": 1})
    assert "asked to come last" in node.expect_nothing_to_fix(batch)["notes"][0]


def test_three_healthy_services_on_one_cpu(node):
    services = [compute(node, name, 1, 0.002, 0.008) for name in ("api", "auth", "cart")]
    entry = node.expect_nothing_to_fix(services[0])
    assert entry["wait_seconds"]["neighbor"] > 0
    assert sum(entry["thread_seconds"].values()) == pytest.approx(3, rel=0.1)
