"""No workload and no client gets the daemon killed at its memory limit. Tests print figures."""

import contextlib
import os
import resource
import socket
import time

import pytest

from harness import Daemon, run_cgmeter
from harness.backends import require_backend
from harness.plain_host import cgroup_ids
from harness.usage import is_sanitized, resident_bytes
from storms import make_and_remove_long_names, raging

FULL = os.environ.get("CGMETER_SOAK") == "full"
ENDED_JOBS = 20_000 if FULL else 4000
TENANT_SECONDS = 120 if FULL else 8
MIB = 1 << 20


def limit_of(home):
    return home.file("memory.max") or home.file("memory.limit_in_bytes")


def limited_to(cgroups, mebibytes):
    """A cgroup with that memory limit, and the prefix that runs a command in it."""
    home = cgroups.child(f"home-{mebibytes}")
    limit = limit_of(home)
    limit.write_text(str(mebibytes * MIB))
    return home, ["sh", "-c", f'echo 0 >{limit.parent}/cgroup.procs && exec "$@"', "-"]


def peak_of(home):
    return int((home.file("memory.peak") or home.file("memory.max_usage_in_bytes")).read_text())


@contextlib.contextmanager
def daemon_in_48_mib(cgroups):
    """Leaving the block asserts a clean exit."""
    home, prefix = limited_to(cgroups, 48)
    with Daemon(cgroups.include_flag, prefix=prefix) as daemon:
        yield daemon
        assert home.id in cgroup_ids(daemon.scrape())
        print(f"\nat most {resident_bytes(daemon.pid, 'VmHWM') / MIB:.0f} MiB resident")


def test_the_memory_for_loading_bpf_is_given_back(cgroups):
    """libbpf takes about 20 MiB for the kernel's types."""
    with Daemon(cgroups.include_flag) as daemon:
        if is_sanitized(daemon.pid):
            pytest.skip("a sanitizer holds on to freed memory")
        assert resident_bytes(daemon.pid, "RssAnon") < 10 * MIB


def test_ended_jobs_in_48_mib(cgroups):
    with daemon_in_48_mib(cgroups) as daemon:
        for first in range(0, ENDED_JOBS, 100):
            jobs = [cgroups.child(f"job-{number}.service") for number in range(first, first + 100)]
            for job in jobs:
                job.run("true")
            assert daemon.get("/metrics").status == 200
            for job in jobs:
                job.remove()
        assert daemon.scrape().select("container_cpu_usage_seconds_total", id=job.id)


def test_jobs_that_end_together_keep_their_final_figures_in_48_mib(cgroups):
    """On v1 each has several records, and together they have more than the ledger's share."""
    require_backend("bpf")
    with daemon_in_48_mib(cgroups) as daemon:
        jobs = [cgroups.child(f"job-{number}.service") for number in range(150)]
        daemon.scrape()
        with daemon.stopped():
            for job in jobs:
                job.run("true")
                job.remove()
            for _ in range(500):
                cgroups.child("unseen").remove()
        scrape = daemon.scrape()
    assert all(scrape.total("container_cpu_usage_seconds_total", id=job.id) > 0 for job in jobs)


def test_a_tenants_long_names_in_48_mib(cgroups):
    with daemon_in_48_mib(cgroups) as daemon:
        with raging(make_and_remove_long_names, cgroups.child("tenant.service")):
            for _ in range(TENANT_SECONDS):
                time.sleep(1)
                assert daemon.get("/metrics").status == 200
        # Their share of the memory is 1.5 MiB, and each name is held several times.
        served = daemon.scrape().select("container_last_seen")
        assert 50_000 < sum(len(sample.labels["id"]) for sample in served) < 1.5 * MIB / 4


@pytest.mark.parametrize("sent", [
    b"GET /api/v2.1/spec/" + b"x" * 40_000 + b" HTTP/1.1\r\nHost: x\r\n\r\n",
    b"GET /api/v2.1/spec/" + b"x" * 8000 + b" HTTP/1.1\r\nHost: x\r\n\r\n",
    b"GET /api/v1.3/subcontainers HTTP/1.1\r\nHost: x\r\nX: " + b"x" * 40_000 + b"\r\n\r\n",
    b"POST /api/v1.3/subcontainers HTTP/1.1\r\nHost: x\r\nContent-Length: 1000\r\n\r\n"
    + b" " * 999,
    b"GET /metrics HTTP/1.1\r\nHost: x\r\nX: " + b"x" * 40_000],
    ids=["long path", "longest path", "long header", "unfinished body", "unfinished header"])
def test_waiting_requests_in_48_mib(cgroups, sent):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for number in range(300):
        cgroups.child(f"{number}.service")
    with contextlib.ExitStack() as stack:
        daemon = stack.enter_context(daemon_in_48_mib(cgroups))
        for _ in range(450):
            client = stack.enter_context(socket.create_connection((daemon.host, daemon.port), 60))
            with contextlib.suppress(ConnectionError):  # refused before it was all sent
                client.sendall(sent)
        assert daemon.get("/metrics").status == 200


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


@pytest.mark.parametrize("mebibytes", range(20, 44, 4))
def test_a_limit_too_low_for_loading_bpf_kills_nothing(cgroups, mebibytes):
    require_backend("bpf")
    home, prefix = limited_to(cgroups, mebibytes)
    with Daemon(cgroups.include_flag, prefix=prefix) as daemon:
        assert home.id in cgroup_ids(daemon.scrape())
        assert mebibytes > 20 or "the memory limit leaves" in daemon.log


def test_a_reload_without_room_for_another_bpf_program_kills_nothing(cgroups, tmp_path):
    """More events need a larger program, when the cgroups may have used up the limit."""
    require_backend("bpf")
    config = tmp_path / "config.json"
    config.write_text('{"perf": {"events": "page-faults"}}')
    home, prefix = limited_to(cgroups, 128)
    with Daemon(cgroups.include_flag, f"--config.file={config}", prefix=prefix) as daemon:
        used = int((home.file("memory.current") or home.file("memory.usage_in_bytes")).read_text())
        limit_of(home).write_text(str(used + 8 * MIB))
        config.write_text('{"perf": {"events": "page-faults,context-switches"}}')
        assert run_cgmeter("reload", f"--pid={daemon.pid}").returncode == 0
        assert daemon.scrape().select("container_perf_events_total", event="page-faults")
        assert "the memory limit leaves" in daemon.log

        limit_of(home).write_text(str(128 * MIB))
        daemon.scrape()
        assert daemon.scrape().select("container_perf_events_total", event="context-switches")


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
