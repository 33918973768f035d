"""Each system call fails in turn. The daemon goes on, counts it, logs it once and recovers."""

import contextlib
import errno
import http.client
import json
import os
import socket

import pytest

from harness import Daemon
from harness.invariants import errors
from scene import Scene, series_of

BOTH = {"cgroup", "bpf"}
# The call, how it fails, the backends that make it, and the reason that must be counted.
HOST_FAULTS = [
    *(("openat", error, BOTH, "cgroup_read") for error in ("EMFILE", "ENOMEM", "EACCES")),
    *(("read_file", error, BOTH, "cgroup_read") for error in ("ENOMEM", "EACCES")),
    ("openat", "ENODEV", BOTH, None),  # which is what a cgroup that is going says
    ("read_file", "ENODEV", BOTH, None),
    ("read_file", "short", BOTH, None),
    *(("stat", error, BOTH, "discovery") for error in ("ENOMEM", "EACCES")),
    ("readdir", "ENOMEM", BOTH, None),
    *(("inotify_add_watch", error, BOTH, "discovery") for error in ("ENOMEM", "EACCES", "ENOSPC")),
    ("read_inotify", "ENOMEM", BOTH, "discovery"),
    *(("perf_event_open", error, {"cgroup"}, "perf_open")
      for error in ("EMFILE", "ENOMEM", "ENODEV", "EACCES")),
    *(("read_perf", error, {"cgroup"}, "perf_read") for error in ("ENOMEM", "ENODEV", "short")),
    ("read_perf", "ENOMEM", {"bpf"}, None),
    ("ioctl", "ENODEV", {"cgroup"}, None),
    *(("bpf", error, {"bpf"}, "bpf") for error in ("ENOMEM", "EACCES", "EINTR")),
]


@pytest.mark.parametrize("backend, call, error, reason", [
    (backend, call, error, reason) for call, error, backends, reason in HOST_FAULTS
    for backend in sorted(backends)], indirect=["backend"])
def test_a_call_fails_for_a_while(cgroups, injector, backend, call, error, reason):
    with Scene(cgroups, backend, env=injector.env) as scene:
        with injector.failing(call, error) as fault:
            scene.change_cgroups()
            scene.scrape()
            scene.scrape()
            scene.reload()
            scene.scrape()
        assert fault.failures > 0
        counted = scene.assert_recovers()
        assert reason is None or reason in counted


@pytest.mark.parametrize("call", ["openat", "read_file", "stat", "perf_event_open", "bpf"])
def test_a_call_fails_now_and_then(cgroups, injector, backend, call):
    """Which leaves things half done, as a call that always fails does not."""
    if (call, backend) == ("bpf", "--perf.backend=cgroup"):
        call = "read_perf"
    with Scene(cgroups, backend, env=injector.env) as scene:
        failures = 0
        for stride in (2, 3, 5):
            with injector.failing(call, "ENOMEM", stride - 1, stride) as fault:
                if not scene.born:
                    scene.change_cgroups()
                scene.reload()
                scene.scrape()
            failures += fault.failures
        assert failures > 0
        scene.assert_recovers()


@pytest.mark.parametrize("call", ["openat", "read_file", "read_perf", "read_inotify", "poll",
                                  "perf_event_open", "epoll_wait", "accept", "recv", "send"])
def test_an_interrupted_call_is_no_fault(cgroups, injector, call):
    with Scene(cgroups, "--perf.backend=cgroup", env=injector.env) as scene:
        with injector.failing(call, "EINTR", stride=2) as fault:
            scene.change_cgroups()
            during = scene.scrape()
        assert fault.failures > 0
        assert series_of(during, scene.steady) == series_of(scene.before, scene.steady)
        assert set(scene.assert_recovers()) <= set(errors(scene.before))


@pytest.mark.parametrize("call, error, reason", [
    ("accept", "EMFILE", "http_accept"), ("accept", "ENOMEM", "http_accept"),
    ("epoll_ctl", "ENOMEM", "http_accept"), ("epoll_wait", "ENOMEM", None),
    ("poll", "ENOMEM", None), ("recv", "ENOMEM", None), ("send", "ENOMEM", None)])
def test_a_call_of_the_server_fails(cgroups, injector, call, error, reason):
    with Scene(cgroups, env=injector.env) as scene, contextlib.ExitStack() as stack:
        scraper = http.client.HTTPConnection(scene.address)  # which stays, as Prometheus does
        stack.callback(scraper.close)
        scraper.request("GET", "/healthz")
        scraper.getresponse().read()
        with injector.failing(call, error) as fault:
            scene.change_cgroups()
            for _ in range(3):
                client = stack.enter_context(socket.create_connection((scene.host, scene.port)))
                with contextlib.suppress(ConnectionError):
                    client.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n")
            scene.wait_for(lambda: fault.failures >= 3, "the call to fail")
        counted = scene.assert_recovers()
        assert reason is None or reason in counted


@pytest.mark.parametrize("call, error", [
    ("openat", "EMFILE"), ("read_file", "ENOMEM"), ("stat", "ENOMEM"), ("statfs", "ENOMEM"),
    ("readdir", "ENOMEM"), ("inotify_init", "EMFILE"), ("perf_event_open", "EMFILE"),
    ("bpf", "ENOMEM")])
def test_a_call_fails_once_at_the_start(cgroups, injector, call, error):
    """The daemon either ends with a message, for a new start, or serves all that it should.

    A sample of the calls is tried; with CGMETER_EVERY_CALL=1, each of them.
    """
    backend = "--perf.backend=" + ("bpf" if call == "bpf" else "cgroup")
    flags = [cgroups.include_flag, backend]
    never = 1 << 60
    with injector.failing(call, error, never) as fault, Daemon(*flags, env=injector.env) as daemon:
        calls = fault.calls
        expected = series_of(daemon.scrape(), cgroups)
    assert calls > 0
    step = 1 if os.environ.get("CGMETER_EVERY_CALL") else max(1, calls // 8)
    probes = range(24 if call == "bpf" else 0)  # libbpf takes a failure of these for an answer
    for first in sorted({*range(0, calls, step), *probes}):
        daemon = Daemon(*flags, env=injector.env)
        with injector.failing(call, error, first, never):
            try:
                daemon.start()
            except AssertionError:
                assert daemon.process.returncode in (1, 2), daemon.log
                # libbpf takes a failed probe for a kernel that lacks the feature.
                assert os.strerror(getattr(errno, error)) in daemon.log or call == "bpf", daemon.log
                continue
        try:
            daemon.scrape_until(lambda scrape: series_of(scrape, cgroups) == expected,
                                f"every series after call {first} failed", 20)
        finally:
            assert daemon.stop() == 0


def test_the_status_names_a_shortage_and_the_errors_so_far(cgroups, injector):
    with Scene(cgroups, env=injector.env) as scene:
        with injector.failing("openat", "EMFILE"):
            scene.change_cgroups()
            scene.scrape()
            response = scene.get("/page/status.json")
        assert response.status == 200
        texts = [finding["text"] for finding in json.loads(response.body)]
        assert any(os.strerror(errno.EMFILE) in text for text in texts), texts
        assert any("cgroup_read" in text for text in texts), texts
