"""Trouble that comes from the host: its limits, its clock, signals and the log's reader."""

import os
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness import Daemon, Scrape, binary, fetch, free_port, wait_until
from harness.backends import require_backend
from harness.invariants import errors, repeated_complaints
from harness.plain_host import PlainHost, cgroup_ids
from harness.usage import inotify_watches
from scene import Scene


def stop(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, daemon.pid, os.WSTOPPED)


def test_inotify_overflows(cgroups, backend):
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with Scene(cgroups, backend) as scene:
        limit = scene.steady.file("memory.max") or scene.steady.file("memory.limit_in_bytes")
        stop(scene)
        with limit.open("wb", 0) as one, (scene.doomed.directory("memory") / limit.name).open(
                "wb", 0) as other:
            for _ in range(queue // 2 + 1):  # the kernel merges repeats, so by turns
                one.write(b"1G")
                other.write(b"1G")
        scene.change_cgroups()
        scene.process.send_signal(signal.SIGCONT)
        assert "discovery" in scene.assert_recovers()
        assert scene.log.count("max_queued_events") == 1
        for kind in ("spec", "effective"):
            assert scene.scrape().value(f"container_{kind}_memory_limit_bytes",
                                        id=scene.steady.id) == 1 << 30


@pytest.mark.parametrize("limit, remedy", [("max_inotify_watches", "max_user_watches"),
                                           ("max_inotify_instances", "max_user_instances")])
def test_inotify_is_at_its_limit(tmp_path, limit, remedy):
    in_namespace = ["unshare", "--user", "--map-root-user"]  # which has limits of its own
    if subprocess.run([*in_namespace, "true"]).returncode != 0:
        pytest.skip("needs user namespaces")
    host = PlainHost(tmp_path)
    setting = f"/proc/sys/user/{limit}"
    prefix = [*in_namespace, "sh", "-c", f'echo 0 >{setting} && exec "$@"', "-"]
    with Daemon(*host.flags, prefix=prefix) as daemon:
        host.add("/a/b")
        scrape = daemon.scrape()
        assert cgroup_ids(scrape) == {"/", "/a", "/a/b"} and "discovery" in errors(scrape)
        assert daemon.log.count(remedy) == 1 and not repeated_complaints(daemon.log)

        subprocess.run(["nsenter", f"--target={daemon.pid}", "--user", "--preserve-credentials",
                        "sh", "-c", f"echo 100 >{setting}"], check=True)
        counted = errors(daemon.scrape())
        host.add("/a/b/c")
        scrape = daemon.scrape()
        assert "/a/b/c" in cgroup_ids(scrape) and errors(scrape) == counted
        assert inotify_watches(daemon.pid) >= 4


def test_descriptors_really_run_out(cgroups, backend):
    with Scene(cgroups, backend) as scene:
        limits = resource.prlimit(scene.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(scene.pid, resource.RLIMIT_NOFILE, (8, limits[1]))
        scene.change_cgroups()
        scene.reload()
        with socket.create_connection((scene.host, scene.port)):
            scene.wait_for(lambda: "can't accept" in scene.log, "the complaint")
        resource.prlimit(scene.pid, resource.RLIMIT_NOFILE, limits)
        assert "http_accept" in scene.assert_recovers()


@pytest.mark.parametrize("step", [-400 * 86400, 3600])
def test_the_clock_steps(cgroups, injector, backend, step):
    with Scene(cgroups, backend, "--cgroup.linger=10m", env=injector.env) as scene:
        scene.doomed.run("true")
        scene.doomed.remove()
        scene.scrape()
        injector.control.clock_step = step
        earliest = int(time.time()) + step
        scrape = scene.scrape()
        seen = scrape.value("container_last_seen", id=scene.steady.id)
        assert earliest <= seen <= time.time() + step
        for metric, labels in (("process_start_time_seconds", {}),
                               ("container_start_time_seconds", {"id": scene.steady.id})):
            assert scrape.value(metric, **labels) == scene.before.value(metric, **labels)
        assert scrape.total("container_perf_events_total", id=scene.doomed.id) > 0  # it lingers
        scene.change_cgroups()
        assert set(scene.assert_recovers()) <= set(errors(scene.before))


def test_it_is_stopped_and_loses_no_count(cgroups, backend):
    with Scene(cgroups, backend) as scene:
        def faults(scrape):
            return scrape.value("container_perf_events_total", id=scene.steady.id,
                                event="page-faults")

        stop(scene)
        with socket.create_connection((scene.host, scene.port), timeout=60) as waiting:
            waiting.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            scene.change_cgroups()
            for _ in range(19):
                scene.steady.run("true")
            time.sleep(1.5)  # past every timer that was armed
            scene.process.send_signal(signal.SIGCONT)
            after = Scrape(waiting.makefile("rb").read().split(b"\r\n\r\n", 1)[1])
        assert faults(after) > 10 * faults(scene.before)  # 21 runs against 1
        scene.assert_recovers()


@pytest.mark.parametrize("redirection", ["2>&-", "<&- >&- 2>&-", "2>/dev/full", "pipe"])
def test_the_log_has_nowhere_to_go(tmp_path, redirection):
    host = PlainHost(tmp_path / "host")
    config = tmp_path / "cgmeter.json"
    config.write_text("{}")
    address = f"127.0.0.1:{free_port()}"
    process = subprocess.Popen(
        ["sh", "-c", f'exec "$@" {"" if redirection == "pipe" else redirection}', "-", binary(),
         *host.flags, f"--config.file={config}", f"--web.listen-address={address}"],
        stderr=subprocess.PIPE)

    def reloaded(value):
        body = fetch(f"http://{address}/metrics").body
        return Scrape(body).value("cgmeter_config_last_reload_successful") == value

    try:
        process.stderr.close()
        wait_until(lambda: reloaded(1), "the first scrape", retry_on=OSError)
        config.write_text("broken")
        process.send_signal(signal.SIGHUP)
        wait_until(lambda: reloaded(0), "the failed reload")
    finally:
        process.terminate()
    assert process.wait(30) == 0


def test_the_reader_of_the_log_stops(tmp_path):
    """Each failed reload writes a line, and there are more than the pipe holds."""
    host = PlainHost(tmp_path / "host")
    config = tmp_path / ("x" * 200 + ".json")
    config.write_text("{}")
    url = f"http://127.0.0.1:{free_port()}"
    with subprocess.Popen([binary(), *host.flags, f"--config.file={config}",
                           f"--web.listen-address={url[7:]}"],
                          stderr=subprocess.PIPE, pipesize=4096) as process:
        try:
            wait_until(lambda: fetch(url + "/readyz").status == 200, "the start", retry_on=OSError)
            config.write_text("broken")
            for _ in range(100):
                process.send_signal(signal.SIGHUP)
                assert fetch(url + "/metrics").status == 200
        finally:
            process.terminate()
        assert process.wait(30) == 0


@pytest.mark.parametrize("restriction", ["ulimit -f 40", "mount -t tmpfs none /proc"])
def test_bpf_loads_where_a_memfd_is_of_no_use(cgroups, tmp_path, restriction):
    prefix = ["unshare", "--mount", "sh", "-ec",
              f'mount --rbind /proc "$0"; {restriction}; exec "$@"', str(tmp_path)]
    with Daemon(cgroups.include_flag, require_backend("bpf"), f"--path.procfs={tmp_path}",
                prefix=prefix) as daemon:
        assert daemon.scrape().select("cgmeter_perf_backend_info", backend="bpf")
