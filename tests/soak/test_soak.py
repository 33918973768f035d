"""Long runs, after which the daemon holds no more than before. They print their figures."""

import contextlib
import gzip
import http.client
import multiprocessing
import os
import re
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from churn import REUSED, Churn
from harness import Daemon, Scrape, hierarchies, output_of, require_program
from harness.backends import BACKENDS, require_backend
from harness.invariants import CounterWatch, errors, repeated_complaints
from harness.plain_host import cgroup_ids
from harness.usage import descriptors, inotify_watches, is_sanitized, resident_bytes

FULL = os.environ.get("CGMETER_SOAK") == "full"
CHURNED = 50_000 if FULL else 2000
FLOOD, MAX_TRACKED = (100_000, 20_000) if FULL else (3000, 1000)
ORDINARY_CHURNED = 1200 if FULL else 100
LOAD_SECONDS = 60 if FULL else 3
STOP_SECONDS = 60 if FULL else 2
MIB = 1 << 20


def dying_cgroups(cgroups):
    """Those below `cgroups` that were removed and are still held. Only v2 tells."""
    for hierarchy in hierarchies():
        if hierarchy.version == 2:
            counts = dict(map(str.split, (hierarchy.mount / cgroups.id[1:] / "cgroup.stat")
                              .read_text().splitlines()))
            if "memory" not in hierarchy.controllers:
                return int(counts["nr_dying_descendants"])
            return int(counts.get("nr_dying_subsys_perf_event", 0))  # cached pages hold the others
    return 0


def uncached_descriptors(daemon, cgroups):
    """Less the sockets, and one for each file of a living cgroup: which of those are kept open
    depends on which were last read from a file and not by BPF."""
    targets = [target for target in descriptors(daemon.pid).values() if "socket:" not in target]
    cached = {target for target in targets if f"{cgroups.id}/" in target and os.path.isfile(target)}
    return len(targets) - len(cached)


def holdings(daemon, cgroups):
    """All that must be the same whenever the same cgroups are alive."""
    scrape = daemon.scrape()
    # The daemon follows the whole host, whose other cgroups come and go as they like.
    tracked = scrape.value("cgmeter_cgroups_tracked")
    return {
        "cgroups": {sample.labels.get("id") for sample in scrape.samples},
        "descriptors": uncached_descriptors(daemon, cgroups),
        "stray watches": inotify_watches(daemon.pid) > tracked * (len(hierarchies()) + 2),
        "stray BPF entries": scrape.total("cgmeter_perf_bpf_entries") > tracked * os.cpu_count(),
        "dying cgroups": dying_cgroups(cgroups)}


def steady_holdings(daemon, cgroups):
    """Two alike, as a descriptor may be open for a moment."""
    def agreed():
        held = holdings(daemon, cgroups)
        return held == holdings(daemon, cgroups) and held

    return daemon.wait_for(agreed, "a steady state")


def assert_returns_to(baseline, daemon, cgroups):
    with contextlib.suppress(TimeoutError):  # the assertion says more
        daemon.wait_for(lambda: holdings(daemon, cgroups) == baseline, "the baseline")
        return
    assert holdings(daemon, cgroups) == baseline


def churn_in_child(churn, numbers):
    child = multiprocessing.get_context("spawn").Process(target=churn.run, args=(numbers,))
    child.start()
    child.join(1200)
    child.kill()
    assert child.exitcode == 0


@contextlib.contextmanager
def scrapers_and_reloads(daemon, config):
    """Yields a list that gets the number of cgroups in each scrape."""
    done = threading.Event()
    sizes = []

    def scrape(coding):
        counters = CounterWatch()
        with contextlib.closing(http.client.HTTPConnection(daemon.address, timeout=60)) as client:
            while not done.wait(0.3):
                client.request("GET", "/metrics", headers={"Accept-Encoding": coding})
                body = client.getresponse().read()
                parsed = Scrape(gzip.decompress(body) if coding == "gzip" else body)
                followed = {cgroup for cgroup in cgroup_ids(parsed) if REUSED not in cgroup}
                counters.check(parsed, (followed | {""}).__contains__)
                sizes.append(len(followed))

    def reload():
        while not done.is_set():
            for events in ('"page-faults", "minor-faults"', None, '"page-faults", "cpu-clock"'):
                config.write_text(f'{{"perf.events": [{events}]}}' if events else "broken")
                daemon.process.send_signal(signal.SIGHUP)
                done.wait(0.5)

    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(scrape, coding) for coding in ("gzip", "gzip", "identity")]
        jobs.append(pool.submit(reload))
        try:
            yield sizes
        finally:
            done.set()
        for job in jobs:
            job.result()


