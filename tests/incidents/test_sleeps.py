"""Freezers, locks and sockets."""

import os
import resource
import signal
from pathlib import Path

import pytest

from harness import free_port, hierarchies
from incident import WATCH_SECONDS, Incident, Workload
from programs import Redis, nginx, small_program

FREEZERS = {"cgroup.freeze": (1, 0), "freezer.state": ("FROZEN", "THAWED")}
FREEZERS_HERE = {"cgroup.freeze" if each.version == 2 else "freezer.state"
                 for each in hierarchies() if each.version == 2 or "freezer" in each.controllers}


@pytest.mark.parametrize("file", sorted(FREEZERS_HERE))
def test_it_is_frozen(node, file):
    redis = Redis(node).workload
    incident = Incident(node, redis)
    frozen, thawed = FREEZERS[file]
    redis.cgroup.write({file: frozen})
    try:
        verdict = incident.expect("stopped", alert="ContainerBlocked")
    finally:
        redis.cgroup.write({file: thawed})
    assert verdict["summary"].startswith("It was frozen") and "Thaw it" in verdict["fix"]
    incident.expect_relief()


def test_it_is_stopped(node):
    redis = Redis(node).workload
    incident = Incident(node, redis)
    redis.process.send_signal(signal.SIGSTOP)
    assert "SIGCONT" in incident.expect("stopped", alert="ContainerBlocked")["fix"]
    redis.process.send_signal(signal.SIGCONT)
    incident.expect_relief()


@pytest.mark.parametrize("kind", ["flock", "fcntl"])
def test_another_service_holds_its_lock(node, kind):
    def locking(name, *seconds):
        return small_program(node.service(name), node.directory, "hold_lock", kind, lock, *seconds)

    lock = node.directory / "state.lock"
    incident = Incident(node, locking("app", 0.001, 0.002))
    holder = locking("cron", 0.5, 0.002)
    verdict = incident.expect("file_lock", "cron.service")
    assert f"The file is {lock}." in verdict["evidence"]
    assert verdict["fix"] == "Have cron.service hold the lock for less time."
    holder.cgroup.remove()
    incident.expect_relief()


def test_its_threads_queue_for_a_mutex(node):
    entry = node.expect_nothing_to_fix(
        small_program(node.service("app"), node.directory, "share_mutex", 8))
    seconds = entry["thread_seconds"]
    assert sum(seconds.values()) == pytest.approx(8 * WATCH_SECONDS, rel=0.1)
    assert seconds["futex"] / sum(seconds.values()) == pytest.approx(7 / 8, abs=0.1)


def start_server(node, cgroup):
    """Returns the port, and the file with the time that a request takes."""
    port, delay = free_port(), node.directory / "delay"
    delay.write_text("0")
    small_program(cgroup, node.directory, "serve", port, delay, cpus="1")
    return port, delay


@pytest.mark.parametrize("is_workload", [True, False], ids=["workload", "address"])
def test_the_upstream_takes_200_ms(node, is_workload):
    port, delay = start_server(node, node.service("api") if is_workload else node.outside)
    incident = Incident(node, nginx(node, f"proxy_pass http://127.0.0.1:{port}")[0])
    delay.write_text("0.2")
    verdict = incident.expect("upstream", "api.service" if is_workload else f"127.0.0.1:{port}")
    assert f"127.0.0.1:{port}" in verdict["evidence"][0]
    delay.write_text("0")
    incident.expect_relief()


def test_a_healthy_upstream(node):
    port, _ = start_server(node, node.service("api"))
    node.expect_nothing_to_fix(nginx(node, f"proxy_pass http://127.0.0.1:{port}")[0])


def test_a_full_listen_queue(node):
    server = node.service("api")
    port, delay = start_server(node, server)
    client = small_program(node.service("client"), node.directory, "fetch", port, 1)
    incident = Incident(node, Workload(server, client.done))
    delay.write_text("0.02")
    small_program(node.service("crowd"), node.directory, "fetch", port, 20)
    verdict = incident.expect("listen_queue")
    assert f"127.0.0.1:{port}" in verdict["summary"] and "backlog" in verdict["fix"]


def test_no_descriptors_left(node):
    server, port = nginx(node, "return 200")
    incident = Incident(node, server)
    master = server.process.pid
    worker = int(Path(f"/proc/{master}/task/{master}/children").read_text())
    usual = resource.prlimit(worker, resource.RLIMIT_NOFILE)
    resource.prlimit(worker, resource.RLIMIT_NOFILE, (32, usual[1]))
    small_program(node.service("crowd"), node.directory, "hold_connections", port, 40)
    verdict = incident.expect("descriptor_limit")
    assert len(os.listdir(f"/proc/{worker}/fd")) == 32
    assert verdict["evidence"] == ["Its process nginx may have 32 open."]
    assert "LimitNOFILE" in verdict["fix"]
    resource.prlimit(worker, resource.RLIMIT_NOFILE, usual)
    incident.expect_relief()