@pytest.mark.parametrize("backend", BACKENDS)
def test_churn(cgroups, tmp_path, backend):
    config = tmp_path / "cgmeter.json"
    config.write_text('{"perf.events": ["page-faults", "cpu-clock"]}')
    churn = Churn(cgroups)
    with Daemon(cgroups.include_flag, require_backend(backend), "--cgroup.linger=500ms",
                f"--config.file={config}") as daemon:
        baseline = steady_holdings(daemon, cgroups)
        memory = [resident_bytes(daemon.pid)]
        began = time.monotonic()
        # The allocator keeps what the first part needed, so that is the baseline for memory.
        for numbers in (range(CHURNED // 5), range(CHURNED // 5, CHURNED)):
            with scrapers_and_reloads(daemon, config) as sizes:
                churn_in_child(churn, numbers)
            daemon.process.send_signal(signal.SIGHUP)
            assert_returns_to(baseline, daemon, cgroups)
            memory.append(resident_bytes(daemon.pid))
        last = daemon.scrape()
        print(f"\n{backend}: {CHURNED} cgroups in {time.monotonic() - began:.0f} s, "
              f"{last.value('cgmeter_readings_total'):.0f} readings, "
              f"{daemon.log.count('reloaded the')} reloads, "
              f"{last.value('process_cpu_seconds_total'):.1f} s of CPU, "
              f"{baseline['descriptors']} descriptors before and after, resident MiB at the start, "
              f"a fifth and the end: {[round(size / MIB, 1) for size in memory]}, {errors(last)}")
        assert max(sizes) > 2  # scrapes did meet the churn
        assert memory[2] - memory[1] < 8 * MIB or is_sanitized(daemon.pid)
        # Such churn is a storm, and inotify's queue may overflow.
        assert set(errors(last)) <= {"storm", "discovery"}
        assert not repeated_complaints(daemon.log)


@pytest.mark.parametrize("backend", BACKENDS)
def test_ten_cgroups_a_second_are_no_storm(cgroups, backend):
    """That is the pace of a busy build host. No scrape helps to find these cgroups."""
    churn = Churn(cgroups, pause_seconds=0.1)
    with Daemon(cgroups.include_flag, require_backend(backend), "--cgroup.linger=10m") as daemon:
        churn_in_child(churn, range(ORDINARY_CHURNED))
        last = daemon.scrape()
    print(f"\n{backend}: {ORDINARY_CHURNED} cgroups, "
          f"{last.value('process_cpu_seconds_total'):.1f} s of CPU")
    assert errors(last) == {}
    # Churn.run() reuses or renames every fifth, leaves every seventh empty, and removes every
    # eleventh at once.
    jobs = {f"{cgroups.id}/job-{number}" for number in range(ORDINARY_CHURNED)
            if number % 5 and number % 7 and number % 11}
    used_cpu = {each.labels["id"] for each in last.select("container_cpu_usage_seconds_total")}
    assert jobs <= used_cpu


def test_a_tenant_floods_the_host(cgroups):
    neighbours = [cgroups.child(name) for name in ("a/app", "z/app")]
    tenant = cgroups.child("m.service").directory("perf_event")  # v1 has IDs for 65535 in memory
    names = [f"{number:064x}" if number % 2 else number for number in range(FLOOD)]  # as containers
    flags = [cgroups.include_flag, "--cgroup.linger=0", f"--cgroup.max-tracked={MAX_TRACKED}"]

    def assert_neighbours_are_served(daemon):
        began = time.monotonic()
        body = daemon.get("/metrics").body
        took = time.monotonic() - began
        for metric in ("container_cpu_usage_seconds_total", "container_memory_usage_bytes"):
            for cgroup in neighbours:
                assert re.search(rf'\n{metric}{{[^}}]*id="{cgroup.id}"'.encode(), body), cgroup.id
        return body, took

    with contextlib.ExitStack() as stack:
        daemons = [stack.enter_context(Daemon(*flags, require_backend(name))) for name in BACKENDS]
        baselines = [steady_holdings(daemon, cgroups) for daemon in daemons]
        try:
            for number, name in enumerate(names):
                os.mkdir(f"{tenant}/{name}")
                if number == FLOOD // 2:
                    for daemon in daemons:
                        assert_neighbours_are_served(daemon)
            neighbours.append(cgroups.child("newcomer"))
            for name, daemon in zip(BACKENDS, daemons):
                body, took = assert_neighbours_are_served(daemon)
                skipped = float(re.search(rb'_skipped{reason="limit"} (.*)', body)[1])
                assert skipped >= FLOOD - MAX_TRACKED
                print(f"\n{name}: among {FLOOD} cgroups, {skipped:.0f} skipped, a scrape of "
                      f"{len(body) / MIB:.0f} MiB in {took:.1f} s, at most "
                      f"{resident_bytes(daemon.pid, 'VmHWM') / MIB:.0f} MiB resident")
        finally:
            for name in names:
                with contextlib.suppress(FileNotFoundError):
                    os.rmdir(f"{tenant}/{name}")
        neighbours.pop().remove()
        for daemon, baseline in zip(daemons, baselines):
            assert_returns_to(baseline, daemon, cgroups)


def test_load(cgroups):
    for number in range(50):
        cgroups.child(str(number))
    with Daemon(cgroups.include_flag) as daemon:
        baseline = steady_holdings(daemon, cgroups)
        report = output_of(require_program("wrk"), "--threads=1", "--connections=64", "--latency",
                           f"--duration={LOAD_SECONDS}", "--timeout=60",
                           "--header=Accept-Encoding: gzip", daemon.url + "/metrics")
        print(f"\n{report}\nat most {resident_bytes(daemon.pid, 'VmHWM') / MIB:.0f} MiB resident")
        assert int(re.search(r"(\d+) requests in", report)[1]) > 0
        assert "Socket errors" not in report and "Non-2xx" not in report
        assert_returns_to(baseline, daemon, cgroups)


def test_a_scrape_overtakes_requests_for_the_api(cgroups):
    for number in range(1000):
        cgroups.child(f"{number // 100}/{number}.service")

    def timed(path):
        began = time.monotonic()
        assert daemon.get(path).status == 200
        return time.monotonic() - began

    with Daemon(cgroups.include_flag) as daemon, ThreadPoolExecutor(100) as pool:
        alone = min(timed("/metrics") for _ in range(3))
        replies = [pool.submit(lambda: daemon.get("/api/v1.3/subcontainers").status)
                   for _ in range(100)]
        next(as_completed(replies))
        beside, health = timed("/metrics"), timed("/healthz")
        waiting = sum(not reply.done() for reply in replies)
        print(f"\na scrape: {alone:.2f} s alone, {beside:.2f} s ahead of {waiting} requests for "
              f"the API; /healthz: {health:.2f} s")
        assert waiting > 50
        assert [reply.result() for reply in replies] == [200] * 100


def test_a_long_stop(cgroups):
    steady = cgroups.child("steady")
    churn = Churn(cgroups)
    with contextlib.ExitStack() as stack:
        stopped = []
        for name in BACKENDS:
            daemon = stack.enter_context(
                Daemon(cgroups.include_flag, require_backend(name), "--cgroup.linger=500ms"))
            steady.run("true")
            counters = CounterWatch()
            before = counters.check(daemon.scrape())
            baseline = steady_holdings(daemon, cgroups)
            daemon.process.send_signal(signal.SIGSTOP)
            stack.callback(daemon.process.send_signal, signal.SIGCONT)
            client = stack.enter_context(socket.create_connection((daemon.host, daemon.port), 60))
            client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            stopped.append((daemon, client, counters, before, baseline))
        end = time.monotonic() + STOP_SECONDS
        churn_in_child(churn, range(CHURNED // 10))
        steady.run("true")
        time.sleep(max(0, end - time.monotonic()))
        for daemon, *_ in stopped:
            daemon.process.send_signal(signal.SIGCONT)
        for daemon, client, counters, before, baseline in stopped:
            after = counters.check(Scrape(client.makefile("rb").read().split(b"\r\n\r\n", 1)[1]))
            series = {"id": steady.id, "event": "page-faults"}
            assert (after.value("container_perf_events_total", **series)
                    > before.value("container_perf_events_total", **series))
            assert_returns_to(baseline, daemon, cgroups)
